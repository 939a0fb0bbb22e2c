"""What an analyst reads of a batch, from rows or from totals, and what a batch learns."""

import discoveries
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import assert_agree

import bayesdiff as bd
from bayesdiff.numerics import best_arm, shrinkage

ARMS = {"by": "arm", "control": "A", "rng": 1}
PAID = pd.DataFrame(
    {"arm": [*"ABC"], "metric": "paid", "n": [900, 1000, 40], "successes": [18, 27, 1]}
)


def beta_draws():
    shapes = PAID.successes + 1, PAID.n - PAID.successes + 1
    return np.random.default_rng(1).beta(*shapes, (400_000, 3)).T


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_rates_against_draws_of_their_betas(better):
    rows = bd.batch_from_stats(PAID, better=better, ci_kind="eti", **ARMS | {"control": None})
    assert list(zip(rows.arm, rows.control, strict=True)) == [("B", "A"), ("C", "A"), ("C", "B")]
    draws, sign = dict(zip("ABC", beta_draws(), strict=True)), 1 if better == "higher" else -1
    best = np.max(sign * beta_draws(), axis=0)
    for row in rows.itertuples():
        x, y = draws[row.arm], draws[row.control]
        for found, terms in (
            (row.prob_win, sign * x > sign * y),
            (row.expected_loss, np.maximum(sign * (y - x), 0)),
            (row.prob_best, sign * x == best),
            (row.prob_best_control, sign * y == best),
            (0.025, x / y - 1 < row.lift_low),
            (0.5, x / y - 1 < row.lift),
            (0.975, x - y < row.eti_high),
        ):
            assert_agree(found, terms.mean(), stats.sem(terms))
    assert rows.mean_y.tolist() == [0.02, 0.02, 0.027]


def test_rows_counts_and_totals_agree():
    rng = np.random.default_rng(2)
    users = pd.DataFrame(
        {"arm": [*"AB"] * 2000, "paid": rng.random(4000) < 0.2, "items": rng.poisson(30, 4000)}
    )
    options = {"metrics": ["paid", "items"], **ARMS}
    from_rows = bd.batch(users, **options)
    from_counts = bd.batch(users.value_counts().reset_index(), counts="count", **options)
    totals = (
        users.melt("arm", var_name="Metric")
        .astype({"value": float})
        .groupby(["Metric", "arm"], sort=False)
        .value
    )
    totals = totals.agg(n="size", mean="mean", sd="std", successes="sum").reset_index()
    totals.loc[totals.Metric == "items", "successes"] = None
    from_totals = bd.batch_from_stats(totals, **ARMS)
    assert from_totals.sampler.tolist() == ["exact", "importance"]
    for other in (from_counts, from_totals):
        assert other.log_bf10[0] == pytest.approx(from_rows.log_bf10[0])
        assert_agree(other.log_bf10[1], from_rows.log_bf10[1], other.error[1], from_rows.error[1])
    row = totals[totals.Metric == "items"][::-1]
    alone = bd.two_groups_from_stats(
        row["mean"], row.sd, row.n, rng=int(from_totals.seed[1]), sampler="importance"
    )
    assert alone.bayes_factor.log_bf10 == from_totals.log_bf10[1]


def test_an_exact_row_is_the_single_fit(grip):
    row = bd.batch_from_stats(PAID, **ARMS).iloc[0]
    alone = bd.proportions((27, 18), (1000, 900))
    assert (row.log_bf10, row.hdi_low) == (
        alone.bayes_factor.log_bf10,
        alone.interval("mean_diff")[1],
    )
    long = pd.concat({"B": grip[0], "A": grip[1]}, names=["arm", "who"]).rename("kg").reset_index()
    row = bd.batch(long, metrics="kg", test="independent", **ARMS).iloc[0]
    alone = bd.ttest_independent(*grip, rng=1)
    assert (row.sampler, row.estimate) == ("exact", alone.summary().loc["mean_diff", "mean"])
    lifts = alone.draws("mean_diff") / alone.draws("mu_y")
    assert_agree(np.mean((row.lift_low < lifts) & (lifts < row.lift_high)), 0.95, 0.22 / 4000**0.5)


def test_a_mismatch_is_a_problem_on_the_rows_that_it_touches():
    totals = pd.concat(
        [
            PAID.assign(n=n, place=place)
            for place, n in (("east", [5000, 5040, 4500]), ("west", [5000, 4990, 5000]))
        ]
    )
    rows = bd.batch_from_stats(totals, segments="place", split=dict.fromkeys("ABC", 1), **ARMS)
    assert rows.problems.str.contains("mismatch").tolist() == [False, True, False, True]
    users = pd.DataFrame({"arm": ["A"] * 900 + ["B"] * 100, "v": [0, 1, None, 1] * 250})
    for split, is_wrong in (({"A": 0.9, "B": 0.1}, False), ({"A": 0.5, "B": 0.5}, True)):
        assert bool(bd.batch(users, metrics="v", split=split, **ARMS).problems[0]) == is_wrong
    with pytest.raises(bd.InputError, match="no share for 'B'"):
        bd.batch(users, metrics="v", split={"A": 1}, **ARMS)


def test_bad_totals():
    with pytest.raises(bd.InputError, match="both 'paid' in 'A'"):
        bd.batch_from_stats(pd.concat([PAID, PAID], ignore_index=True), **ARMS)
    with pytest.raises(bd.InputError, match="successes or mean and sd"):
        bd.batch_from_stats(PAID.drop(columns="successes"), **ARMS)
    rows = bd.batch_from_stats(PAID.assign(successes=[18, 27, 41]), **ARMS)
    assert ("successes is 41" in rows.problems[1], rows.estimate.notna().tolist()) == (
        True,
        [True, False],
    )


@pytest.mark.parametrize("options", [{}, {"alternative": "less"}, {"prior": bd.Normal(0, 0.01)}])
def test_a_lone_row_keeps_its_own_prior(options):
    row = bd.batch_from_stats(PAID[:2].assign(successes=[18, 45]), **ARMS, **options).iloc[0]
    assert row.adjusted_probability == pytest.approx(row.probability)
    assert 0 < row.shrunken_estimate < row.estimate


def test_a_batch_finds_what_is_there():
    half, none = (discoveries.simulated("rates", 500, share, 0) for share in (0.5, 0))
    assert half.false / half.called < 0.1
    assert half.found >= 0.9 * half.by_benjamini_hochberg
    assert none.called <= 1


def test_shrinking_brings_estimates_nearer_the_truth():
    rng = np.random.default_rng(5)
    errors, truth = (
        rng.uniform(0.01, 0.03, 400),
        rng.laplace(0, 0.03, 400) * (rng.random(400) < 0.4),
    )
    estimates = rng.normal(truth, errors)
    prior = np.diff(bd.AnySize(0.01, 2).size_cdf(shrinkage.EDGES), prepend=0, append=1)
    _, kept = shrinkage.learn(shrinkage.Rows(estimates / errors, errors, np.tile(prior, (400, 1))))
    assert np.std(kept * estimates - truth) < 0.8 * np.std(estimates - truth)


@given(st.floats(-4, 4), st.floats(0.2, 5))
def test_the_best_of_two_normals(gap, ratio):
    chances = best_arm.chances_of_highest(
        np.array([gap + ratio * best_arm.SCORES, best_arm.SCORES])
    )
    assert chances[0] == pytest.approx(stats.norm.cdf(gap / np.hypot(1, ratio)), abs=1e-3)
