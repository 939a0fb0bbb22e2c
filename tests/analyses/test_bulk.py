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
from bayesdiff.analyses.batch import overlap
from bayesdiff.analyses.batch.layout import Comparison
from bayesdiff.numerics import best_arm, shrinkage

ARMS = {"by": "arm", "control": "A", "rng": 1}
PAID = pd.DataFrame(
    {"arm": [*"ABC"], "metric": "paid", "n": [900, 1000, 40], "successes": [18, 27, 1]}
)


def beta_draws():
    shapes = PAID.successes + 0.5, PAID.n - PAID.successes + 0.5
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
    assert from_totals.sampler.tolist() == ["exact", "exact"]
    for other in (from_counts, from_totals):
        assert other.log_bf10.tolist() == pytest.approx(from_rows.log_bf10.tolist())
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


@pytest.mark.parametrize("signs", ["one", "both"])
def test_a_batch_finds_what_is_there(signs):
    half, none = (discoveries.simulated("rates", 500, share, signs, 0) for share in (0.5, 0))
    assert half.false / half.called < 0.05
    assert half.found >= 0.9 * half.by_benjamini_hochberg
    assert none.called <= 1


def rates(*metrics):
    """Each is its arms' one size, then the successes in A and in B."""
    return pd.DataFrame(
        {"metric": index, "arm": arm, "n": n, "successes": successes}
        for index, (n, *pair) in enumerate(metrics)
        for arm, successes in zip("AB", pair, strict=True)
    )


@pytest.mark.parametrize("fallen", [900, 700, 300])
def test_a_fall_is_never_taken_for_the_rise_that_is_tested(fallen):
    totals = rates((10_000, 1000, fallen), (10_000, 1000, 1200))
    row = bd.batch_from_stats(totals, alternative="greater", **ARMS).iloc[0]
    # One more row with an effect takes the prior odds from 1 to 2 at most.
    assert row.adjusted_probability < 2 * row.probability < 0.5


def test_rows_too_small_to_see_an_effect_do_not_hide_it():
    large, small = [(10**6, 300_000, 302_600)] * 10, [(100, 30, 28 + i % 5) for i in range(30)]
    assert bd.batch_from_stats(rates(*large, *small), **ARMS).adjusted_probability[0] > 0.99


@pytest.mark.parametrize("options", [{}, {"prior": bd.Normal(0, 0.02)}])
def test_copies_of_a_metric_do_not_vouch_for_each_other(options):
    paid = np.r_[np.arange(5000) < 500, np.arange(5000) < 570]
    users = pd.DataFrame(dict.fromkeys("pqrstuvw", paid) | {"arm": np.repeat([*"AB"], 5000)})
    rows = bd.batch(users, metrics=[*"pqrstuvw"], **ARMS, **options)
    assert rows.adjusted_probability.tolist() == pytest.approx(rows.probability.tolist(), abs=1e-4)


def test_overlaps_are_sums_of_squared_correlations():
    rng, arms = np.random.default_rng(1), np.arange(8000) % 2
    values = rng.normal(size=(8000, 30)) + 5 * arms[:, None]
    values[:, :3] += rng.normal(size=(8000, 1))
    frame = pd.DataFrame(values).rename(columns=str)
    found = overlap.of_metrics(frame, list(frame), arms, np.ones(8000))
    assert found == pytest.approx([1.5] * 3 + [1] * 27, abs=4 * 2 * 0.75 / 5000**0.5)
    n, pairs = np.array([50, 200, 100, 400]), np.array([(1, 0), (2, 0), (3, 0), (2, 1)])
    comparisons = [Comparison("m", (), x, y, (0, x, y)) for x, y in pairs]
    means = rng.normal(0, n[:, None] ** -0.5, (4, 100_000))
    simulated = (np.corrcoef(means[pairs[:, 0]] - means[pairs[:, 1]]) ** 2).sum(axis=1)
    assert overlap.of_arms(comparisons, *n[pairs].T) == pytest.approx(simulated, abs=0.02)


def test_a_row_without_a_bayes_factor_says_why():
    row = bd.batch_from_stats(rates((500, 0, 0)), **ARMS).iloc[0]
    assert np.isnan(row.bf10)
    assert "every value is the same" in row.problems


def test_a_bad_count_fails_only_its_own_row():
    frame = {"arm": [*"AABB"] * 2, "place": [*"ppppqqqq"], "v": [0, 1] * 4}
    frame["n"] = [90, 10, 80, 20, 90, 10, "many", 20]
    rows = bd.batch(frame, metrics="v", segments="place", counts="n", **ARMS)
    assert rows.bf10.notna().tolist() == [True, False]
    assert "'many'" in rows.problems[1]


def test_paired_arms_are_not_ranked():
    frame = {"arm": [*"ABC"] * 8, "who": np.arange(24) // 3, "v": np.sin(np.arange(24))}
    rows = bd.batch(frame, metrics="v", test="paired", id="who", **ARMS)
    assert (rows.prob_best.isna().all(), rows.prob_win.notna().all()) == (True, True)


def test_totals_of_a_skewed_metric_get_the_prior_of_its_rows():
    rng = np.random.default_rng(1)
    x, y = rng.lognormal(3, 1, (2, 100_000)) * (rng.random((2, 100_000)) < 0.02)
    quick = {"sampler": "importance", "rng": 1}
    rows = bd.two_groups(x, y, family="normal", **quick).bayes_factor
    summaries = np.mean([x, y], axis=1), np.std([x, y], axis=1, ddof=1), (100_000, 100_000)
    totals = bd.two_groups_from_stats(*summaries, **quick).bayes_factor
    assert_agree(totals.log_bf10, rows.log_bf10, totals.error, rows.error)


def test_an_arm_too_small_for_a_rare_event_is_a_problem():
    totals = rates((10**6, 10, 0), (10**6, 10, 0)).assign(n=[10**6, 10**4, 10**6, 10**6])
    rows = bd.batch_from_stats(totals, **ARMS)
    assert rows.problems.str.contains("too small for so rare").tolist() == [True, False]


def test_shrinking_brings_estimates_nearer_the_truth():
    rng = np.random.default_rng(5)
    errors = rng.uniform(0.01, 0.03, 400)
    truth = rng.laplace(0, 0.03, 400) * (rng.random(400) < 0.4)
    estimates = rng.normal(truth, errors)
    rows = shrinkage.Rows(estimates / errors, errors, 5 * errors, errors * np.nan, np.ones(400))
    shrunken = shrinkage.learn(rows).means * errors
    assert np.std(shrunken - truth) < 0.8 * np.std(estimates - truth)


@given(st.floats(-4, 4), st.floats(0.2, 5))
def test_the_best_of_two_normals(gap, ratio):
    chances = best_arm.chances_of_highest(
        np.array([gap + ratio * best_arm.SCORES, best_arm.SCORES])
    )
    assert chances[0] == pytest.approx(stats.norm.cdf(gap / np.hypot(1, ratio)), abs=1e-3)
