"""Samples that are named in a table: long or wide, pandas or Polars, with repeated rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesdiff as bd

RNG = np.random.default_rng(14)
TRIALS = pd.DataFrame({"who": np.repeat(np.arange(12), 10), "cue": ["on", "off"] * 60})
TRIALS["rt"] = (
    RNG.normal(500, 40, 12)[TRIALS.who] + RNG.normal(0, 25, 120) - 15 * (TRIALS.cue == "on")
)
TRIALS["team"] = np.where(TRIALS.who < 5, "red", "blue")
QUICK = {"draws": 500, "rng": 1}


@pytest.mark.parametrize(
    "kind", [pd.DataFrame, pl.from_pandas, lambda frame: frame.to_dict("list")]
)
def test_trials_are_averaged_for_each_participant(kind):
    result = bd.ttest_paired("rt", data=kind(TRIALS), by="cue", control="off", id="who", **QUICK)
    means = TRIALS.pivot_table("rt", "who", "cue")
    by_hand = bd.ttest_paired(means["on"], means["off"], **QUICK)
    assert result.bayes_factor.log_bf10 == pytest.approx(by_hand.bayes_factor.log_bf10)
    assert result.contrast == "on − off"
    assert "Averaged each who's rows in a condition, 120 in all" in result.notes[-1]
    assert "on − off (rt by cue)" in str(result)


def test_units_are_the_sample_of_every_test():
    means = TRIALS.groupby(["team", "who"]).rt.mean()
    named = {"data": TRIALS, "by": "team", "control": "blue", "id": "who", **QUICK}
    expected = bd.ttest_independent(means["red"], means["blue"], **QUICK).classical.t
    for test in (bd.ttest_independent, bd.two_groups):
        assert test("rt", **named).classical.t == pytest.approx(expected)
    alone = bd.ttest_one_sample("rt", data=TRIALS, id="who", mu=490, **QUICK)
    assert alone.classical.t == pytest.approx((means.mean() - 490) / means.sem())
    rows = bd.batch(TRIALS, metrics="rt", by="team", control="blue", id="who", **QUICK)
    assert rows[["n_x", "n_y"]].to_numpy().tolist() == [[5, 7]]


def test_missing_rows_are_counted_unless_refused():
    wide = pd.DataFrame({"a": [1.2, 3.4, None, 2.2, 5.1], "b": [0.3, 1.1, 2.0, 2.5, 1.9]})
    result = bd.ttest_paired("a", "b", data=wide, labels=("new", "old"), **QUICK)
    assert (result.contrast, result.omitted) == ("new − old", 1)
    with pytest.raises(bd.InputError, match="1 rows have a missing value"):
        bd.ttest_paired("a", "b", data=wide, nan_policy="raise")


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (["rt"], {"by": "cue", "control": "off", "id": "who"}, "who '0' is in both.*paired test"),
        (["rt"], {"by": "cue"}, "name the control"),
        (["rt"], {}, "needs a long table"),
        (["rt", "who"], {"covariates": "team"}, "covariates needs a long table"),
        ([TRIALS.rt], {"by": "cue", "control": "off"}, "names of columns"),
        (["rt"], {"data": None, "by": "cue"}, "by refers to a table"),
        (["rt"], {"data": "trials.csv"}, "data is a str"),
        ([[1, 2]], {"data": None}, "y is missing"),
        ([[1, 2], [3, 5]], {"data": None, "labels": ("a", "a")}, "a different name"),
    ],
)
def test_refusals(samples, options, message):
    with pytest.raises(bd.InputError, match=message):
        bd.ttest_independent(*samples, **{"data": TRIALS} | options)


def test_cavanagh(shared):
    trials = pd.read_csv(shared / "data" / "cavanagh_trials.csv")
    result = bd.ttest_paired("rt", data=trials, by="dbs", control=0, id="participant", **QUICK)
    assert result.bayes_factor.bf10 == pytest.approx(0.75558, abs=1e-5)
    assert result.observed.difference == pytest.approx(-0.10024, abs=1e-5)
