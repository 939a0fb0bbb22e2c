"""The rows of a batch as a table, with what only all of them together can say."""

from collections import defaultdict
from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayesdiff.analyses.batch import overlap
from bayesdiff.analyses.batch.comparing import Row
from bayesdiff.analyses.batch.layout import Comparison, Layout
from bayesdiff.core.arrays import Array
from bayesdiff.core.intervals import Interval
from bayesdiff.numerics import shrinkage
from bayesdiff.numerics.best_arm import chances_of_highest
from bayesdiff.numerics.multiplicity import adjusted_probabilities

_SIZES, _WORDS = ["n_x", "n_y", "omitted"], ["family", "sampler", "seed", "notes", "problems"]
_NUMBERS = [
    *("mean_x", "mean_y", "lift", "lift_low", "lift_high"),
    *("estimate", "sd", "low", "high", "shrunken_estimate"),
    *("prob_positive", "prob_win", "expected_loss", "prob_best", "prob_best_control"),
    "prob_within_margin",
    *("bf10", "log_bf10", "error", "probability", "adjusted_probability"),
]
COLUMNS = [*_SIZES, *_NUMBERS, *_WORDS]
_SIDES = {"two-sided": 0, "greater": 1, "less": -1}


def tidy(
    layout: Layout,
    comparisons: list[Comparison],
    rows: list[Row],
    ci: Interval,
    is_higher_better: Callable[[Any], bool],
    learnt_for: str | None,
) -> pd.DataFrame:
    """`learnt_for` is the alternative, if H1 has its default prior, whose sizes may be learnt."""
    found = pd.DataFrame(rows, columns=[*COLUMNS, "gain", "loss"])
    found = found.astype(dict.fromkeys([*_NUMBERS, "gain", "loss"], float))
    found["notes"] = found["notes"].fillna("")
    found = found.astype(dict.fromkeys([*_SIZES, "seed"], "Int64"))
    higher = np.array([is_higher_better(each.metric) for each in comparisons])
    found["prob_positive"] = found["prob_positive"].clip(0, 1)
    found["prob_win"] = found["prob_positive"].where(higher, 1 - found["prob_positive"])
    found["expected_loss"] = found.pop("loss").where(higher, found.pop("gain"))
    found[["prob_best", "prob_best_control"]] = _best(comparisons, rows, found["prob_win"], higher)
    with np.errstate(over="ignore"):
        found["bf10"] = np.exp(found["log_bf10"])
    found["probability"] = special.expit(found["log_bf10"])
    share = 0.5
    if (known := found["log_bf10"].notna()).any():
        tested = [row for row in rows if "log_bf10" in row]
        worth = _worth(layout, [*compress(comparisons, known)], found[known])
        adjusted, kept, share = _adjusted(tested, worth, learnt_for)
        found.loc[known, "adjusted_probability"] = adjusted
        found.loc[known, "shrunken_estimate"] = kept * found.loc[known, "estimate"]
    names = [(each.metric, *each.segment, each.arm, each.control) for each in comparisons]
    table = pd.DataFrame(names, columns=["metric", *layout.segment_names, "arm", "control"])
    table = table.join(found.rename(columns=dict(zip(("low", "high"), ci.columns, strict=True))))
    if found["prob_within_margin"].isna().all():
        table = table.drop(columns="prob_within_margin")
    table.attrs = {"share_of_effects": share}
    return table


def _worth(layout: Layout, comparisons: list[Comparison], found: pd.DataFrame) -> Array:
    by_arms = overlap.of_arms(comparisons, *found[["n_x", "n_y"]].to_numpy(float).T)
    by_metric = layout.overlaps()
    return 1 / (by_arms * [by_metric[each.metric] for each in comparisons])


def _adjusted(
    tested: list[Row], worth: Array, learnt_for: str | None
) -> tuple[Array, Array, float]:
    """The probabilities, the shares of the estimates that they keep, and the share of effects."""
    log_bf10, z, errors, priors = (
        np.array([row[name] for row in tested])
        for name in ("log_bf10", "z", "scaled_error", "sizes")
    )
    rows = shrinkage.Rows(z, errors, priors, worth)
    if learnt_for is None:
        adjusted, share = adjusted_probabilities(log_bf10, worth)
        return adjusted, shrinkage.learn(rows)[1], share
    side = _SIDES[learnt_for]
    adjusted, kept = shrinkage.learn(rows.matched(log_bf10, side), side, log_bf10)
    # Estimates are never cut to a side.
    kept = shrinkage.learn(rows)[1] if side else kept
    return adjusted, kept, float((worth @ adjusted + 1) / (worth.sum() + 2))


def _best(comparisons: list[Comparison], rows: list[Row], wins: pd.Series, higher: Any) -> Array:
    """For the arm and the control of each row. Of two arms, the best is the winner."""
    chances = np.column_stack([wins, 1 - wins])
    groups = defaultdict(list)
    for index, each in enumerate(comparisons):
        groups[each.metric, each.cells[0]].append(index)
    for group in (group for group in groups.values() if len(group) > 1):
        control = comparisons[group[0]].cells[2]
        against = {
            comparisons[i].cells[1]: rows[i] for i in group if comparisons[i].cells[2] == control
        }
        if not all("arms" in row for row in against.values()):
            chances[group] = np.nan
            continue
        arms = [row["arms"][0] for row in against.values()]
        quantiles = np.array([*arms, np.mean([row["arms"][1] for row in against.values()], axis=0)])
        best = chances_of_highest(quantiles if higher[group[0]] else -quantiles[:, ::-1])
        by_arm = dict(zip([*against, control], best, strict=True))
        chances[group] = [[by_arm[arm] for arm in comparisons[i].cells[1:]] for i in group]
    return chances
