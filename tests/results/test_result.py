"""What every result promises: repeatable, picklable, checked, and readable by ArviZ."""

import dataclasses
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from support import assert_agree

import bayesdiff as bd
from bayesdiff.core.evidence import format_from_log
from bayesdiff.numerics import mcmc


def test_fits_repeat_in_turn_and_in_threads(grip, latte, engine):
    def analysis(seed):
        test, data = (bd.ttest_paired, grip) if seed % 2 else (bd.two_groups, latte)
        return test(*data, rng=seed, engine=engine).to_dict()

    with ThreadPoolExecutor(8) as pool:
        threaded = list(pool.map(analysis, range(8)))
    assert threaded == [analysis(seed) for seed in range(8)]
    assert threaded[1]["summary"] != threaded[3]["summary"]


def test_the_printed_seed_repeats_any_fit(grip):
    first = bd.ttest_paired(*grip, rng=np.random.default_rng())
    assert bd.ttest_paired(*grip, rng=first.seed).to_dict() == first.to_dict()
    wrapped = [bd.ttest_paired(*grip, rng=seed).draws("delta") for seed in (1, 1 + 2**32)]
    assert not np.array_equal(*wrapped)


def test_results_pickle_and_cannot_be_changed(grip_result, latte_result):
    for result in (grip_result, latte_result):
        copy = pickle.loads(pickle.dumps(result))
        assert str(copy) == str(result)
        assert copy.loo().elpd == result.loo().elpd
        copy.draws("mean_diff")[:] = 0
        assert copy.to_dict() == result.to_dict()
        with pytest.raises(dataclasses.FrozenInstanceError):
            copy.ci_prob = 0.5


def test_changing_the_input_afterwards_changes_nothing():
    values = np.array([1.0, 2.5, 0.3, 4.1, 2.2])
    result = bd.ttest_one_sample(values, rng=1)
    values[:] = 0
    assert result.loo().pointwise["value"].tolist() == [1.0, 2.5, 0.3, 4.1, 2.2]


def test_the_print_fits_a_screen_and_leads_with_a_sentence(grip_result, latte_result):
    for result in (grip_result, latte_result):
        lines = str(result).splitlines()
        assert len(lines) <= 25
        assert max(map(len, lines)) <= 100
    assert str(grip_result).startswith(
        "The data are very strong evidence for a difference (BF10 = 74.42)."
    )
    assert str(latte_result).startswith("The location of test − control is estimated at 1")
    assert "sigma is the Student-t scale" in str(latte_result)
    assert "mu ~ Normal(467.1, 24.69)" in str(latte_result)


def test_summary_is_arvizs(latte_result):
    import arviz

    data, table = latte_result.to_arviz(), latte_result.summary(ci_prob=0.9)
    row, draws = table.loc["sigma_x"], np.sort(latte_result.draws("sigma_x"))
    assert row["r_hat"] == pytest.approx(float(arviz.rhat(data)["sigma_x"]))
    assert row["ess_bulk"] == pytest.approx(float(arviz.ess(data)["sigma_x"]))
    assert row["hdi_high"] - row["hdi_low"] == pytest.approx((draws[7200:] - draws[:-7200]).min())
    assert (
        " ".join(table)
        == "mean sd median hdi_low hdi_high mcse_mean mcse_sd ess_bulk ess_tail r_hat"
    )
    loo = arviz.loo(data)
    assert latte_result.loo().elpd == pytest.approx(loo.elpd, abs=0.02)


def test_the_error_of_an_sd_allows_for_sticky_squares():
    # Each draw is followed by its mirror image: the mean is exact, but half the squares are copies.
    draws = np.random.default_rng(1).normal(size=(4, 1000)).repeat(2, axis=1) * np.tile(
        [1, -1], 1000
    )
    assert mcmc.sd_error(draws) == pytest.approx(1 / math.sqrt(2 * 4000), rel=0.15)


def test_arviz_groups(latte_result, grip_result, latte):
    data = latte_result.to_arviz()
    assert data.observed_data["obs"].values.tolist() == [*latte[0], *latte[1]]
    assert not data.sample_stats["diverging"].any()
    first = {name: float(values[0, 0]) for name, values in data.posterior.data_vars.items()}
    expected = stats.t(first["nu"], first["mu_y"], first["sigma_y"]).logpdf(latte[1])
    assert data.log_likelihood["obs"][0, 0, 14:].values == pytest.approx(expected)
    assert float(data.posterior_predictive["obs"][..., :14].median()) == pytest.approx(472.4, abs=1)
    assert_agree(float(data.prior["mu_x"].mean()), 467.1, 24.69 / math.sqrt(2000), 0.05)
    assert data.prior_predictive["obs"].shape == (1, 2000, 28)
    assert not hasattr(grip_result.to_arviz(), "prior")


def test_loo_is_what_leaving_one_out_gives(grip):
    # Under a very wide prior on delta, the predictive from the other values is a Student-t.
    values = (grip[0] - grip[1]).to_numpy()
    rests = np.array([np.delete(values, i) for i in range(30)])
    scale = np.sqrt(rests.var(axis=1) * 30 / 29)
    expected = stats.t(29, rests.mean(axis=1), scale).logpdf(values)
    loo = bd.ttest_one_sample(values, prior=bd.Normal(0, 1000), rng=1).loo()
    assert loo.pointwise["elpd"].to_numpy() == pytest.approx(expected, abs=0.04)
    assert loo.se == pytest.approx(expected.std(ddof=1) * math.sqrt(30), rel=0.03)


def test_compare_columns_by_hand():
    x, y = np.random.default_rng(3).gamma(3, 1, (2, 25))
    fits = {"normal": bd.two_groups(x, y, family="normal", rng=1)}
    fits["gamma"] = bd.two_groups(y[::-1], x, family="gamma", rng=1)  # the same data, reordered
    table = bd.compare(fits)
    normal, gamma = (
        fit.loo().pointwise.sort_values("value")["elpd"].to_numpy() for fit in fits.values()
    )
    assert list(table) == ["rank", "elpd", "p", "se", "elpd_diff", "dse", "weight", "warning"]
    assert table["elpd_diff"].max() == pytest.approx(abs((normal - gamma).sum()))
    assert table["dse"].max() == pytest.approx((normal - gamma).std(ddof=1) * math.sqrt(50))
    best = optimize.minimize_scalar(
        lambda w: -np.log(w * np.exp(normal) + (1 - w) * np.exp(gamma)).sum(), bounds=(0, 1)
    )
    assert table.loc["normal", "weight"] == pytest.approx(best.x, abs=1e-3)
    with pytest.raises(bd.InputError, match="different data"):
        bd.compare(fits | {"other": bd.two_groups(x, y + 1, rng=1)})


def test_an_outlier_raises_the_pareto_warning(latte, grip_result):
    fits = {
        seed: bd.two_groups([*latte[0], 700], latte[1], family="normal", rng=seed)
        for seed in (1, 2)
    }
    assert bd.compare(fits)["warning"].all()
    assert fits[1].loo().warning.endswith("of 29 observations have Pareto k above 0.7")
    assert fits[1].loo().pareto_k.argmax() == 14
    assert grip_result.loo().warning is None


def test_improper_priors_cancel_only_against_themselves(latte, latte_result):
    wide, narrow = (bd.ttest_independent(*latte, prior=bd.Cauchy(0, s), rng=1) for s in (1, 0.5))
    ratio = bd.bayes_factor(wide.marginal_likelihood, narrow.marginal_likelihood)
    assert ratio.log_bf10 == pytest.approx(
        wide.bayes_factor.log_bf10 - narrow.bayes_factor.log_bf10
    )
    with pytest.raises(bd.InputError, match="improper"):
        bd.bayes_factor(wide.marginal_likelihood, latte_result.marginal_likelihood)


def test_labels_and_probabilities():
    factor = bd.BayesFactor(math.log(1 / 12), 0.0, "exact")
    assert factor.label == "strong evidence for H0"
    assert factor.probability(prior_odds=4) == pytest.approx(0.25)
    assert format_from_log(500 * math.log(10)) == "1.000e500"
    models = {name: bd.MarginalLikelihood(math.log(z), 0.01) for name, z in (("a", 1), ("b", 3))}
    table = bd.model_probabilities(models, prior={"a": 3, "b": 1})
    assert table["probability"].tolist() == pytest.approx([0.5, 0.5])
    assert table["error"].tolist() == pytest.approx([0.25 * math.hypot(0.01, 0.01)] * 2)


@given(st.floats(-700, 700))
def test_printing_from_the_log_keeps_four_digits(log_value):
    assert float(format_from_log(log_value)) == pytest.approx(math.exp(log_value), rel=6e-4)


def test_netcdf_can_be_written_and_read_back(latte_result, tmp_path):
    import arviz

    latte_result.to_arviz(thin=20).to_netcdf(str(tmp_path / "fit.nc"))
    stored = arviz.from_netcdf(tmp_path / "fit.nc").posterior["mean_diff"]
    np.testing.assert_array_equal(stored, latte_result.draws("mean_diff", by_chain=True)[:, ::20])


def test_a_gain_on_a_negative_baseline_is_a_positive_share(latte):
    result = bd.two_groups(-latte[1], -latte[0], rng=1)
    np.testing.assert_allclose(
        result.draws("relative_mean_diff"), result.draws("mean_diff") / -result.draws("mu_y")
    )
