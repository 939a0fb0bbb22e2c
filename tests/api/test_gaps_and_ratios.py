"""Covariates with missing values, and ratios that a few rows dominate."""

import math

import numpy as np
import pandas as pd
import pytest
from support import assert_agree, assert_same_evidence

import bayesdiff as bd

ARMS = {"by": "arm", "control": "A", "rng": 1}


@pytest.fixture(scope="module")
def users():
    """New users have no past, and they alone gain: 9% overall."""
    rng, n = np.random.default_rng(1), 20_000
    is_new, before = rng.random(n) < 0.3, rng.normal(100, 20, n)
    frame = pd.DataFrame({"arm": rng.choice([*"AB"], n), "is_new": is_new})
    frame["spend"] = rng.normal(before, 10) + 30 * (is_new & (frame.arm == "B"))
    frame["before"] = np.where(is_new, np.nan, before)
    frame["visits"] = np.where(is_new, np.nan, rng.poisson(3, n))
    frame["tier"] = pd.Series(rng.choice([*"pqr"], n)).mask(is_new)
    return frame


def test_a_missing_covariate_keeps_its_row(users, tmp_path):
    result = bd.two_groups("spend", data=users, covariates="before", **ARMS)
    lift = result.summary().loc["relative_mean_diff"]
    assert_agree(lift["mean"], 0.09, lift["sd"])
    assert (result.omitted, result.problems) == (0, ())
    assert_same_evidence(result.bayes_factor, result.cross_checks["bridge"])
    by_hand = users.assign(before=users.before.fillna(0))
    same = bd.two_groups("spend", data=by_hand, covariates=["before", "is_new"], **ARMS)
    assert result.interval("mean_diff") == pytest.approx(same.interval("mean_diff"))

    complete = bd.two_groups("spend", data=users, covariates="before", nan_policy="omit", **ARMS)
    assert complete.omitted == users.is_new.sum()
    assert f"give {complete.summary().loc['mean_diff', 'mean']:.3g}" in result.notes[1]
    assert "filled with their means" in result.apa()
    assert f"{complete.omitted:,} rows with a missing value were left out" in complete.apa()
    assert "White &amp; Thompson" in bd.report(result, tmp_path / "r.html").read_text("utf-8")
    assert bd.ttest_independent("spend", data=users, covariates="before", **ARMS).omitted
    with pytest.raises(bd.InputError, match="missing"):
        bd.two_groups("spend", data=users, covariates="before", nan_policy="raise", **ARMS)


@pytest.mark.parametrize("more", [["visits", "tier"], ["is_new"]])
def test_covariates_may_lack_the_same_rows(users, more):
    one, several = (
        bd.two_groups("spend", data=users, covariates=["before", *names], **ARMS)
        for names in ([], more)
    )
    assert several.interval("mean_diff") == pytest.approx(one.interval("mean_diff"), abs=0.02)


def test_a_batch_fills_them_too_and_a_segment_may_have_none(users):
    named = {"metrics": ["spend"], "covariates": "before", **ARMS}
    whole, complete = (bd.batch(users, nan_policy=p, **named).iloc[0] for p in (None, "omit"))
    assert_agree(whole.lift, 0.09, whole.sd / 100)
    assert f"give {complete.estimate:.3g}" in whole.notes
    segments = bd.batch(users, segments="is_new", **named).set_index("is_new")
    assert_agree(segments.estimate[True], 30, segments.sd[True])
    assert "before, which has no values" in segments.notes[True]


def test_gaps_that_differ_between_the_arms_are_a_problem(users):
    lost = users.before.mask((users.arm == "B") & (users.spend > 130))
    result = bd.two_groups("spend", data=users.assign(before=lost), covariates="before", **ARMS)
    assert "do not look randomly assigned" in result.problems[0]


def test_a_unit_needs_its_covariate_in_only_one_row(users):
    twice = pd.concat([users.head(400), users.head(400).assign(before=np.nan)]).reset_index()
    named = {"covariates": "before", **ARMS}
    by_unit = bd.two_groups("spend", data=twice, id="index", **named)
    plain = bd.two_groups("spend", data=users.head(400), **named)
    assert by_unit.interval("mean_diff") == pytest.approx(plain.interval("mean_diff"))


@pytest.mark.parametrize("n_x", [3, 12])
def test_an_arm_that_its_covariates_could_fit_exactly(n_x):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(200, 4)), columns=["a", "b", "c", "value"])
    frame["arm"] = np.where(np.arange(200) < n_x, "B", "A")
    frame.loc[frame.arm == "B", "value"] *= n_x == 3
    result = bd.two_groups("value", data=frame, covariates=[*"abc"], **ARMS)
    _, low, high = result.interval("mean_diff")
    assert high - low > 2 * 1.96 * frame.value.std() / math.sqrt(n_x)
    assert_same_evidence(result.bayes_factor, result.cross_checks["bridge"])


def clicks(bots):
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({"arm": ["A", "B"] * 1000, "views": rng.geometric(0.1, 2000)})
    frame["clicks"] = rng.binomial(frame.views, rng.beta(2, 18, 2000))
    frame.loc[np.arange(bots) * 2 + 1, ["views", "clicks"]] = 100_000, 0
    return frame


def test_a_ratios_error_is_the_jackknifes():
    frame = clicks(0).head(60)
    result = bd.two_groups("clicks", data=frame, per="views", **ARMS)
    ratios, variance = [], 0
    for _, arm in frame.groupby("arm"):
        left_out = [arm.clicks.drop(row).sum() / arm.views.drop(row).sum() for row in arm.index]
        variance += 29 * np.var(left_out)
        ratios.append(arm.clicks.sum() / arm.views.sum())
    assert result.classical.standard_error == pytest.approx(math.sqrt(variance))
    assert result.interval("mean_diff")[0] == pytest.approx(ratios[1] - ratios[0], abs=1e-6)
    assert result.problems == ()


def test_one_bot_is_no_evidence_and_two_are_a_problem():
    one, two = (bd.two_groups("clicks", data=clicks(k), per="views", **ARMS) for k in (1, 2))
    assert one.bayes_factor.bf10 < 1
    without = bd.two_groups("clicks", data=clicks(1).drop(1), per="views", **ARMS)
    assert "0 per 100000 in B" in one.notes[0]
    assert f"{without.classical.difference:.3g} (standard error" in one.notes[0]
    assert all("of its views" in result.problems[0] for result in (one, two))
