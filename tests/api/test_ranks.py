"""Rank tests, against running integrals, SciPy and published values."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats
from support import assert_agree

import bayesdiff as bd
from bayesdiff.numerics.rank_curve import RankCurve

RANK = {"family": "rank"}


def log_probability(counts, shift, signed, size):
    """One running integral a value; tied values take every order in turn."""
    grid = np.linspace(0 if signed else -abs(shift) - 7, abs(shift) + 7, size)
    densities = stats.norm.pdf(grid, [[shift], [-shift]])
    below, total = np.ones(size), 0
    for first, second in counts.T.astype(int):
        table = {(0, 0): below}
        for i, j in list(np.ndindex(first + 1, second + 1))[1:]:
            ways = table.get((i - 1, j), 0) * densities[0] + table.get((i, j - 1), 0) * densities[1]
            table[i, j] = integrate.cumulative_trapezoid(ways, grid, initial=0)
        total += math.log(table[first, second][-1])
        below = table[first, second] / table[first, second][-1]
    return total


def assert_is_the_running_integral(counts, signed, size):
    curve = RankCurve.of(counts, signed)
    for delta in curve.estimate + curve.standard_error * np.array([-1.3, 0.8]):
        shifts = delta / (1 if signed else 2), 0
        rough, fine = (
            np.subtract(*(log_probability(counts, s, signed, n) for s in shifts))
            for n in (size, 2 * size - 1)
        )
        assert_agree(
            curve(delta), fine + (fine - rough) / 3, curve.error(delta), 1e-3, (fine - rough) / 10
        )


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)).filter(any), max_size=12),
    st.booleans(),
)
def test_any_small_table_of_ranks(levels, signed):
    assert_is_the_running_integral(np.array([(0, 1), *levels, (1, 0)], float).T, signed, 1501)


@pytest.mark.parametrize(("signed", "spread"), [(False, 1), (False, 3), (True, 1)])
def test_merging_close_ranks_loses_no_more_than_is_stated(signed, spread):
    x, y = np.random.default_rng(3).normal([[0.5], [0]], [[spread], [1]], (2, 130))
    is_first = x[np.abs(x).argsort()] > 0 if signed else np.r_[x, y].argsort() < len(x)
    assert_is_the_running_integral(np.array([is_first, ~is_first], float), signed, 6001)


@pytest.mark.parametrize(
    ("name", "test", "columns", "long", "expected", "its_error"),
    [
        ("streptomycin", bd.ttest_independent, ["rating"], ("arm", "Control"), 8.638, 0.01),
        ("stereograms", bd.ttest_independent, ["fuse_time"], ("condition", "VV"), 1.180, 0.002),
        ("darwin_maize", bd.ttest_paired, ["crossed", "self"], (None, None), 0.324, 0.002),
    ],
)
def test_published_data(shared, name, test, columns, long, expected, its_error):
    frame = pd.read_csv(shared / "data" / f"{name}.csv")
    factor = test(*columns, data=frame, by=long[0], control=long[1], **RANK).bayes_factor
    assert_agree(factor.log_bf10, expected, factor.error, its_error)
    assert factor.error < 0.01


def test_only_the_order_matters():
    x, y = np.random.default_rng(1).normal([[0.4], [0]], 1, (2, 300)).round(2)
    first, second = (
        bd.ttest_independent(f(x), f(y), rng=seed, **RANK)
        for seed, f in enumerate([np.exp, np.cbrt])
    )
    assert first.bayes_factor == second.bayes_factor
    pd.testing.assert_frame_equal(first.summary(), second.summary())
    assert first.quantities == ("delta", "prob_superiority")
    assert first.classical.p == pytest.approx(stats.mannwhitneyu(x, y, use_continuity=False).pvalue)
    medians = first.summary()["median"]
    assert medians["prob_superiority"] == pytest.approx(
        stats.norm.cdf(medians["delta"] / 2**0.5), abs=1e-5
    )
    assert "identical distributions" in first.notes[0]


@pytest.mark.parametrize(
    "options",
    [{}, {"alternative": "less"}, {"null": (-0.05, 0.05)}, {"prior": bd.StudentT(3, 0.35, 0.1)}],
)
def test_many_normal_values_say_what_a_t_test_does(options):
    """With normal scores in place of the values, the two likelihoods differ by O(1 / n)."""
    x, y = np.random.default_rng(2).normal([[0.03], [0]], 1, (2, 20_000))
    scores = stats.norm.ppf((stats.rankdata(np.r_[x, y]) - 0.375) / 40_000.25).reshape(2, -1)
    expected = bd.log_bf_from_t(stats.ttest_ind(*scores).statistic, 20_000, 20_000, **options)
    result = bd.ttest_independent(x, y, **RANK, **options)
    assert result.bayes_factor.log_bf10 == pytest.approx(expected, rel=0.002, abs=0.01)
    assert bd.sensitivity(result, scales=[0.1, result.fit.model.tested.prior.scale]).log_bf10[
        1
    ] == pytest.approx(result.bayes_factor.log_bf10)


def test_signed_ranks_leave_out_zeros_and_tie_what_rounding_splits():
    before, change = np.arange(1, 11) * 1.1, np.array([1, -1, 0, 2, 2, 3, 1, 0, -2, 3])
    paired = bd.ttest_paired(before + change / 10, before, **RANK)
    assert (
        paired.bayes_factor
        == bd.ttest_one_sample(change[change != 0] + 5, mu=5, **RANK).bayes_factor
    )
    assert paired.classical.p == pytest.approx(stats.wilcoxon(change, method="approx").pvalue)
    assert "equal in 2, so the test and delta are of the 8" in paired.notes[1]


def test_values_that_all_rise_have_a_median_but_no_mean():
    result = bd.ttest_one_sample([1, 2, 3, 4, 5, 6], alternative="greater", **RANK)
    area = integrate.quad(
        lambda d: (2 * stats.norm.cdf(d)) ** 6 * stats.halfcauchy(0, 0.707).pdf(d), 0, np.inf
    )
    assert result.bayes_factor.bf10 == pytest.approx(area[0], 1e-5)
    assert math.isnan(result.summary().loc["delta", "mean"])
    assert "delta (median)" in str(result)
    assert result.given_h1.probability(below=0) == 0 < result.probability(below=0)


def test_unlike_spreads_are_a_problem_only_with_unequal_sizes():
    rng = np.random.default_rng(4)

    def has_problem(n, sd):
        return bool(
            bd.ttest_independent(rng.normal(0, sd, n), rng.normal(0, 1, 200), **RANK).problems
        )

    assert [has_problem(25, 4), has_problem(25, 0.2), has_problem(200, 4)] == [True, True, False]
    assert sum(has_problem(25, 1) for _ in range(30)) <= 5  # one in 20 is expected


@pytest.mark.parametrize("ask", [bd.Result.decide, bd.Result.loo, bd.plot.predictive])
def test_what_ranks_cannot_say_is_refused(ask):
    with pytest.raises(bd.InputError, match="rank-sum test"):
        ask(bd.ttest_independent([1, 4, 6], [2, 3, 0], **RANK))


def test_pairs_that_did_not_change_count_as_half():
    after = np.r_[[2] * 336, 0, [1] * 445]
    result, changed = (
        bd.ttest_paired(x, np.ones(len(x)), **RANK) for x in (after, after[after != 1])
    )
    assert result.bayes_factor == changed.bayes_factor
    # The share that changed is Beta(337, 445), and is independent of the latent effect.
    rng = np.random.default_rng(0)
    shares = rng.beta(337, 445, 8000) * (changed.draws("prob_superiority") - 0.5) + 0.5
    row = result.summary().loc["prob_superiority"]
    assert_agree(row["mean"], shares.mean(), row["sd"] / 8000**0.5)
    assert_agree(row["sd"], shares.std(), row["sd"] / 16000**0.5)
    assert round(row["mean"], 2) == 0.71
    assert "in 336 pairs, below it in 1 and equal in 445, so the test and δ are of the 337" in (
        result.apa()
    )


@given(st.integers(0, 1000), st.sampled_from([1, 30, 1000]))
@settings(max_examples=15)
def test_ties_survive_a_change_column(seed, level):
    rng = np.random.default_rng(seed)
    before, steps = rng.integers(10 * level, 20 * level, 30), rng.integers(-3, 5, 30)
    change = (before + steps) / 10 - before / 10
    for test, parts in ((bd.ttest_one_sample, 1), (bd.ttest_independent, 2)):
        rounded, whole = (test(*np.split(each, parts), **RANK) for each in (change, steps))
        assert rounded.bayes_factor.log_bf10 == pytest.approx(whole.bayes_factor.log_bf10)


@pytest.mark.parametrize("test", [bd.ttest_paired, bd.ttest_independent])
def test_ties_survive_the_order_of_averaged_rows(test):
    rng = np.random.default_rng(3)
    rows = pd.DataFrame({"who": np.repeat(range(80), 6), "arm": np.tile([*"aaabbb"], 80)})
    rows["score"] = rng.integers(-2, 3, len(rows)) + (rows.arm == "a") * (rng.random(480) < 0.3)
    if test is bd.ttest_independent:
        rows["who"] = rows.who.astype(str) + rows.arm
    named = {"by": "arm", "control": "b", "id": "who", **RANK}
    whole = test("score", data=rows.assign(score=3 * rows.score), **named).bayes_factor
    for seed in range(4):
        tenths = rows.assign(score=rows.score / 10).sample(frac=1, random_state=seed)
        assert test("score", data=tenths, **named).bayes_factor == whole


@pytest.mark.parametrize("spread", [lambda v: 1.8e9 + v / 100, lambda v: 10.0 ** (2 * v - 30)])
def test_values_that_really_differ_are_not_tied(spread):
    x, y = np.array([1, 4, 6, 9, 12, 13, 15]), np.array([0, 2, 3, 5, 7, 8, 14])
    plain, far = (bd.ttest_independent(*p, **RANK) for p in ((x, y), (spread(x), spread(y))))
    assert far.bayes_factor == plain.bayes_factor


def test_the_reference_files_of_ranks(shared):
    change, same = (
        bd.read_table(shared / "reference" / "files" / f"rank_{name}.csv")
        for name in ("change_column", "mostly_unchanged")
    )
    result = bd.ttest_one_sample("change", data=change, **RANK)
    assert result.bayes_factor.bf01 == pytest.approx(1.496, abs=5e-4)
    sentence = bd.ttest_paired("post", "pre", data=same, **RANK).apa()
    assert "in 9 pairs, below it in 1 and equal in 30, so the test and δ are of the 10" in sentence
