"""Two-group estimation on the data that people bring: skewed, zero-heavy, stray and large."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import assert_agree, assert_same_evidence

import bayesdiff as bd
from bayesdiff.core.inputs import group
from bayesdiff.models.best import BestProgram
from bayesdiff.numerics.compression import gauss_points
from bayesdiff.results import cross_validation


def difference(result):
    return result.summary().loc["mean_diff"]


@pytest.mark.parametrize(
    ("family", "draw", "is_fair"),
    [
        ("student_t", lambda rng: rng.standard_t(3, 2000), True),
        ("student_t", lambda rng: rng.lognormal(0, 1.2, 500), False),
        ("gamma", lambda rng: rng.gamma(2, 3, 2000), True),
        ("gamma", lambda rng: rng.lognormal(0, 1.2, 500), False),
        ("gamma", lambda rng: rng.uniform(0, 1, 2000) ** 3, False),
        ("hurdle_gamma", lambda rng: rng.gamma(2, 3, 2000) * (rng.random(2000) < 0.1), True),
        ("negative_binomial", lambda rng: rng.negative_binomial(2, 0.3, 2000), True),
        ("negative_binomial", lambda rng: rng.poisson(rng.lognormal(0, 1.6, 2000)), False),
        ("normal", lambda rng: rng.lognormal(0, 1.2, 500), True),
    ],
)
def test_a_named_family_is_obeyed_and_compared_with_mean(family, draw, is_fair):
    rng = np.random.default_rng(1)
    result = bd.two_groups(draw(rng), draw(rng), family=family, rng=1)
    assert result.family == family
    assert ["not a fair estimate" in text for text in result.problems] == [True] * (not is_fair)


def test_hillstrom_from_counts_and_from_rows(shared):
    table = pd.read_csv(shared / "data" / "hillstrom_spend_counts.csv")
    x, y = (table[table.segment == name] for name in ("mens_email", "no_email"))
    counted = bd.two_groups(x.spend, y.spend, counts=(x["count"], y["count"]), rng=1)
    by_rows = bd.two_groups(x.spend.repeat(x["count"]), y.spend.repeat(y["count"]), rng=2)
    for result in (counted, by_rows):
        assert difference(result)["mean"] == pytest.approx(0.770, abs=0.03)
        assert 0.13 < difference(result)["sd"] < 0.16
        assert result.problems == ()
    assert_same_evidence(counted.bayes_factor, by_rows.bayes_factor)
    fits = {
        "counts": bd.two_groups(
            x.spend, y.spend, counts=(x["count"], y["count"]), family="hurdle_gamma", rng=1
        ),
        "rows": bd.two_groups(
            x.spend.repeat(x["count"]), y.spend.repeat(y["count"]), family="hurdle_gamma", rng=2
        ),
    }
    assert bd.compare(fits)["elpd_diff"].max() < 0.5


def test_hurdle_routes_agree_and_its_loo_stands_apart():
    rng = np.random.default_rng(2)
    x, y = (rng.gamma(2, 5, 150) * (rng.random(150) < rate) for rate in (0.35, 0.3))
    hurdle = bd.two_groups(x, y, family="hurdle_gamma", rng=1)
    assert_same_evidence(hurdle.cross_checks["bridge"], hurdle.cross_checks["savage_dickey"])
    split = hurdle.draws("rate_x") * hurdle.draws("positive_mean_x")
    assert split == pytest.approx(hurdle.draws("mu_x"))
    normal = bd.two_groups(x, y, family="normal", rng=1)
    with pytest.raises(bd.InputError, match="hurdle"):
        bd.compare({"hurdle": hurdle, "normal": normal})
    with pytest.raises(bd.InputError, match="hurdle"):
        bd.bayes_factor(hurdle.marginal_likelihood, normal.marginal_likelihood)


def test_one_stray_value_barely_moves_the_student_t_interval():
    x, y = np.random.default_rng(1).normal(size=(2, 30))
    clean, stray = (bd.two_groups(v, y, family="student_t", rng=1) for v in (x, np.r_[x, 99999]))
    assert len(stray.problems) == 1
    assert "not a fair estimate" in stray.problems[0]
    assert difference(stray)["sd"] == pytest.approx(difference(clean)["sd"], rel=0.25)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
@pytest.mark.parametrize("family", ["student_t", "normal", "gamma", "hurdle_gamma"])
def test_units_change_no_conclusion(latte, family, factor):
    if family == "hurdle_gamma":  # zeros have a probability, which has no units
        latte = [np.r_[(column - 440) ** 2, np.zeros(20)] for column in latte]
    plain = bd.two_groups(*latte, family=family, rng=1)
    scaled = bd.two_groups(latte[0] * factor, latte[1] * factor, family=family, rng=1)
    assert_same_evidence(plain.bayes_factor, scaled.bayes_factor)
    one, other = difference(plain), difference(scaled) / factor
    assert_agree(one["mean"], other["mean"], one["mcse_mean"], other["mcse_mean"])
    one, other = plain.marginal_likelihood, scaled.marginal_likelihood
    assert_agree(one.log_value, other.log_value + 28 * np.log(factor), one.error, other.error)
    assert scaled.problems == ()


def test_priors_are_in_the_datas_units(latte):
    # With sigma all but known, the normal model is conjugate.
    known = {
        "sigma": bd.Uniform(11.999, 12.001),
        "mu": bd.Normal(450, 5),
        "mu_x": bd.Normal(480, 3),
    }
    result = bd.two_groups(*latte, family="normal", priors=known, rng=1)
    expected = sum(
        stats.multivariate_normal(np.full(14, loc), 144 * np.eye(14) + scale**2).logpdf(values)
        for values, loc, scale in zip(latte, (480, 450), (3, 5), strict=True)
    )
    assert_agree(result.marginal_likelihood.log_value, expected, result.marginal_likelihood.error)
    assert_same_evidence(result.cross_checks["bridge"], result.cross_checks["savage_dickey"])


def test_a_binding_lower_bound_keeps_both_routes_on_one_number():
    x, y = np.random.default_rng(4).normal(0.1, 1, (2, 20))
    result = bd.two_groups(x, y, lower=0, expected_diff=1, rng=1)
    assert result.draws("mu_y").min() > 0
    assert_same_evidence(result.cross_checks["bridge"], result.cross_checks["savage_dickey"])


def test_a_posterior_piled_on_a_bound_of_sigma_is_a_problem(latte):
    result = bd.two_groups(*latte, family="normal", priors={"sigma_x": bd.Uniform(1, 8)}, rng=1)
    assert "sigma_x is piled against the upper bound" in result.problems[0]


def spread_evenly(n):
    return stats.norm.ppf((np.arange(n) + 0.5) / n)


FIRM = {"family": "normal", "priors": {"mu": bd.Normal(0, 1), "sigma": bd.Uniform(0.01, 100)}}
CLUSTERED = np.r_[spread_evenly(14), spread_evenly(8) + 100] / 10


@pytest.mark.parametrize(
    ("x", "y", "options", "by_grid", "grid_error"),
    [
        (spread_evenly(100) + 21, spread_evenly(40) + 21, FIRM, 70.382, 0.001),
        (spread_evenly(100) + 22, spread_evenly(60) + 22, FIRM, 53.24, 0.003),
        (CLUSTERED, CLUSTERED + (CLUSTERED < 5), {"family": "student_t"}, 3.10, 0.003),
        (
            150 + 3 * spread_evenly(20),
            100 + 2.1 * spread_evenly(20),
            {"family": "gamma", "priors": {"log_ratio": bd.Normal(0, 0.02)}},
            0.504,
            0.001,
        ),
    ],
)
def test_posteriors_with_several_peaks(x, y, options, by_grid, grid_error):
    for seed in range(3):
        factor = bd.two_groups(x, y, prior="family", rng=seed, **options).bayes_factor
        assert_agree(factor.log_bf10, by_grid, factor.error, grid_error)


def test_decisions_match_closed_forms():
    rng = np.random.default_rng(1)
    x, y = rng.normal(0.03, 1, 20_000), rng.normal(0, 2, 20_000)
    result = bd.two_groups(x, y, family="normal", rng=1)
    decision, welch = result.decide(rope=(-0.01, 0.04), at_least=0.05), result.classical
    posterior = stats.norm(welch.difference, welch.standard_error)
    expected = {
        "prob_x_beats_y": posterior.sf(0),
        "prob_by_at_least": posterior.sf(0.05),
        "prob_in_rope": posterior.cdf(0.04) - posterior.cdf(-0.01),
        "expected_loss_x": posterior.expect(lambda d: -d, lb=-1, ub=0),
        "expected_loss_y": posterior.expect(lambda d: d, lb=0, ub=1),
        "prob_new_x_exceeds_y": stats.norm.cdf(welch.difference / np.hypot(x.std(), y.std())),
    }
    for name, value in expected.items():
        assert_agree(getattr(decision, name), value, decision.errors[name])
    assert result.probability(rope=(-0.01, 0.04)) == decision.prob_in_rope


@pytest.mark.parametrize("stray", [pytest.param([], marks=pytest.mark.slow), [1e6]])
def test_compressed_and_full_data_fits_agree(stray, monkeypatch):
    rng = np.random.default_rng(5)
    x, y = rng.standard_t(4, (2, 2500))
    samples = np.r_[x + 0.05, stray], y
    compressed = bd.two_groups(*samples, family="student_t", rng=1)
    with monkeypatch.context() as patch:
        patch.setattr(BestProgram, "compressed", lambda self, sample: sample)
        full = bd.two_groups(*samples, family="student_t", rng=2, draws=500)
    assert sum(len(points.values) for points in full.fit.sampled.runs.program.rows) >= 5000
    assert sum(len(points.values) for points in compressed.fit.sampled.runs.program.rows) < 120
    one, other = compressed.marginal_likelihood, full.marginal_likelihood
    assert_agree(one.log_value, other.log_value, one.error, other.error)
    clean = bd.two_groups(x + 0.05, y, family="student_t", rng=1)
    assert difference(compressed)["sd"] == pytest.approx(difference(clean)["sd"], rel=0.25)

    interpolated = full.loo().pointwise["elpd"]
    monkeypatch.setattr(cross_validation, "_ALL_UP_TO", np.inf)
    exact = cross_validation.cross_validate(full.fit, "loo")
    assert interpolated.sum() == pytest.approx(exact.elpd, abs=0.02)
    assert np.abs(interpolated - exact.pointwise["elpd"]).max() < 1e-3
    # Monte Carlo error in elpd is about that of the mean lp__, counted twice.
    error = (
        2
        * full.fit.sampled.posterior.table["lp__"].std()
        / np.sqrt(full.convergence.ess_tail.min())
    )
    assert_agree(compressed.loo().elpd, exact.elpd, error)


def test_points_are_refined_until_they_match_the_full_data():
    # The MAD sees the broad part, and the posterior's scale is far smaller.
    rng = np.random.default_rng(1)
    x, y = (np.r_[rng.normal(0, 1e-3, 9000), rng.normal(0, 1, 11_000)] for _ in "xy")
    result = bd.two_groups(x, y, family="student_t", draws=500, rng=1)
    assert result.fit.sampled.runs.program.refinement > 0
    shape = stats.t(*(result.draws(name)[-1] for name in ("nu", "mu_x", "sigma_x")))
    rows = result.fit.sampled.runs.program.rows[0]
    assert shape.logpdf(rows.values) @ rows.counts == pytest.approx(shape.logpdf(x).sum(), abs=1e-3)


@given(st.integers(0, 2**32), st.floats(1, 30), st.floats(0.7, 5), st.floats(-2, 2))
def test_gauss_points_keep_any_student_t_likelihood(seed, nu, scale, location):
    values = np.random.default_rng(seed).standard_t(2, 3000)
    points = gauss_points(group("x", values, "raise").distinct, 0, 1, refinement=2)
    density = stats.t(nu, location, scale).logpdf
    assert (points.weights > 0).all()
    assert density(points.values) @ points.weights == pytest.approx(density(values).sum(), abs=1e-4)


@given(
    st.lists(
        st.tuples(st.integers(-50, 50), st.integers(1, 9)), min_size=2, unique_by=lambda row: row[0]
    )
)
def test_counts_describe_the_same_sample_as_rows(table):
    values, counts = np.transpose(table)
    counted, rows = group("x", values, "raise", counts), values.repeat(counts)
    assert (counted.n, counted.mean, counted.sd) == pytest.approx(
        (len(rows), rows.mean(), rows.std(ddof=1))
    )
    assert counted.quantile([0.1, 0.5, 0.9]) == pytest.approx(np.quantile(rows, [0.1, 0.5, 0.9]))
    assert counted.mad == pytest.approx(1.4826 * stats.median_abs_deviation(rows))


def test_large_data_never_make_a_table_of_draws_by_rows():
    x, y = np.random.default_rng(1).standard_t(4, (2, 100_000))
    result = bd.ttest_independent(x, y, family="student_t", rng=1)
    tracemalloc.start()
    assert np.isfinite(result.loo().elpd)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # the table would take 12.8e9 bytes
    with pytest.warns(UserWarning, match="pointwise=True"):
        assert not hasattr(result.to_arviz(), "log_likelihood")
    assert result.to_arviz(pointwise=True, thin=1000).log_likelihood["obs"].shape == (4, 2, 200_000)
