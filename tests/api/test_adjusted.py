"""Covariates and ratios, against least squares, the jackknife and tea-tasting."""

import math

import designs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import assert_agree, assert_same_evidence

import bayesdiff as bd
from bayesdiff.models.covariates import Adjustment
from bayesdiff.numerics import mcmc
from bayesdiff.tables.selection import from_long

ARMS = {"by": "arm", "control": "old", "rng": 1}


def trial(n=60, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"arm": np.resize(["new", "old", "old"], n), "site": np.resize([*"abcdb"], n)}
    )
    is_new = frame.arm == "new"
    frame["before"] = rng.normal(50, 10, n) + 4 * is_new
    frame["after"] = 0.7 * frame.before + 3 * is_new + 5 * (frame.site == "b")
    return frame.assign(after=frame.after + rng.normal(0, 4 + 4 * is_new))


def least_squares(frame):
    design = (
        pd.get_dummies(frame[["site", "before"]]).assign(new=frame.arm == "new").to_numpy(float)
    )
    weights, (squares,), *_ = np.linalg.lstsq(design, frame.after)
    return (
        weights[-1],
        squares,
        len(frame) - design.shape[1],
        np.linalg.inv(design.T @ design)[-1, -1],
    )


def test_ancova_is_a_t_test_of_the_regression_weight():
    result = bd.ttest_independent(
        "after", data=trial(), covariates=["before", "site"], equal_var=True, **ARMS
    )
    weight, squares, df, inflation = least_squares(trial())
    t = weight / math.sqrt(squares / df * inflation)
    assert (result.classical.t, result.classical.df) == pytest.approx((t, df))
    deltas = np.linspace(-4, 5, 1801)
    joint = stats.nct(df, deltas / math.sqrt(inflation)).pdf(t) * stats.cauchy(0, 0.707).pdf(deltas)
    assert result.bayes_factor.bf10 == pytest.approx(
        np.trapezoid(joint, deltas) / stats.t(df).pdf(t), 1e-5
    )
    assert result.summary().loc["delta", "mean"] == pytest.approx(
        joint @ deltas / joint.sum(), abs=1e-4
    )
    assert "site (4 categories)" in result.notes[0]


def test_slopes_are_those_of_least_squares_under_a_wide_prior():
    frame = trial()
    options = {"covariates": ["before", "site"], "equal_var": True, "prior": bd.Normal(0, 100)}
    result = bd.ttest_independent("after", data=frame, **options, **ARMS)
    design = pd.get_dummies(frame[["before", "site"]], drop_first=True)
    design = design.assign(new=frame.arm == "new", one=1).to_numpy(float)
    weights, (squares,), *_ = np.linalg.lstsq(design, frame.after)
    # The prior's width follows sigma, which adds one degree of freedom to the 54; a t has 2 fewer.
    errors = np.sqrt(squares / 53 * np.diag(np.linalg.inv(design.T @ design)))
    table = result.summary().loc[["slope_before", *(f"slope_site[{s}]" for s in "bcd")]]
    assert table["mean"].to_numpy() == pytest.approx(weights[:4], abs=1e-3)
    assert table["sd"].to_numpy() == pytest.approx(errors[:4], 1e-3)
    assert "difference from a." in result.notes[1]


def test_many_categories_pass_every_check():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"site": rng.integers(60, size=900).astype(str)})
    frame = frame.assign(site="s" + frame.site, arm=np.resize(["new", "old"], 900))
    frame["after"] = rng.normal(0.1 * (frame.arm == "new"), 1 + (frame.arm == "new"))
    result = bd.ttest_independent("after", data=frame, covariates="site", **ARMS)
    assert not result.problems
    assert_same_evidence(result.bayes_factor, result.cross_checks["savage_dickey"])
    name = result.quantities[-1]
    assert name not in str(result)
    assert result.distribution(name).is_exact


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"equal_var": True, "alternative": "less"},
        {"sigma_prior": "half_normal", "null": (-0.2, 0.2)},
    ],
)
def test_the_program_agrees_with_the_exact_route(options, engine):
    result = bd.ttest_independent(
        "after", data=trial(), covariates=["before", "site"], engine=engine, **ARMS, **options
    )
    assert not result.problems
    assert_same_evidence(result.cross_checks["exact"], result.cross_checks["bridge"])
    bridged = result.fit.sampled.runs.alternative.evidence()
    assert_agree(result.marginal_likelihood.log_value, bridged.log_value, bridged.error)


@pytest.mark.slow
def test_the_pymc_twin_agrees():
    pm = pytest.importorskip("pymc")
    import pymc_twins

    frame = trial().sort_values("arm")
    with pymc_twins.independent(
        *(g for _, g in frame.groupby("arm").after), covariates=frame.before
    ):
        draws = (
            pm.sample(4000, cores=1, random_seed=1, progressbar=False).posterior["mean_diff"].values
        )
    ours = bd.ttest_independent("after", data=frame, covariates="before", **ARMS).summary()
    assert_agree(draws.mean(), ours.loc["mean_diff", "mean"], mcmc.mean_error(draws))
    assert_agree(draws.std(), ours.loc["mean_diff", "sd"], mcmc.sd_error(draws))


def test_log_lik_is_normal_about_the_regression():
    frame = trial(12)
    result = bd.ttest_independent("after", data=frame, covariates="before", **ARMS)
    draw, rows = result.fit.sampled.posterior.likeliest(), frame[frame.arm == "new"]
    value = {name: column.ravel()[0] for name, column in draw.table.items()}
    mean = value["mu_x"] + value["slopes.1"] * stats.zscore(frame.before)[frame.arm == "new"]
    expected = stats.norm(mean, value["sigma_x"]).logpdf(rows.after)
    assert draw.log_lik(result.fit.model.study.samples)[0].ravel() == pytest.approx(expected)


def test_adjusting_predicts_better_and_keeps_the_order_of_rows():
    adjusted, plain = (
        bd.ttest_independent("after", data=trial(), covariates=c, **ARMS) for c in ("before", None)
    )
    assert bd.compare({"adjusted": adjusted, "plain": plain}).index[0] == "adjusted"
    with pytest.raises(bd.InputError, match="improper"):
        bd.bayes_factor(adjusted.marginal_likelihood, plain.marginal_likelihood)
    half = bd.ttest_independent("after", data=trial().head(30), covariates="before", **ARMS)
    assert bd.sequential(adjusted, steps=2).log_bf10[0] == pytest.approx(half.bayes_factor.log_bf10)


@given(st.integers(10, 300), st.floats(-9, 9), st.sampled_from([0, 1e6]))
def test_compressed_rows_keep_the_likelihood_in_any_units(n, log_unit, origin):
    frame = trial(n, n)
    frame["before"] = (frame.before + origin) * 10**log_unit
    samples = from_long(frame, "after", by="arm", control="old", covariates=["before", "site"])
    adjustment, slopes = Adjustment(samples), np.array([3, -1, 2, 0.5])
    for sample in samples:
        both = sample, adjustment.compressed(sample)
        whole, few = (
            s.weights @ (s.values - 30 - adjustment.design(s) @ slopes) ** 2 for s in both
        )
        assert few == pytest.approx(whole)


@pytest.mark.parametrize("test", [bd.ttest_independent, bd.two_groups])
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda f: 7.0, "'bad' is constant"),
        (lambda f: "here", "'bad' is constant"),
        (lambda f: 1.8 * f.before + 32, "'bad' is collinear with 'before'"),
        (lambda f: f.site == "c", "'bad' is collinear with 'site'"),
        (lambda f: f.arm.str.upper(), "'bad' fixes each row's group"),
        (lambda f: f.arm + f.index.astype(str).str[-1], "'bad'.* (fixes each row's|is collinear)"),
        (lambda f: f.before + (f.arm == "new"), "'bad', with 'before', fixes"),
        (
            lambda f: f.after - f.before,
            "'after' is constant in each group, given 'before' and 'bad'",
        ),
        (lambda f: "p" + f.index.astype(str), r"bad \(60 categories\), need 63 slopes"),
        (lambda f: f.before.round().astype(str) + " kg", "Row 0, column 'bad'.* not a finite"),
        (lambda f: f.before.astype(object).where(f.index != 3, "n/k"), "Row 3, column 'bad'"),
    ],
)
def test_a_useless_covariate_is_named(test, column, message):
    with pytest.raises(bd.InputError, match=message):
        test("after", data=trial().assign(bad=column), covariates=["before", "site", "bad"], **ARMS)


def test_beat_the_blues(shared):
    frame = pd.read_csv(shared / "data" / "beat_the_blues.csv")
    named = {"by": "treatment", "control": "TAU", "covariates": "bdi_before", "equal_var": True}
    result = bd.ttest_independent("bdi_after", data=frame, **named)
    found = (
        result.classical.difference,
        result.classical.standard_error,
        result.bayes_factor.log_bf10,
    )
    assert found == pytest.approx((-3.95436, 1.70666, 0.80248), abs=1e-5)


@pytest.mark.parametrize("case", designs.CASES)
def test_tea_tasting_agrees(case):
    pytest.importorskip("tea_tasting")
    users = designs.users(np.random.default_rng(5), 20_000)
    gap, ratio = designs.against_tea_tasting(users, case, rng=1)
    assert abs(gap) < 0.1
    assert abs(ratio - 1) < 0.05


def test_a_ratio_is_of_each_units_sums():
    rng = np.random.default_rng(2)
    visits = pd.DataFrame({"user": rng.integers(400, size=3000), "views": rng.poisson(2, 3000)})
    visits["arm"] = np.where(visits.user % 2, "new", "old")
    visits["clicks"] = rng.binomial(visits.views, rng.beta(1, 4, 400)[visits.user])
    named = {"data": visits, "per": "views", **ARMS}
    by_user, by_row = (bd.two_groups("clicks", id=id, **named) for id in ("user", None))
    sums = visits.groupby(["arm", "user"])[["clicks", "views"]].sum()
    variance = 0
    for arm, name in (("new", "mu_x"), ("old", "mu_y")):
        (clicks, views), row = sums.loc[arm].sum(), by_user.summary().loc[name]
        assert_agree(row["mean"], clicks / views, row["mcse_mean"])
        left_out = (clicks - sums.loc[arm].clicks) / (views - sums.loc[arm].views)
        variance += (len(left_out) - 1) * left_out.var(ddof=0)
    assert by_user.classical.standard_error == pytest.approx(math.sqrt(variance))
    assert by_row.classical.standard_error < 0.75 * math.sqrt(variance)
    rows = bd.batch(visits, metrics=["clicks", "views"], per={"clicks": "views"}, id="user", **ARMS)
    assert rows["estimate"][0] == pytest.approx(
        by_user.classical.difference, abs=0.1 * variance**0.5
    )
    with pytest.raises(bd.InputError, match="ratio of sums has no model"):
        by_user.loo()
    with pytest.raises(bd.InputError, match="'views': '-1' is negative"):
        bd.two_groups("clicks", **named | {"data": visits.assign(views=-1)})
