"""The default of two_groups, against reference values, SciPy and the t-test."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import assert_agree, assert_same_evidence, first_sentence, with_t, words_of

import bayesdiff as bd


def row_of(x, y, **options):
    """The default's exact figures, without the sampler's check."""
    frame = {"value": np.r_[x, y], "arm": np.repeat(["x", "y"], [len(x), len(y)])}
    return bd.batch(frame, metrics=["value"], by="arm", control="y", **options).iloc[0]


def assert_interval(result, centre, half_width):
    row = result.summary().loc["mean_diff"]
    expected = centre - half_width, centre + half_width
    # The reference has three or four digits.
    assert (row["hdi_low"], row["hdi_high"]) == pytest.approx(expected, abs=1e-3 * half_width)


def test_latte(latte, engine):
    result = bd.two_groups(*latte, engine=engine, rng=1)
    assert (result.family, result.problems, result.notes) == ("mean", (), ())
    assert result.quantities == ("mean_diff", "relative_mean_diff", "mu_x", "mu_y")
    assert_interval(result, 11.536, 9.202)
    assert result.bayes_factor.bf10 == pytest.approx(3.850, abs=1e-3)
    for route in ("bridge", "savage_dickey"):
        assert_same_evidence(result.bayes_factor, result.cross_checks[route])
    t_test = bd.ttest_independent(*latte, rng=1).marginal_likelihood
    assert bd.bayes_factor(result.marginal_likelihood, t_test).log_bf10 == pytest.approx(
        0, abs=1e-6
    )
    assert bd.two_groups(*latte, rng=2).headline() == result.headline()


def test_public_trials(shared):
    def fitted(name, value, by, control):
        frame = pd.read_csv(shared / "data" / f"{name}.csv")
        named = {"data": frame, "by": by, "control": control, "rng": 1}
        return bd.two_groups(value, **named), bd.ttest_independent(value, **named)

    polyps, _ = fitted("polyps", "polyps", "treatment", "placebo")
    assert_interval(polyps, -25.747, 15.976)
    assert (round(polyps.bayes_factor.bf10, 2), polyps.problems) == (12.70, ())
    iq, _ = fitted("kruschke_iq", "iq", "group", "placebo")
    assert iq.summary().loc["mean_diff", "mean"] == pytest.approx(1.558, abs=1e-3)
    assert any("124" in note and "move the estimate" in note for note in iq.notes)
    rolls, t_test = fitted("kitchen_rolls", "mean_neo", "rotation", "counter")
    assert rolls.bayes_factor.bf01 == pytest.approx(t_test.bayes_factor.bf01, rel=1e-3)


def test_no_significant_asos_result_is_moderate_evidence_for_h0(shared):
    totals = pd.read_csv(shared / "data" / "asos_totals.csv")
    rows = bd.batch_from_stats(totals, by="arm", control="control", segments="test", workers=1)
    significant = rows[(rows["estimate"] / rows["sd"]).abs() > 1.96]
    assert len(significant) == 42
    assert significant["bf10"].min() > 1 / 3


def test_hillstroms_evidence_grows_with_one_more_buyer(shared):
    table = pd.read_csv(shared / "data" / "hillstrom_spend_counts.csv")
    x, y = (table[table.segment == name] for name in ("womens_email", "no_email"))
    x, y = (arm.spend.repeat(arm["count"]).to_numpy() for arm in (x, y))
    for values, expected in ((x, 22.6), (np.r_[x, 1000], 35.8)):
        assert row_of(values, y).log_bf10 == pytest.approx(math.log(expected), abs=0.05)


ORDERS = [44_900, 4790, 240, 10, 60], [45_200, 4520, 226, 9, 45]


@pytest.mark.parametrize(
    ("cap", "centre", "half_width", "bf10"),
    [(20, 0.01202, 0.00892, 4.05), (21, 0.01232, 0.00928, 3.67)],
)
def test_orders_with_a_cap(cap, centre, half_width, bf10):
    values = [0, 1, 2, 3, cap]
    result = bd.two_groups(values, values, counts=ORDERS, rng=1)
    assert_interval(result, centre, half_width)
    assert result.bayes_factor.log_bf10 == pytest.approx(math.log(bf10), abs=0.05)
    assert result.problems == ()
    named = bd.two_groups(values, values, counts=ORDERS, family="negative_binomial", rng=1)
    assert "not a fair estimate" in named.problems[0]


@pytest.mark.parametrize("price", [1, 9.99, 10])
def test_one_price_is_a_rate(price):
    counts = [47_250, 2750], [47_500, 2500]
    result = bd.two_groups([0, price], [0, price], counts=counts, rng=1)
    assert result.summary().loc["mean_diff", "mean"] == pytest.approx(0.005 * price, rel=1e-3)
    assert result.bayes_factor.log_bf10 == pytest.approx(math.log(57.2), abs=0.05)


@pytest.mark.parametrize("sizes", [(2, 2), (2, 9), (3, 4), (6, 40), (300, 5)])
def test_the_estimates_are_two_independent_t_distributions(sizes):
    rng = np.random.default_rng(sizes)
    x, y = rng.uniform(1, 9, sizes[0]), rng.uniform(0, 3, sizes[1])
    result = bd.two_groups(x, y, rng=1)
    of_x, of_y = (stats.t(len(v) - 1, v.mean(), stats.sem(v)) for v in (x, y))

    def chance_below(bound):
        return integrate.quad(lambda u: of_x.cdf(bound(of_y.ppf(u))), 0, 1, limit=200)[0]

    for level in (-1, 0.5, 4):
        expected = {
            "mean_diff": chance_below(lambda mean, level=level: mean + level),
            "relative_mean_diff": chance_below(lambda mean, level=level: mean + level * abs(mean)),
            "mu_x": of_x.cdf(level),
            "mu_y": of_y.cdf(level),
        }
        for name, chance in expected.items():
            assert result.probability(name, below=level) == pytest.approx(chance, abs=3e-4)
            drawn = np.mean(result.draws(name) < level)
            size = result.summary().loc[name, ["ess_bulk", "ess_tail"]].min()
            assert_agree(drawn, chance, math.sqrt(max(chance * (1 - chance), 1 / size) / size))


@given(st.integers(2, 100), st.integers(0, 2**32), st.floats(-1, 1), st.floats(-1.5, 1.5))
def test_at_equal_sizes_it_is_the_t_test_with_nearly_welchs_interval(n, seed, effect, log_ratio):
    x, y = np.random.default_rng(seed).gamma(2, [[1], [math.exp(log_ratio)]], (2, n))
    ours, t_test = row_of(x + effect, y), row_of(x + effect, y, test="independent")
    assert ours.log_bf10 == pytest.approx(t_test.log_bf10, abs=1e-4)
    welch = np.ptp(stats.ttest_ind(x, y, equal_var=False).confidence_interval())
    assert 1 - 1e-4 <= (ours.hdi_high - ours.hdi_low) / welch <= (1.06 if n >= 20 else math.inf)


SHAPES = [
    lambda rng, n: rng.normal(50, 10, n),
    lambda rng, n: rng.lognormal(0, 1.5, n),
    lambda rng, n: rng.gamma(2, 3, n) * (rng.random(n) < 0.3),
    lambda rng, n: rng.poisson(0.8, n).astype(float),
    lambda rng, n: rng.standard_t(2, n),
]


@given(
    st.sampled_from(SHAPES),
    st.integers(5, 400),
    st.integers(5, 400),
    st.integers(0, 2**32),
    st.floats(-9, 9),
)
def test_units_and_a_small_change_barely_move_the_answer(draw, n_x, n_y, seed, log_unit):
    rng = np.random.default_rng(seed)
    x, y = draw(rng, n_x), draw(rng, n_y)
    assume(np.ptp(x) and np.ptp(y) and max(x.max(), y.max()) > 1)
    plain, ends, unit = row_of(x, y), ["hdi_low", "estimate", "hdi_high"], 10**log_unit
    width = plain.hdi_high - plain.hdi_low
    scaled = row_of(x * unit, y * unit)
    assert scaled.log_bf10 == pytest.approx(plain.log_bf10, abs=1e-5)
    assert [*scaled[ends] / unit] == pytest.approx([*plain[ends]], abs=1e-5 * width)
    # A hundredth of an SD in one of five values moves a mean by under 0.005 standard errors.
    x[rng.integers(n_x)] += x.std() / 100
    nudged = row_of(x, y)
    assert nudged.log_bf10 == pytest.approx(plain.log_bf10, abs=0.03, rel=0.01)
    assert [*nudged[ends]] == pytest.approx([*plain[ends]], abs=0.01 * width)


def test_a_small_arm_borrows_as_the_formula_says(engine):
    rng = np.random.default_rng(3)
    x, y = rng.lognormal(0, 0.5, 20), rng.lognormal(0, 1.5, 500)
    noise = stats.kurtosis(y) * (1 / 20 - 1 / 500)
    weight = noise / (noise + 3)
    sd = math.sqrt((1 - weight) * x.var(ddof=1) + weight * y.var(ddof=1))
    result = bd.two_groups(x, y, engine=engine, rng=1)
    stated = bd.two_groups_from_stats((x.mean(), y.mean()), (sd, y.std(ddof=1)), (20, 500), rng=1)
    assert result.interval("mean_diff") == pytest.approx(stated.interval("mean_diff"))
    assert result.bayes_factor.log_bf10 == pytest.approx(stated.bayes_factor.log_bf10)
    assert_same_evidence(result.bayes_factor, result.cross_checks["bridge"])
    assert f"to {sd:.3g} by borrowing from y" in result.notes[0]
    row = result.summary().loc["mu_x"]
    assert_agree(result.draws("mu_x").std(), row["sd"], row["sd"] / math.sqrt(row["ess_tail"]))


def test_a_constant_arm_takes_the_others_variance():
    spend = np.r_[np.zeros(300), 12.5, 40, 7.2]
    result = bd.two_groups(spend, np.zeros(303), rng=1)
    assert result.summary().loc["mu_y", "sd"] == pytest.approx(result.summary().loc["mu_x", "sd"])
    assert result.problems == ()
    with pytest.raises(bd.InputError, match="constant"):
        bd.two_groups([2, 2, 2], [3, 3, 3])


def test_a_finding_that_rests_on_a_small_arms_low_sd_is_a_problem():
    x, y = 0.3 * with_t(4, 20), with_t(0, 500, seed=1)
    assert "only because the smaller group, x" in bd.two_groups(x, y, rng=1).problems[0]
    assert bd.two_groups(x + 1, y, rng=1).problems == ()


def test_few_values_can_hold_0_beside_evidence_and_a_note_says_why():
    result = bd.two_groups([10.0, 11.0], [1.0, 2.2], rng=1)
    assert result.interval("mean_diff")[1] < 0
    assert (result.bayes_factor.bf10 > 3) == any("holds 0" in note for note in result.notes)


def test_the_prior_is_five_standard_errors_in_a_large_study(tmp_path):
    def fitted(z, **options):
        mean = z * math.sqrt(2 / 10_000)
        return bd.two_groups_from_stats((5 + mean, 5), (1, 1), (10_000,) * 2, rng=1, **options)

    found = [fitted(z).bayes_factor.log_bf10 for z in (0, 1.96, 2.8, 4)]
    assert found == pytest.approx(np.log([0.15, 0.93, 6.1, 293]), abs=0.05)
    result = fitted(0)
    assert "5 standard errors wide" in result.notes[0]
    assert "against effects of about 0.0707" in words_of(result)
    assert "against a difference of about 0.0707" in result.apa()
    assert "van Zwet" in bd.report(result, tmp_path / "r.html").read_text(encoding="utf-8")
    advised = fitted(2, prior=bd.Cauchy(0, 0.707), units="sd").bayes_factor
    assert advised.log_bf10 == pytest.approx(bd.log_bf_from_t(2, 10_000, 10_000), abs=1e-3)


def test_widths_in_the_datas_units_are_shown_in_sds_and_a_slip_is_flagged():
    weights = {"mean": (3400, 3250), "sd": (500, 500), "n": (100, 100), "rng": 1}
    slip = bd.two_groups_from_stats(**weights, prior=bd.Cauchy(0, 0.707))
    assert "the test's prior is Cauchy(0, 0.001414)" in words_of(slip)
    assert "pass units='sd'" in slip.problems[0]
    assert "null was taken" in bd.two_groups_from_stats(**weights, null=(-0.1, 0.1)).problems[0]
    assert (
        "null was taken" in bd.ttest_from_stats(**weights, null=(-1, 1), units="data").problems[0]
    )
    assert (
        bd.two_groups_from_stats(**weights, null=(-50, 50), prior=bd.Normal(0, 200)).problems == ()
    )


@pytest.mark.parametrize(
    "options",
    [
        {"alternative": "less"},
        {"null": (-3, 5)},
        {"prior": bd.Normal(8, 3), "alternative": "greater"},
    ],
)
def test_other_hypotheses_are_the_t_tests(latte, options):
    ours, t_test = (
        test(*latte, units="data", rng=1, **options)
        for test in (bd.two_groups, bd.ttest_independent)
    )
    assert ours.problems == ()
    assert ours.bayes_factor.log_bf10 == pytest.approx(t_test.bayes_factor.log_bf10)
    assert ours.given_h1.interval("delta") == pytest.approx(t_test.given_h1.interval("delta"))
    assert_interval(ours, 11.536, 9.202)


def test_any_size_is_an_average_over_normal_priors(latte):
    result = bd.two_groups(*latte, prior=bd.AnySize(0.5, 40), rng=1)
    sizes = np.geomspace(0.5, 40, 401)[1::2]
    normals = bd.sensitivity(bd.two_groups(*latte, prior=bd.Normal(), rng=1), scales=sizes)
    assert result.bayes_factor.bf10 == pytest.approx(np.exp(normals.log_bf10).mean(), rel=1e-4)
    halved = bd.two_groups(*latte, prior=bd.AnySize(0.25, 20), rng=1).bayes_factor
    assert bd.sensitivity(result, scales=[20]).log_bf10[0] == pytest.approx(halved.log_bf10)


def test_what_needs_proper_priors_names_family(latte):
    result, named = (bd.two_groups(*latte, family=family, rng=1) for family in ("auto", "normal"))
    for call in (
        lambda: bd.two_groups(*latte, prior="family"),
        lambda: bd.two_groups(*latte, priors={"mu": bd.Normal(460, 20)}),
        lambda: bd.two_groups(*latte, family="mean", lower=0),
        lambda: bd.plot.predictive(result, "prior"),
        lambda: bd.bayes_factor(result.marginal_likelihood, named.marginal_likelihood),
    ):
        with pytest.raises(bd.InputError, match="family="):
            call()
    assert bd.compare({"mean": result, "normal": named})["elpd_diff"].max() < 0.5
    for options in ({"lower": 0}, {"expected_diff": 5}):
        assert "The location of" in first_sentence(bd.two_groups(*latte, rng=1, **options))
