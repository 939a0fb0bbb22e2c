"""The two worked examples against their reference values, on both engines."""

import math

import numpy as np
import pytest
from scipy import stats
from support import SIGMAS, assert_agree

import bayesdiff as bd

GRIP_BF10 = {
    "jeffreys": [72.73964, 74.42419, 56.51581],
    "half_normal": [77.25764, 79.09947, 60.11315],
}
WEAK = {
    "log_ml": -117.64929,
    "mean_diff": (10.96044, 4.77349),
    "hdi": (1.98383, 20.02635),
    "above": 0.98766,
    "relative_mean_diff": (0.02378, 0.01042),
    "sigma_diff": (4.60736, 4.0371),
    "effect_size": (0.93395, 0.42362),
    "elpd": -110.16686,
    "bf10": 1.95841,
}
LATTE = {
    "weak": ({"family": "student_t"}, WEAK),
    "truncated": ({"lower": 0}, WEAK),
    "informative": (
        {"expected_diff": 50},
        {
            "log_ml": -119.20938,
            "mean_diff": (12.26602, 4.83158),
            "hdi": (3.14113, 21.39302),
            "above": 0.99432,
            "relative_mean_diff": (0.02661, 0.01056),
            "sigma_diff": (4.69014, 4.07953),
            "effect_size": (1.03363, 0.41797),
            "elpd": -110.23319,
            "bf10": 1.34526,
        },
    ),
    "gamma_shape_rate": (
        {"family": "gamma_shape_rate"},
        {
            "log_ml": -162.58174,
            "mean_diff": (11.59146, 20.77712),
            "hdi": (-27.75742, 50.6727),
            "above": 0.71585,
            "relative_mean_diff": (0.02613, 0.04562),
            "sigma_diff": (1.98448, 14.26226),
            "effect_size": (0.21604, 0.37831),
            "elpd": -139.12393,
            "bf10": None,
        },
    ),
}


@pytest.mark.parametrize("sigma_prior", GRIP_BF10)
@pytest.mark.parametrize("engine", ["embedded", "cmdstan"], indirect=True)
def test_grip_by_three_routes_over_twenty_seeds(grip, engine, sigma_prior):
    truth = math.log(GRIP_BF10[sigma_prior][1])
    fits = [
        bd.ttest_paired(*grip, sigma_prior=sigma_prior, engine=engine, rng=s) for s in range(20)
    ]
    assert fits[0].bayes_factor.log_bf10 == pytest.approx(truth, abs=1e-6)
    assert [fit.problems for fit in fits] == [()] * 20
    for route, limit in (("bridge", 0.0013), ("savage_dickey", 0.06)):
        misses = [fit.cross_checks[route].log_bf10 - truth for fit in fits]
        assert np.sqrt(np.mean(np.square(misses))) <= limit


@pytest.mark.parametrize("engine", ["embedded", "cmdstan"], indirect=True)
def test_grip_half_normal_posterior_and_marginal(grip, engine):
    result = bd.ttest_paired(*grip, sigma_prior="half_normal", engine=engine, rng=1)
    delta = result.summary().loc["delta"]
    assert_agree(delta["mean"], 0.68042, delta["mcse_mean"])
    assert_agree(delta["sd"], 0.20355, delta["mcse_sd"])
    in_own_units = -46.203 - 30 * math.log((grip[0] - grip[1]).std())
    assert result.marginal_likelihood.log_value == pytest.approx(in_own_units, abs=1e-5)
    assert result.engine == engine


@pytest.mark.parametrize("sigma_prior", GRIP_BF10)
def test_grip_sensitivity(grip, sigma_prior):
    result = bd.ttest_paired(*grip, sigma_prior=sigma_prior, rng=1)
    frame = bd.sensitivity(result, scales=[0.5, 0.707, 1.5]).to_frame()
    assert np.exp(frame["log_bf10"]).tolist() == pytest.approx(GRIP_BF10[sigma_prior], rel=1e-6)


@pytest.fixture(scope="module")
def latte_fits(latte, engine):
    return {
        k: bd.two_groups(*latte, prior="family", engine=engine, rng=1, **own)
        for k, (own, _) in LATTE.items()
    }


@pytest.mark.parametrize("name", LATTE)
def test_latte_matches_the_reference(latte_fits, name):
    result, expected = latte_fits[name], LATTE[name][1]
    assert result.problems == ()
    assert result.family == LATTE[name][0].get("family", "student_t")
    assert result.marginal_likelihood.log_value == pytest.approx(expected["log_ml"], abs=0.01)
    assert result.loo().elpd == pytest.approx(expected["elpd"], abs=0.2)
    table = result.summary(ci_prob=0.94)
    for quantity in ("mean_diff", "relative_mean_diff", "sigma_diff", "effect_size"):
        row, (mean, sd) = table.loc[quantity], expected[quantity]
        assert_agree(row["mean"], mean, row["mcse_mean"], sd / 1000)
        assert_agree(row["sd"], sd, row["mcse_sd"], sd / 1000)
    # An HDI's end has about four times the Monte Carlo error of a mean.
    row = table.loc["mean_diff"]
    allowed = 0.2 + SIGMAS * 4 * row["mcse_mean"]
    assert (row["hdi_low"], row["hdi_high"]) == pytest.approx(expected["hdi"], abs=allowed)
    chance = expected["above"]
    assert_agree(
        result.probability(above=0), chance, math.sqrt(chance * (1 - chance) / row["ess_tail"])
    )
    if expected["bf10"] is None:
        assert result.bayes_factor is None
    else:
        for route in (result.bayes_factor, result.cross_checks["savage_dickey"]):
            assert_agree(route.log_bf10, math.log(expected["bf10"]), route.error, 0.001)


@pytest.mark.parametrize("criterion", ["loo", "waic"])
def test_latte_ranking(latte_fits, criterion):
    table = bd.compare(latte_fits, criterion=criterion)
    assert table.index[-1] == "gamma_shape_rate"
    assert table["elpd_diff"].iloc[2] < 0.3
    assert table["weight"].sum() == pytest.approx(1)


def test_classical_tests_are_scipys(grip_result, latte_result, grip, latte):
    for result, test in (
        (grip_result, stats.ttest_rel(*grip)),
        (latte_result, stats.ttest_ind(*latte, equal_var=False)),
        (bd.ttest_independent(*latte, equal_var=True, rng=1), stats.ttest_ind(*latte)),
    ):
        ours = result.classical
        expected = (test.statistic, test.df, test.pvalue, *test.confidence_interval())
        assert (ours.t, ours.df, ours.p, *ours.ci) == pytest.approx(expected)
