"""Default calls answer the question that was asked, on data whose truth is known."""

import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from support import assert_agree, assert_same_evidence, first_sentence, with_t

import bayesdiff as bd
from bayesdiff.core import classical, inputs
from bayesdiff.models.choice import two_group_model

# Successes and trials; then the mean and SD of the difference, P(x's rate is higher), and BF10.
RATES = [
    ((6405, 6100), (122_000, 122_000), 0.00250, 0.000893, 0.997, 6.10),
    ((27, 52), (295, 307), -0.0775, 0.0272, 0.002, None),
    ((3, 0), (500, 500), 0.00599, 0.00398, 0.967, None),
    ((0, 5), (20, 20), -0.238, 0.0992, 0.005, None),
    ((1, 250), (100, 5000), -0.0352, 0.0124, 0.017, None),
    ((0, 90), (300, 30_000), -0.00136, 0.00236, 0.180, None),
]


@pytest.mark.parametrize(("hits", "n", "mean", "sd", "higher", "bf10"), RATES)
def test_rates(hits, n, mean, sd, higher, bf10):
    result = bd.two_groups(*(np.arange(size) < k for k, size in zip(hits, n, strict=True)), rng=1)
    row, decision = result.summary().loc["mean_diff"], result.decide()
    assert result.family == "binomial"
    assert len(result.problems) == (n == (300, 30_000))
    # The table's last digits are rounded.
    assert (row["mean"], row["sd"]) == pytest.approx((mean, sd), rel=4e-3)
    assert decision.prob_x_beats_y == pytest.approx(higher, abs=6e-4)
    x, y = (np.add(hits, 0.5) / np.add(n, 1)).tolist()
    for name, value in {
        "prob_new_x_exceeds_y": x * (1 - y),
        "prob_new_tie": x * y + (1 - x) * (1 - y),
    }.items():
        assert_agree(getattr(decision, name), value, decision.errors[name])
    if bf10:
        assert result.bayes_factor.log_bf10 == pytest.approx(math.log(bf10), abs=0.05)
    assert_same_evidence(bd.proportions(hits, n, rng=2).bayes_factor, result.bayes_factor)


@example(7, 29, 0, 0, True)
@given(
    st.integers(2, 3000),
    st.integers(2, 3000),
    st.integers(0, 40),
    st.integers(0, 40),
    st.booleans(),
)
def test_rates_are_jeffreys_betas_and_compare_with_fishers_test(n_x, n_y, k_x, k_y, are_common):
    hits = [min(k**2 // 40, n) for k, n in ((k_x, n_x), (k_y, n_y))]
    hits = [n_x - hits[0], n_y - hits[1]] if are_common else hits
    x, y = map(inputs.from_successes, "xy", hits, (n_x, n_y), strict=True)
    model = two_group_model((x, y), "auto", None, None, None)
    of_x, of_y = (stats.beta(k + 0.5, n - k + 0.5) for k, n in zip(hits, (n_x, n_y), strict=True))
    shares = np.array([0.025, 0.3, 0.7, 0.975])
    rates = of_y.ppf((np.arange(20_000) + 0.5) / 20_000)[:, None]
    for name, bound in {
        "mean_diff": lambda q: rates + q,
        "risk_ratio": lambda q: rates * q,
        "odds_ratio": lambda q: special.expit(special.logit(rates) + np.log(q)),
        "mu_x": lambda q: 0 * rates + q,
    }.items():
        found = of_x.cdf(bound(model.closed_form.marginal(name).quantile(shares))).mean(axis=0)
        assert found == pytest.approx(shares, abs=1e-3), name
    table = [[hits[0], n_x - hits[0]], [hits[1], n_y - hits[1]]]
    for side in ("two-sided", "less", "greater"):
        expected = stats.fisher_exact(table, side).pvalue
        assert classical.rates(x, y, side).p == pytest.approx(expected, rel=1e-6, abs=1e-300)


def test_newcombes_interval_is_his_own_example():
    assert bd.proportions((56, 48), (70, 80)).classical.ci == pytest.approx(
        (0.0524, 0.3339), abs=1e-4
    )


def test_rates_in_words():
    result = bd.proportions((6405, 6100), (122_000, 122_000), rng=1)
    assert "5.00% → 5.25%, a lift of 5.0%" in first_sentence(result)
    none_in_y = bd.proportions((3, 0), (500, 500), rng=1).summary()
    assert none_in_y["mean"].isna().tolist() == [False, True, True, True, False, False]
    assert result.summary()["mean"].notna().all()


def test_equal_values_have_estimates_but_no_bayes_factor():
    result = bd.proportions((0, 0), (50, 80), rng=1)
    row = result.summary().loc["mu_x"]
    assert_agree(row["mean"], 0.5 / 51, row["mcse_mean"])
    with pytest.raises(bd.EvidenceError, match="every value is the same"):
        _ = result.bayes_factor


def exact_log_bf(hits, n, prior, regions, interval):
    """From the two rates' likelihood, by brute force."""
    rates = (np.arange(3000) + 0.5) / 3000

    def log_mean(cuts):
        steps = np.sinh(np.linspace(-12, 12, 3001)) / np.sinh(12)
        d = np.concatenate(
            [np.unique(np.r_[steps, np.linspace(-1, 1, 2001)].clip(*c)) for c in cuts]
        )
        widths = np.concatenate([np.gradient(np.unique(d[(a <= d) & (d <= b)])) for a, b in cuts])
        log_prior = prior.log_pdf(d) + np.log(widths)
        return special.logsumexp(log_prior + log_lik(d)) - special.logsumexp(
            [prior.log_mass(*cut) for cut in cuts]
        )

    def log_lik(d):
        overlap = np.maximum(1 - np.abs(d), 1e-12)[:, None]
        y = np.maximum(-d, 0)[:, None] + overlap * rates
        with np.errstate(divide="ignore"):
            both = stats.binom.logpmf(hits[0], n[0], (y + d[:, None]).clip(0, 1))
        return special.logsumexp(both + stats.binom.logpmf(hits[1], n[1], y.clip(0, 1)), axis=1)

    return log_mean(regions) - (log_mean([interval]) if interval else log_lik(np.zeros(1))[0])


@pytest.mark.parametrize("hits", [(30, 28), (52, 27), (90, 25), (4, 0)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alternative": "less"},
        {"null": (-0.02, 0.02)},
        {"prior": bd.Normal(0.05, 0.02), "alternative": "greater"},
    ],
)
def test_any_hypothesis_against_brute_force(hits, options):
    result = bd.proportions(hits, (300, 280), rng=1, **options)
    tested, factor = result.fit.model.tested, result.bayes_factor
    expected = exact_log_bf(hits, (300, 280), tested.prior, tested.regions, tested.interval)
    assert_agree(factor.log_bf10, expected, factor.error, 0.005)  # the last is the grid's


@given(st.floats(-3, 3), st.floats(0.1, 8), st.floats(-6, 2))
def test_any_size_is_a_mixture_of_normals(log_smallest, log_range, log_effect):
    smallest = math.exp(log_smallest)
    prior = bd.AnySize(smallest, smallest * math.exp(log_range))
    effect = smallest * math.exp(log_effect)
    mixture, _ = integrate.quad(
        lambda u: stats.norm.pdf(effect, 0, smallest * math.exp(u)), 0, log_range
    )
    assert math.exp(prior.log_pdf(effect)) == pytest.approx(mixture / log_range, rel=1e-6)


def test_the_family_does_not_change_the_question():
    x, y = np.random.default_rng(3).gamma(4, [[1.03], [1]], (2, 8000))
    fits = [bd.two_groups(x, y, family=family, rng=1) for family in ("normal", "gamma")]
    assert fits[0].priors["mean_diff in the test"] == fits[1].priors["mean_diff in the test"]
    for result in fits:
        row, prior = result.summary().loc["mean_diff"], result.fit.model.tested.prior
        likelihood = stats.norm(row["mean"], row["sd"]).pdf
        area, _ = integrate.quad(
            lambda d, p, f: math.exp(p.log_pdf(d)) * f(d), -1, 1, (prior, likelihood), points=[0]
        )
        # The approximation's z squared over 2 has the error of the SD, z squared times over.
        error = (row["mean"] / row["sd"]) ** 2 * row["mcse_sd"] / row["sd"]
        assert_agree(result.bayes_factor.log_bf10, math.log(area / likelihood(0)), error)


def test_estimates_are_not_cut_by_the_hypothesis():
    values = with_t(-4, 10)
    plain, cut = (
        bd.ttest_one_sample(values, alternative=a, rng=1) for a in ("two-sided", "greater")
    )
    rows = [result.summary().loc["mean_diff"] for result in (plain, cut)]
    assert_agree(*(row["mean"] for row in rows), *(row["mcse_mean"] for row in rows))
    assert cut.decide().prob_x_beats_y < 0.01 < 0.99 < cut.given_h1.probability(above=0)
    assert "BF0+" in first_sentence(cut)
    assert "excludes 0" in first_sentence(cut)
    averaged = bd.ttest_averaged(values, 0 * values, paired=True, alternative="greater", rng=1)
    assert (
        averaged.given_effect.probability(above=0) < 0.02 < averaged.given_h1.probability(above=0)
    )


def test_an_equivalence_test_in_either_unit():
    table = {"mean": (5.25, 5.22), "sd": (0.95, 0.83), "n": (95, 89), "equal_var": True, "rng": 1}
    result = bd.ttest_from_stats(**table, null=(-0.43, 0.43))
    row = result.summary().loc["mean_diff"]
    assert_agree(row["mean"], 0.026, row["mcse_mean"], 0.002)
    assert_agree(
        result.probability(rope=(-0.384, 0.384)), 0.996, math.sqrt(0.004 / row["ess_tail"])
    )
    assert "-0.384 to 0.384 in the data's units" in first_sentence(result)
    for units, edge in (("data", 0.3844), ("relative", 0.3844 / 5.22)):
        same = bd.ttest_from_stats(**table, null=(-edge, edge), units=units)
        assert same.bayes_factor.log_bf10 == pytest.approx(result.bayes_factor.log_bf10, abs=0.005)
        assert same.priors["delta"] == "Cauchy(0, 0.707)"


def test_a_verdict_for_h0_beside_an_interval_without_0():
    x, y = with_t(3.2 * math.sqrt(2), 5000), with_t(0, 5000, seed=1)
    result = bd.two_groups(x, y, prior=bd.Normal(0, 10), rng=1)
    assert "although the Bayes factor favours mean_diff = 0" in first_sentence(result)


def test_averaging_tests_means():
    rng = np.random.default_rng(1)
    skewed = bd.ttest_averaged(rng.exponential(10, 500), rng.normal(10, 3, 500), rng=1)
    assert "outliers" not in skewed.inclusion
    assert skewed.bayes_factor.bf10 < 1
    improved = bd.ttest_averaged([0] * 66 + [1, 2] * 17, [0] * 100, paired=True, rng=1)
    assert improved.bayes_factor.label == "extreme evidence for H1"


def test_what_is_called_a_mean_is_a_mean():
    x, y = np.random.default_rng(1).normal([[94], [100]], 10, (2, 200))
    x[:3] = 600
    result = bd.two_groups(x, y, rng=1)
    row = result.summary().loc["mean_diff"]
    assert_agree(row["mean"], x.mean() - y.mean(), row["mcse_mean"])
    assert any(
        "600, 600, 600 in x" in note and f"{x[3:].mean() - y.mean():.3g}" in note
        for note in result.notes
    )
    assert "sigma_x" not in result.quantities
    assert result.decide().prob_new_x_exceeds_y == pytest.approx(np.mean(x[:, None] > y))
    for named in (bd.two_groups, bd.ttest_independent):
        robust = named(x, y, family="student_t", rng=1)
        assert "The location of x − y" in " ".join(str(robust).split())
        assert "not a fair estimate" in robust.problems[0]


def test_counts_are_not_compared_with_densities():
    sparse = np.random.default_rng(1).poisson(0.4, (2, 200))
    families = "negative_binomial", "normal"
    fits = {family: bd.two_groups(*sparse, family=family, draws=500, rng=1) for family in families}
    assert fits["negative_binomial"].problems == ()
    with pytest.raises(bd.InputError, match="cannot be compared"):
        bd.compare(fits)
    with pytest.raises(bd.InputError, match="cannot be compared"):
        bd.bayes_factor(*(result.marginal_likelihood for result in fits.values()))


def test_one_constant_group_where_the_model_is_defined():
    assert bd.ttest_independent([1, 2, 3, 5], [2] * 4, equal_var=True).problems == ()
    with pytest.raises(bd.InputError, match="y is constant"):
        bd.ttest_independent([1, 2, 3, 5], [2] * 4)


def test_decisions_take_units_and_a_direction(latte, latte_result):
    plain = latte_result.decide(rope=(-4, 4), at_least=5)
    share = 1 / latte[1].mean()
    lower = latte_result.decide(
        rope=(-4 * share, 4 * share), at_least=-5 * share, units="relative", better="lower"
    )
    assert lower.prob_in_rope == plain.prob_in_rope
    assert lower.prob_x_beats_y == pytest.approx(1 - plain.prob_x_beats_y)
    assert lower.prob_by_at_least == pytest.approx(1 - plain.prob_by_at_least)
    assert lower.expected_loss_x == plain.expected_loss_y


def test_curves_of_two_groups_are_separate_fits(latte, latte_result):
    prior = latte_result.fit.model.tested.prior
    curve = bd.sensitivity(latte_result, scales=[5])
    refit = bd.two_groups(*latte, family="student_t", prior=prior.with_scale(5), rng=2).bayes_factor
    assert_agree(curve.log_bf10[0], refit.log_bf10, curve.error[0], refit.error)
    steps = bd.sequential(latte_result, steps=2)
    refit = bd.two_groups(
        latte[0][:7], latte[1][:7], family="student_t", prior=prior, rng=2
    ).bayes_factor
    assert_agree(steps.log_bf10[0], refit.log_bf10, steps.error[0], refit.error)


def test_h1s_posterior_gives_the_one_sided_bayes_factor(latte, latte_result):
    greater = bd.two_groups(*latte, family="student_t", alternative="greater", rng=1)
    chance = latte_result.given_h1.probability(above=0)
    expected = latte_result.bayes_factor.log_bf10 + math.log(2 * chance)
    assert_agree(greater.bayes_factor.log_bf10, expected, math.sqrt((1 - chance) / chance / 8000))
    assert greater.given_h1.draws("mean_diff").min() >= 0 > greater.draws("mean_diff").min()


def test_a_refuted_informed_prior_is_not_called_evidence_against_a_difference():
    result = bd.ttest_from_stats(-0.5, 1, 100, prior=bd.Normal(0.5, 0.1), rng=1)
    words = " ".join(str(result).split())
    assert "evidence for delta = 0 over the informed H1" in words
    assert "the data alone give -0.500 (standard error 0.100)" in words


@pytest.mark.parametrize(
    ("hits", "trials"),
    [((5100, 5000), (10**5,) * 2), ((51000, 50000), (10**6,) * 2), ((2500, 50000), (50000, 10**6))],
)
def test_clear_equivalence_of_rates_against_their_beta_posteriors(hits, trials):
    edge, prior = 0.005, bd.Normal(0, 0.01)
    factor = bd.proportions(hits, trials, null=(-edge, edge), prior=prior, rng=1).bayes_factor
    # Two Gauss points in each step, as the curve falls steeply at the null's edges.
    effects = np.add.outer(np.arange(-0.01999, 0.02, 2e-5), np.array([-1e-5, 1e-5]) / 3**0.5)
    effects, rates = effects.ravel(), np.linspace(0.045, 0.055, 1001)[:, None]
    terms = stats.binom.logpmf(hits[0], trials[0], rates + effects)
    curve = np.logaddexp.reduce(terms + stats.binom.logpmf(hits[1], trials[1], rates))
    curve -= np.log1p(-np.abs(effects))  # y's rate is uniform on the range that keeps x's legal
    terms, inside = curve + prior.log_pdf(effects), np.abs(effects) < edge
    share = 2 * stats.norm.cdf(0.5) - 1
    odds = np.logaddexp.reduce(terms[~inside]) - np.logaddexp.reduce(terms[inside])
    assert_agree(factor.log_bf10, odds + math.log(share / (1 - share)), factor.error)
