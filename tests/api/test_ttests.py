"""The family of t-tests, against published values and against each other."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from support import assert_agree, assert_same_evidence, with_t

import bayesdiff as bd

JZS = bd.Cauchy(0, 2**-0.5)
SMALL_X, SMALL_Y = np.array([1, 0.5, -3, 2, 5]), np.array([0, 0.6, 9, 4, 2])


def test_pooling_unlike_variances_inflates_the_evidence():
    table = {"mean": (3, 0), "sd": (4, 1), "n": (8, 60), "prior": JZS, "rng": 1}
    unequal, equal = bd.ttest_from_stats(**table), bd.ttest_from_stats(**table, equal_var=True)
    assert unequal.bayes_factor.bf10 == pytest.approx(1.951, abs=5e-4)
    assert equal.bayes_factor.bf10 == pytest.approx(2347.8, abs=0.05)
    assert unequal.problems == equal.problems == ()


@pytest.fixture(scope="module")
def averaged():
    return bd.ttest_averaged(SMALL_X, SMALL_Y, prior=JZS, rng=1)


def test_averaged_normal_marginals(averaged):
    normal = averaged.models.query("not outliers").sort_values(["effect", "heterogeneity"])
    expected = [-24.3926, -24.9645, -24.8158, -25.4213]
    assert normal["log_marginal_likelihood"].tolist() == pytest.approx(expected, abs=1e-4)


def student_t_by_importance_sampling(effect, heterogeneity, size=400_000):
    """Priors propose delta, rho and nu; wide Student-t densities propose mu and the log scale."""
    rng = np.random.default_rng(7)
    delta = stats.cauchy(0, JZS.scale).rvs(size, rng) * effect
    rho = rng.random(size) if heterogeneity else 0.5
    nu = 2 + rng.exponential(size=size)
    proposals = stats.t(4, 2, 1.5), stats.t(4, 0.9, 0.5)
    mu, log_scale = (proposal.rvs(size, rng) for proposal in proposals)
    scales = np.exp(log_scale) / np.sqrt(2 * rho), np.exp(log_scale) / np.sqrt(2 * (1 - rho))
    half = delta * np.sqrt((scales[0] ** 2 + scales[1] ** 2) / 2 * nu / (nu - 2)) / 2
    log_weights = math.log(2) - proposals[0].logpdf(mu) - proposals[1].logpdf(log_scale)
    log_weights += stats.t.logpdf(SMALL_X[:, None], nu, mu + half, scales[0]).sum(axis=0)
    log_weights += stats.t.logpdf(SMALL_Y[:, None], nu, mu - half, scales[1]).sum(axis=0)
    weights = np.exp(log_weights)
    return math.log(weights.mean()), weights.std() / weights.mean() / math.sqrt(size)


def test_averaged_student_t_marginals_by_importance_sampling(averaged):
    for member in averaged.members:
        if member.has["outliers"]:
            has, ours = member.has, member.marginal
            expected, error = student_t_by_importance_sampling(has["effect"], has["heterogeneity"])
            assert_agree(ours.log_value, expected, ours.error, error)


def test_inclusion_and_the_averaged_posterior(averaged):
    # RoBTT's figures rest on its own bridge estimates, which it gives to 0.01 in the log.
    for name, published in {"effect": 0.493, "heterogeneity": 0.591, "outliers": 1.212}.items():
        factor = averaged.inclusion[name]
        assert_agree(factor.log_bf10, math.log(published), factor.error, 0.01 / math.sqrt(12))
    chance, delta = averaged.bayes_factor.probability(), averaged.draws("delta")
    assert_agree(np.mean(delta != 0), chance, math.sqrt(chance * (1 - chance) / len(delta)))
    assert (averaged.given_effect.draws("delta") != 0).all()
    assert "outliers" in str(averaged)
    json.dumps(averaged.to_dict(), allow_nan=False)


def test_heavy_ties_rule_out_student_t():
    tied, zeros = [0] * 8 + [1, 2, 3], [0] * 11
    with pytest.raises(bd.InputError, match="ties"):
        bd.ttest_paired(tied, zeros, family="student_t")
    before = np.linspace(1.1, 9.7, 11)
    with pytest.raises(bd.InputError, match="ties"):  # equal only up to rounding
        bd.ttest_paired(before + 0.1 + tied, before, family="student_t")
    averaged = bd.ttest_averaged(tied, zeros, paired=True, prior=JZS, rng=1)
    assert averaged.bayes_factor.log_bf10 == pytest.approx(-0.05743, abs=1e-5)
    assert list(averaged.inclusion) == ["effect"]
    assert "Only the normal models" in str(averaged)


def test_posterior_far_from_the_null():
    result = bd.ttest_one_sample(with_t(25, 25), prior=JZS, rng=1)
    row, probabilities = result.summary().loc["delta"], np.array([0.025, 0.5, 0.975])
    errors = row["sd"] * np.sqrt(probabilities * (1 - probabilities) / row["ess_tail"])
    errors /= stats.norm.pdf(special.ndtri(probabilities))
    found = np.quantile(result.draws("delta"), probabilities)
    for ours, expected, error in zip(found, [3.4145, 4.8124, 6.3384], errors, strict=True):
        assert_agree(ours, expected, error)
    assert result.problems == ()
    assert "too far" in result.withheld["savage_dickey"]
    assert set(result.cross_checks) == {"exact", "bridge"}


def test_evidence_beyond_floats_prints_and_serialises():
    result = bd.ttest_from_stats(60 / math.sqrt(2000), 1, 2000, rng=1)
    assert "BF10 = 1.089e445" in str(result)  # 10 ** (1024.7358288 / log 10)
    content = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert content["bayes_factor"]["bf10"] is None
    assert content["bayes_factor"]["log_bf10"] == pytest.approx(1024.7358288, abs=1e-5)


@pytest.mark.parametrize(("t", "side"), [(8, "less"), (-8, "greater")])
def test_bridge_is_right_against_the_bound(engine, t, side):
    options = {"alternative": side, "engine": engine, "rng": 1}
    groups = {"mean": (t * math.sqrt(2 / 40), 0), "sd": (1, 1), "n": (40, 40)}
    for result in (
        bd.ttest_one_sample(with_t(t, 50), **options),
        bd.ttest_from_stats(**groups, **options),
        bd.ttest_from_stats(**groups, equal_var=True, **options),
    ):
        routes = result.cross_checks
        assert routes["bridge"].log_bf10 == pytest.approx(routes["exact"].log_bf10, abs=0.02)
        assert (np.sign(result.given_h1.draws("delta")) == -np.sign(t)).all()
        assert result.problems == ()


def test_a_billion_observations(engine):
    for result in (
        bd.ttest_from_stats(
            1e4 / math.sqrt(1e9), 1, 10**9, alternative="less", engine=engine, rng=1
        ),
        bd.ttest_from_stats((1.0001, 1), (1, 2), (10**9, 10**9), engine=engine, rng=1),
    ):
        assert_same_evidence(result.cross_checks["bridge"], result.cross_checks["exact"])
        assert result.problems == ()


def test_a_null_with_two_peaks_is_bridged_whole():
    # Either group's variance can absorb this gap, and no chain crosses from one peak to the other.
    result = bd.ttest_from_stats(mean=(4, 0), sd=(1, 1.002), n=(300, 300), rng=1)
    assert_same_evidence(result.cross_checks["bridge"], result.cross_checks["exact"])
    assert result.problems == ()


@pytest.mark.parametrize("sigma_prior", ["jeffreys", "half_normal"])
@pytest.mark.parametrize(
    "options",
    [
        {"null": (-0.2, 0.2)},
        {"null": (-math.inf, 0)},
        {"prior": bd.Normal(0.5, 0.2), "alternative": "greater"},
        {"prior": bd.StudentT(3, -0.3, 0.1), "null": (-0.1, 0.3), "alternative": "less"},
    ],
)
def test_every_route_agrees_on_other_hypotheses(latte, options, sigma_prior):
    for test in (bd.ttest_paired, bd.ttest_independent):
        result = test(*latte, sigma_prior=sigma_prior, rng=1, **options)
        for route in result.cross_checks.values():
            assert_same_evidence(route, result.bayes_factor)
        assert "bridge" in result.cross_checks


def test_the_two_sides_of_an_interval_null_are_weighed():
    values, null = with_t(0.7, 20), (-0.1, 0.1)
    sides = [bd.log_bf_from_t(0.7, 20, null=null, alternative=a) for a in ("greater", "less")]
    expected = special.expit(sides[0] - sides[1])
    delta = bd.ttest_one_sample(values, null=null, rng=1).given_h1.draws("delta")
    assert np.abs(delta).min() >= 0.1
    assert_agree(
        np.mean(delta > 0), expected, math.sqrt(expected * (1 - expected) / len(delta)), 0.001
    )


def test_conflict_of_prior_and_direction_is_a_problem():
    result = bd.ttest_one_sample(with_t(-3, 30), prior=bd.Normal(1, 0.1), alternative="less", rng=1)
    assert_agree(
        result.cross_checks["bridge"].log_bf10, 0.14957, result.cross_checks["bridge"].error
    )
    assert "conflict" in result.problems[0]


def by_group(path, group, value, treatment, control):
    table = pd.read_csv(path)
    return (table.loc[table[group] == label, value] for label in (treatment, control))


def test_published_bayes_factors(shared):
    data = shared / "data"
    sleep, maize = pd.read_csv(data / "sleep.csv"), pd.read_csv(data / "darwin_maize.csv")
    rolls = tuple(by_group(data / "kitchen_rolls.csv", "rotation", "mean_neo", "clock", "counter"))
    reading = tuple(by_group(data / "directed_reading.csv", "group", "drp", "Treat", "Control"))
    fuse = tuple(by_group(data / "stereograms.csv", "condition", "log_fuse_time", "NV", "VV"))
    spend, counts = (
        tuple(by_group(data / "hillstrom_spend_counts.csv", "segment", c, "mens_email", "no_email"))
        for c in ("spend", "count")
    )

    def pooled(*groups, **options):
        return bd.ttest_independent(*groups, equal_var=True, **options)

    drugs = (sleep.drug2, sleep.drug1)
    greater = {"alternative": "greater"}
    less = {"alternative": "less"}
    for test, samples, options, published in [
        (bd.ttest_paired, drugs, {}, 17.25888),
        (bd.ttest_paired, drugs, greater, 34.41694),
        (bd.ttest_paired, drugs, less, 0.100825),
        (bd.ttest_paired, (maize.crossed, maize["self"]), {}, 1.544084),
        (pooled, rolls, {}, 0.2695103),
        (pooled, rolls, greater | {"prior": bd.Cauchy()}, 1 / 7.748851),
        (pooled, reading, {}, 2.216442),
        (pooled, reading, greater, 4.327919),
        (pooled, fuse, greater | {"prior": bd.Cauchy()}, 4.567415),
        (pooled, spend, {"counts": counts}, 13625.66),
        (pooled, spend, less | {"counts": counts}, 0.00159303),
    ]:
        result = test(*samples, **{"prior": JZS, "rng": 1} | options)
        assert result.bayes_factor.bf10 == pytest.approx(published, rel=1e-5)
        assert result.problems == ()
    peak = bd.sensitivity(pooled(*fuse, rng=1, **greater)).maximum
    assert peak.bf10 == pytest.approx(5.14, abs=0.005)
    assert peak.scale == pytest.approx(0.376, abs=0.005)  # the curve is flat there


def drawn_groups(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(rng.normal(), 2, rng.integers(8, 40)), rng.normal(0, 1, rng.integers(8, 40))


seeds, families = st.integers(0, 2**32), st.sampled_from(["normal", "student_t"])
QUICK = {"draws": 500, "rng": 1}


@settings(max_examples=6)
@given(seeds, families, st.booleans())
def test_swapping_x_and_y_mirrors(seed, family, equal_var):
    (x, y), options = drawn_groups(seed), QUICK | {"family": family, "equal_var": equal_var}
    one = bd.ttest_independent(x, y, alternative="greater", **options)
    other = bd.ttest_independent(y, x, alternative="less", **options)
    assert_same_evidence(one.bayes_factor, other.bayes_factor)
    rows = [result.summary().loc["delta"] for result in (one, other)]
    assert_agree(rows[0]["mean"], -rows[1]["mean"], *(row["mcse_mean"] for row in rows))


@settings(max_examples=6)
@given(seeds, families, st.floats(-1e6, 1e6), st.sampled_from([1e-9, 0.37, 1e9]))
def test_shifting_and_scaling_change_nothing(seed, family, shift, factor):
    x, y = drawn_groups(seed)
    plain = bd.ttest_independent(x, y, family=family, **QUICK)
    moved = bd.ttest_independent((x + shift) * factor, (y + shift) * factor, family=family, **QUICK)
    assert_same_evidence(plain.bayes_factor, moved.bayes_factor)


@settings(max_examples=6)
@given(seeds, st.booleans())
def test_raw_data_and_their_statistics_agree(seed, equal_var):
    x, y = drawn_groups(seed)
    table = [(x.mean(), y.mean()), (x.std(ddof=1), y.std(ddof=1)), (len(x), len(y))]
    pairs = [
        (
            bd.ttest_independent(x, y, equal_var=equal_var, **QUICK),
            bd.ttest_from_stats(*table, equal_var=equal_var, **QUICK),
        ),
        (
            bd.ttest_one_sample(x, mu=1, **QUICK),
            bd.ttest_from_stats(*(column[0] for column in table), mu=1, **QUICK),
        ),
    ]
    for raw, summarised in pairs:
        assert_same_evidence(raw.bayes_factor, summarised.bayes_factor)
        assert raw.marginal_likelihood.log_value == pytest.approx(
            summarised.marginal_likelihood.log_value
        )


def test_robust_two_sided_is_the_mean_of_the_one_sided(grip):
    both, less, greater = (
        bd.ttest_paired(*grip, family="student_t", alternative=side, rng=1).bayes_factor
        for side in ("two-sided", "less", "greater")
    )
    mean = np.logaddexp(less.log_bf10, greater.log_bf10) - math.log(2)
    assert_agree(both.log_bf10, mean, both.error, greater.error)
