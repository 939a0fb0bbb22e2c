"""Every way of reading a result gives the same numbers, and an exact one has no seed in it."""

import json
import math
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import bayesdiff as bd
from bayesdiff.results import wording

RNG = np.random.default_rng(7)
ARM = np.repeat(["new", "old"], 40)
TABLE = pd.DataFrame(
    {
        "arm": ARM,
        "unit": np.tile(np.arange(40), 2),
        "amount": RNG.gamma(5, np.where(ARM == "new", 1.15, 1)),
        "bought": RNG.binomial(1, np.where(ARM == "new", 0.5, 0.35)),
        "orders": RNG.negative_binomial(3, np.where(ARM == "new", 0.55, 0.6)),
        "views": RNG.gamma(20, 1, 80),
    }
).assign(spend=lambda t: t.amount * t.bought, before=lambda t: t.amount + RNG.normal(0, 3, len(t)))
LONG = {"by": "arm", "control": "old"}
TESTS = {
    "two_groups": bd.two_groups,
    "independent": bd.ttest_independent,
    "paired": bd.ttest_paired,
    "averaged": bd.ttest_averaged,
}
EXACT = [
    ("two_groups", "amount", {}),
    ("two_groups", "amount", {"null": (-0.5, 0.5)}),
    ("two_groups", "bought", {"alternative": "greater"}),
    ("two_groups", "amount", {"covariates": "before"}),
    ("two_groups", "amount", {"per": "views"}),
    ("independent", "amount", {"alternative": "less"}),
    ("independent", "amount", {"covariates": "before", "equal_var": True}),
    ("independent", "amount", {"family": "rank"}),
    ("paired", "amount", {"id": "unit", "null": (-0.2, 0.2)}),
    ("paired", "amount", {"id": "unit", "family": "rank"}),
]
SAMPLED = [
    ("two_groups", "amount", {"family": "student_t"}),
    ("two_groups", "amount", {"family": "normal", "null": (-0.5, 0.5)}),
    ("two_groups", "amount", {"family": "gamma"}),
    ("two_groups", "amount", {"family": "gamma_shape_rate"}),
    ("two_groups", "spend", {"family": "hurdle_gamma"}),
    ("two_groups", "orders", {"family": "negative_binomial"}),
    ("independent", "amount", {"family": "student_t"}),
    ("paired", "amount", {"id": "unit", "family": "student_t"}),
    ("averaged", "amount", {}),
]


def shows(text, value, within):
    """Whether the text has the value, or it as a percentage, to the digits that it prints."""
    for match in re.finditer(r"-?\d+\.(\d+)", text.replace("−", "-")):
        half = 0.5001 * 10 ** -len(match[1])
        for factor in (1, 100):
            if half < factor * within and abs(float(match[0]) - factor * value) <= half:
                return True
    return False


def assert_readers_agree(result):
    """Returns the estimand's row of the summary, and the chance that it is above 0."""
    is_average = hasattr(result, "given_effect")
    posterior = result.given_effect if is_average else result
    name, content = posterior.estimand, json.loads(json.dumps(result.to_dict()))
    row, above = posterior.summary().loc[name], posterior.probability(above=0)
    assert content["summary_given_effect" if is_average else "summary"][name] == row.to_dict()
    assert content["conclusion"] == result.headline()
    for text in (result.headline(), result.apa()):
        for key in ("mean", "hdi_low", "hdi_high"):
            assert shows(text, row[key], row["sd"]), (key, text)
    inside = posterior.probability(rope=(row["hdi_low"], row["hdi_high"]))
    assert inside == pytest.approx(0.95, abs=0.005)  # resampled draws repeat
    if "0 with probability" in result.headline():
        assert wording.percent(max(above, 1 - above)) in result.headline()
    if (within := getattr(result, "prob_within_margin", None)) is not None:
        assert content["prob_within_margin"] == within
        assert wording.percent(within) in result.headline()
        assert wording.percent(within) in result.apa()
    if name == "mean_diff" and not is_average:
        decision = result.decide()
        assert decision.prob_x_beats_y == pytest.approx(above, abs=1e-9)
        gain = decision.expected_loss_y - decision.expected_loss_x
        assert gain == pytest.approx(row["mean"], abs=1e-3 * row["sd"])
    return row, above


@pytest.mark.parametrize(("test", "metric", "options"), EXACT + SAMPLED)
def test_every_reader_agrees(test, metric, options):
    (batch,) = bd.batch(TABLE, metrics=metric, test=test, rng=1, **LONG, **options).itertuples()
    how = {"rng": batch.seed, "sampler": "importance"}
    result = TESTS[test](metric, data=TABLE, **how, **LONG, **options)
    row, above = assert_readers_agree(result)
    ours = batch.estimate, batch.hdi_low, batch.hdi_high, batch.prob_positive
    assert ours == pytest.approx((row["mean"], row["hdi_low"], row["hdi_high"], above), rel=1e-9)
    factor = result.bayes_factor
    assert batch.log_bf10 == pytest.approx(factor.log_bf10 if factor else math.nan, nan_ok=True)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.mark.parametrize(
    "call",
    [
        *(
            lambda seed, case=case: TESTS[case[0]](case[1], data=TABLE, rng=seed, **LONG, **case[2])
            for case in EXACT
        ),
        lambda seed: bd.proportions((640, 584), (12000, 12000), rng=seed),
        lambda seed: bd.ttest_paired("bought", data=TABLE, id="unit", rng=seed, **LONG),
        lambda seed: bd.meta([1.2, 2.4, 0.3], [40, 60, 30], rng=seed),
        lambda seed: bd.ttest_from_stats((3, 2), (2, 1), (12, 30), rng=seed),
    ],
)
def test_an_exact_answer_is_the_same_for_every_seed(call):
    first, second = call(1), call(2)
    assert_readers_agree(first)
    assert (first.headline(), first.apa()) == (second.headline(), second.apa())
    assert first.summary().iloc[:, :7].equals(second.summary().iloc[:, :7])
    assert first.bayes_factor == second.bayes_factor
    effect = first.fit.model.effect
    assert first.given_h1.interval(effect) == second.given_h1.interval(effect)


def test_an_exact_test_has_a_posterior_where_no_draw_fell():
    result = bd.proportions((27, 52), (295, 307), alternative="greater", null=(-0.1, 0.1), rng=1)
    _, low, high = result.given_h1.interval("mean_diff")
    # The likelihood falls by a factor of e within about SD² / distance, which is 0.004.
    assert 0.1 <= round(low, 12) < high < 0.1 + 4 * 0.004


def test_a_programming_error_is_no_problem_of_a_row(monkeypatch):
    monkeypatch.setattr(wording, "number", None)
    options = {"metrics": "amount", "test": "independent", "prior": bd.Normal(1, 0.1), **LONG}
    with ThreadPoolExecutor(1) as pool:
        for executor in (None, pool):
            with pytest.raises(TypeError):
                bd.batch(TABLE, executor=executor, **options)


@pytest.mark.parametrize("size", [1e-30, 1e-120])
def test_groups_in_unlike_units_fail_only_their_own_row(size):
    table = TABLE.assign(odd=np.where(ARM == "new", 1, TABLE.amount * size))
    fine, odd = bd.batch(table, metrics=["amount", "odd"], **LONG).problems
    assert not fine
    assert "rounding" in odd or "same units" in odd
