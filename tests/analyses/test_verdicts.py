"""Verdicts, guardrails, and what a batch learns of the effects' signs."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesdiff as bd

ARMS = {"by": "arm", "control": "A", "rng": 1}
LEARNT = ["adjusted_probability", "adjusted_prob_win", "shrunken_estimate"]
ROUNDS = 2e-4  # the learning stops when its probabilities are this near their limit


def means(z, n=10_000, metrics=None):
    """Each metric has a mean of 10, an SD of 1, and a difference of z standard errors."""
    names = [f"m{index}" for index in range(len(z))] if metrics is None else metrics
    control = pd.DataFrame({"metric": names, "arm": "A", "n": n, "mean": 10.0, "sd": 1.0})
    arm = control.assign(arm="B", mean=10 + np.multiply(z, np.sqrt(2 / control.n)))
    return pd.concat([control, arm], ignore_index=True)


def test_each_verdict_is_the_first_that_holds():
    names = ["gain", "safe gain", "small harm", "harm", "faster", "none", "broken"]
    totals = means([8, 8, -8, -8, -8, 0.5, 8], metrics=names)
    totals.loc[6, "n"] = 9000
    margins = {"safe gain": -0.02, "small harm": -0.02, "harm": -0.001}
    options = {"better": {"faster": "lower"}, "split": {"A": 1, "B": 1}, "units": "relative"}
    rows = bd.batch_from_stats(totals, at_least=margins, **options, **ARMS)
    expected = ["better", "better", "within margin", "worse", "better", "unclear", "untrusted"]
    assert rows.verdict.tolist() == expected


@pytest.mark.parametrize(("better", "units"), [("higher", "relative"), ("lower", "sd")])
def test_a_guardrail_is_the_single_fits_decision(better, units):
    totals, stakes = (
        means([-1.0, 1.5], n=400),
        {"at_least": -0.01, "better": better, "units": units},
    )
    rows = bd.batch_from_stats(totals, **stakes, **ARMS)
    alone = bd.two_groups_from_stats((totals["mean"][3], 10), (1, 1), (400, 400), rng=1)
    assert rows.prob_at_least[1] == pytest.approx(alone.decide(**stakes).prob_by_at_least)


def test_small_segments_go_with_the_rest():
    n = np.array([10**6] * 27 + [500] * 3)
    rows = bd.batch_from_stats(means([*np.full(27, 14.0), -0.3, -0.5, -0.1], n), **ARMS)
    assert (rows.estimate[27:] < 0).all()
    assert (rows.shrunken_estimate[27:] > 0).all()
    assert (rows.adjusted_prob_win[27:] > 0.8).all()


def test_a_plain_harm_among_many_gains_is_found():
    rows = bd.batch_from_stats(means([*np.full(60, 4.0), -5]), **ARMS)
    assert rows.verdict.tolist() == ["better"] * 60 + ["worse"]


@pytest.mark.parametrize("options", [{}, {"alternative": "less"}, {"null": (-0.2, 0.2)}])
def test_a_stated_prior_shrinks_as_a_normal_likelihood_would(options):
    totals = {"arm": [*"AB"], "metric": "paid", "n": 200_000, "successes": [10_000, 10_200]}
    prior = {"prior": bd.Normal(0, 0.01), "units": "relative"}
    (row,) = bd.batch_from_stats(totals, **prior, **options, **ARMS).itertuples()
    spread = np.hypot(0.0005, row.sd)
    odds = stats.norm.pdf(row.estimate, 0, spread) / stats.norm.pdf(row.estimate, 0, row.sd)
    chance, kept = odds / (1 + odds), (0.0005 / spread) ** 2
    above = stats.norm.cdf(row.estimate * kept**0.5 / row.sd)
    # With 10,000 events, a rate's likelihood is normal to about 1 / sqrt(10,000).
    expected = chance * kept * row.estimate, chance * above
    assert (row.shrunken_estimate, row.adjusted_prob_win) == pytest.approx(expected, rel=0.01)


def test_a_lone_row_wins_as_its_own_test_says():
    totals = means([2.5])
    both, rise = (
        bd.batch_from_stats(totals, alternative=side, **ARMS).iloc[0]
        for side in ("two-sided", "greater")
    )
    # The prior is taken in steps of size, which are good to about a thousandth.
    expected = rise.bf10 / 2 / (1 + both.bf10)
    assert [both.adjusted_prob_win, rise.adjusted_prob_win] == pytest.approx(
        [expected] * 2, abs=1e-3
    )


@pytest.mark.parametrize("options", [{}, {"prior": bd.Normal(0, 0.05)}])
def test_a_row_with_a_problem_teaches_nothing(options):
    totals = means([2.5, 1, 3, 3, 3])
    totals.loc[2:4, "n"] = 9000
    rows = bd.batch_from_stats(totals, split={"A": 1, "B": 1}, **options, **ARMS)
    sound = bd.batch_from_stats(means([2.5, 1]), **options, **ARMS)
    assert rows[LEARNT][:2].to_numpy() == pytest.approx(sound[LEARNT].to_numpy(), abs=ROUNDS)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(-6, 6), st.booleans()), min_size=1, max_size=8))
def test_turning_a_metric_upside_down_changes_no_chance(metrics):
    z, is_turned = map(np.array, zip(*metrics, strict=True))
    signs, totals = 1 - 2 * is_turned, means(z)
    lower = dict.fromkeys(totals.metric[: len(z)][is_turned], "lower")
    rows = bd.batch_from_stats(totals, **ARMS)
    turned = bd.batch_from_stats(means(z * signs), better=lower, **ARMS)
    turned["shrunken_estimate"] *= signs
    assert turned[LEARNT].to_numpy() == pytest.approx(rows[LEARNT].to_numpy(), abs=ROUNDS)
    assert (rows.adjusted_prob_win <= rows.adjusted_probability).all()


@pytest.mark.parametrize("z", [1, 3, 8, 1000])
def test_a_lone_row_shrinks_as_its_default_prior_says(z):
    (row,) = bd.batch_from_stats(means([z], n=10**8), **ARMS).itertuples()
    effects = np.linspace(z - 9, z + 9, 2001)
    weights = stats.norm.pdf(z - effects) * stats.cauchy.pdf(effects, 0, 5)
    expected = row.probability * np.average(effects, weights=weights)
    # Beyond a z of 40, it is shrunk as at 40, by 2 / 40 errors.
    assert row.shrunken_estimate / row.sd == pytest.approx(expected, abs=0.05 if z > 40 else 0.005)


@pytest.mark.parametrize("sampler", ["importance", "nuts"])
def test_a_lognormal_row_is_the_normal_row_of_the_logs(sampler):
    arm = np.resize([*"ABC"], 240)
    logs = np.random.default_rng(1).normal(np.select([arm == "B", arm == "C"], [0.5, -0.5]), 0.5)
    options = {"metrics": "v", "test": "independent", "sampler": sampler, **ARMS}
    rows = bd.batch({"arm": arm, "v": np.exp(logs)}, family="lognormal", **options)
    of_logs = bd.batch({"arm": arm, "v": logs}, **options)
    names = ["estimate", "sd", "prob_win", "prob_best", "log_bf10", *LEARNT]
    assert rows[names].to_numpy() == pytest.approx(of_logs[names].to_numpy(), abs=ROUNDS)
    assert rows.verdict.tolist() == ["better", "worse"]
    assert rows.mean_x.tolist() == pytest.approx(np.exp(of_logs.mean_x).tolist())
    assert (
        (rows.lift_low < np.expm1(rows.estimate)) & (np.expm1(rows.estimate) < rows.lift_high)
    ).all()


def test_pairs_of_yes_and_no_that_all_rise_have_a_row():
    table = pd.DataFrame({"arm": ["A", "B"] * 9, "who": np.repeat(range(9), 2), "ok": [0, 1] * 9})
    rows = bd.batch(table, metrics="ok", by="arm", control="A", test="paired", id="who")
    assert rows.bf10[0] == pytest.approx(2**9 / 10, 1e-4)
    assert (rows.family[0], rows.verdict[0]) == ("binomial", "better")
