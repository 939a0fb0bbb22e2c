"""Every refusal is an InputError that names its cause."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesdiff as bd

X, Y = [1.2, 3.4, 2.2, 5.1, 4.0], [0.7, 2.9, 2.5, 3.3, 1.8]
A = np.array([1.1, 2.2, 3.3, 4.4])
REFUSALS = {
    "equal lengths": lambda: bd.ttest_paired(X, Y[:4]),
    "constant, up to rounding": lambda: bd.ttest_paired(A + 0.1, A),
    "is constant": lambda: bd.ttest_paired(np.float32(A + 0.1), np.float32(A)),
    "y is constant": lambda: bd.two_groups(X, [0.3, 0.1 + 0.2, 0.3], family="student_t"),
    "NaN at position 1.*nan_policy": lambda: bd.ttest_one_sample([1, math.nan, 2]),
    "NaN at position 2": lambda: bd.ttest_one_sample(pd.Series([1, 2, None], dtype="Int64")),
    "NaN at position 0": lambda: bd.ttest_one_sample(np.ma.array(X, mask=[1, 0, 0, 0, 0])),
    "infinity": lambda: bd.ttest_one_sample([1, math.inf, 2], nan_policy="omit"),
    "'high' at position 2.*text": lambda: bd.ttest_one_sample([1, 2, "high"]),
    "'1.5' at position 0": lambda: bd.ttest_one_sample(pd.Series(["1.5", "2.5"])),
    "too few": lambda: bd.two_groups(X, [1]),
    r"too few values \(0": lambda: bd.ttest_paired([], []),
    "one column": lambda: bd.ttest_one_sample(np.ones((3, 2))),
    "datetime": lambda: bd.ttest_one_sample(pd.date_range("2026", periods=3).to_numpy()),
    "is a float": lambda: bd.ttest_one_sample(3.0),
    "limit is 100,000,000": lambda: bd.two_groups(np.broadcast_to(1.0, 10**9), Y),
    "share index labels": lambda: bd.ttest_paired(pd.Series(X), pd.Series(Y).iloc[::-1]),
    "hurdle_gamma": lambda: bd.two_groups([0, 0, 12.5, 0, 40, 7.2], Y, family="gamma"),
    "holds -1.*positive": lambda: bd.two_groups([-1, 2, 3], Y, family="hurdle_gamma"),
    "positive part": lambda: bd.two_groups([0, 1, 0, 1], Y, family="hurdle_gamma"),
    "family is 'cauchy'": lambda: bd.two_groups(X, Y, family="cauchy"),
    "named family": lambda: bd.two_groups(X, Y, priors={"mu": bd.Normal(0, 1)}),
    "priors names 'nu'": lambda: bd.two_groups(
        X, Y, family="normal", priors={"nu": bd.Exponential(1)}
    ),
    "give a bayesdiff.Uniform": lambda: bd.two_groups(
        X, Y, family="normal", priors={"sigma": bd.Normal()}
    ),
    "lower applies": lambda: bd.two_groups(X, Y, family="gamma", lower=0),
    "lower is 100": lambda: bd.two_groups(X, Y, lower=100),
    "counts of x holds 0.5": lambda: bd.two_groups(X, Y, counts=([1, 1, 1, 1, 0.5], [1] * 5)),
    "counts of y has 2": lambda: bd.two_groups(X, Y, counts=([1] * 5, [1, 1])),
    "scale is 0": lambda: bd.Cauchy(0, 0),
    "scale is -1": lambda: bd.Normal(0, -1),
    "prior is 0.707": lambda: bd.ttest_paired(X, Y, prior=0.707),
    "alternative is 'two.sided'": lambda: bd.ttest_paired(X, Y, alternative="two.sided"),
    "null is .*reversed": lambda: bd.ttest_paired(X, Y, null=(0.1, -0.1)),
    "null is .*empty": lambda: bd.log_bf_from_t(1, 10, null=(0.1, 0.1)),
    "null is 5": lambda: bd.ttest_one_sample(X, null=5),
    "leaves the alternative no mass": lambda: bd.ttest_paired(X, Y, null=(-math.inf, math.inf)),
    "no mass under": lambda: bd.ttest_paired(X, Y, null=(-5, 5), prior=bd.Normal(0, 0.01)),
    "n is 1": lambda: bd.ttest_from_stats(1, 1, 1),
    "sd is 0": lambda: bd.ttest_from_stats((1, 2), (1, 0), (5, 5)),
    "all pairs": lambda: bd.ttest_from_stats((1, 2), 1, (5, 5)),
    "n2 holds 1": lambda: bd.log_bf_from_t(2, 10, [5, 1]),
    "t holds nan": lambda: bd.log_bf_from_t([1, math.nan], 10),
    "draws is 0": lambda: bd.ttest_paired(X, Y, draws=0),
    "engine is 'pymc'": lambda: bd.ttest_paired(X, Y, engine="pymc"),
    "rng is -1": lambda: bd.ttest_paired(X, Y, rng=-1),
    "ci_prob is 95": lambda: bd.ttest_paired(X, Y, ci_prob=95),
    "equal_var is 'no'": lambda: bd.ttest_independent(X, Y, equal_var="no"),
    "scales is 0": lambda: bd.sensitivity(bd.ttest_paired(X, Y), scales=[0, 1]),
    "only their summary": lambda: bd.ttest_from_stats(1, 1, 10).loo(),
    "threshold is 1": lambda: bd.design(effect=0.5, n=10, threshold=1),
    "check the effect's size": lambda: bd.design(effect=-0.5, alternative="greater"),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusal_names_its_cause(cause):
    with pytest.raises(bd.InputError, match=cause) as raised:
        REFUSALS[cause]()
    assert "\n" not in str(raised.value)


def test_missing_values_are_left_out_by_whole_pairs():
    x, y = pl.Series("after", [*X, None, 9.0]), pd.Series([*Y, 1.0, np.nan], name="before")
    result = bd.ttest_paired(x, y, nan_policy="omit", rng=1)
    assert result.bayes_factor == bd.ttest_paired(X, Y, rng=1).bayes_factor
    assert result.contrast == "after − before"
    assert "Left out 2 pairs" in str(result)


def test_counts_whose_index_conflicts_with_the_values():
    table = pd.DataFrame({"v": [0, 1, 2], "n": [5, 30, 12]})
    tally = pd.Series([1] * 30 + [2] * 12 + [0] * 5).value_counts()
    for values, counts in ((table.v, table.n.sort_values()), ([0, 1, 2], tally)):
        with pytest.raises(bd.InputError, match="counts of x has an index"):
            bd.ttest_independent(values, table.v, counts=(counts, table.n))
    same = bd.ttest_independent(pd.Series(tally.index), table.v, counts=(tally, table.n))
    assert same.classical.difference == pytest.approx(0)


def test_durations_of_mixed_units():
    durations = [np.timedelta64(2, "s"), np.timedelta64(900, "ms"), None, np.timedelta64(1, "m")]
    with pytest.raises(bd.InputError, match="duration"):
        bd.ttest_one_sample(durations, nan_policy="omit")


def test_a_column_of_yes_and_no():
    assert bd.ttest_one_sample(["yes", "No", "YES", "yes"]).classical.difference == 0.75
