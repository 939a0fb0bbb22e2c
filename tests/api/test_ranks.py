"""Rank tests and meta-analysis, against running integrals, SciPy and published values."""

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
    assert "Left out 2 differences of 0." in paired.notes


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


def test_bems_studies():
    t, n = [-0.15, 2.39, 2.42, 2.43], [100, 150, 97, 99]
    result = bd.meta(t, n, prior=bd.Cauchy(0, 1), alternative="greater")
    assert result.bayes_factor.bf10 == pytest.approx(38.682, abs=5e-4)


@given(
    st.lists(
        st.tuples(st.floats(-3, 5), st.integers(5, 200), st.integers(5, 60)), min_size=1, max_size=4
    )
)
@settings(max_examples=10)
def test_a_meta_analysis_multiplies_noncentral_t_densities(studies):
    t, n1, n2 = np.transpose(studies)
    deltas, df = np.linspace(-5, 7, 1201), n1 + n2 - 2
    likelihoods = stats.nct.pdf(
        t, df, np.outer(deltas, np.sqrt(n1 * n2 / (n1 + n2))).clip(t - 15, t + 15)
    )
    joint = np.nan_to_num(likelihoods).prod(axis=1) * stats.cauchy(0, 0.707).pdf(deltas)
    result = bd.meta(t, n1, n2)
    assert result.marginal_likelihood.log_value == pytest.approx(
        np.log(np.trapezoid(joint, deltas)), abs=1e-4
    )
    assert result.summary().loc["delta", "mean"] == pytest.approx(
        joint @ deltas / joint.sum(), abs=1e-3
    )


def test_studies_that_disagree_are_a_problem():
    assert "disagree" in bd.meta([4, -4], [50, 50]).problems[0]
    with pytest.raises(bd.InputError, match="shapes"):
        bd.meta([1, 2, 3], [10, 20])
