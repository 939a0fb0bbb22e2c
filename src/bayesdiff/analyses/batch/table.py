"""The rows of a batch as a table, with what only all of them together can say."""

from collections import defaultdict
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayesdiff.analyses.batch import learning, overlap
from bayesdiff.analyses.batch.comparing import Comparer
from bayesdiff.analyses.batch.layout import Comparison, Layout
from bayesdiff.analyses.batch.reading import Row
from bayesdiff.core.arrays import Array
from bayesdiff.numerics.best_arm import chances_of_highest

_SIZES = ["n_x", "n_y", "omitted"]
_IF_ASKED = ["at_least", "prob_at_least", "prob_within_margin"]
_NUMBERS = [
    *("mean_x", "mean_y", "lift", "lift_low", "lift_high"),
    *("estimate", "sd", "low", "high", "shrunken_estimate"),
    *("prob_positive", "prob_win", "adjusted_prob_win", "expected_loss"),
    *("prob_best", "prob_best_control", *_IF_ASKED),
    *("bf10", "log_bf10", "error", "probability", "adjusted_probability"),
]
_SETTINGS = ["better", "is_rate", "covariates", "family", "sampler", "seed"]
COLUMNS = ["verdict", *_SIZES, *_NUMBERS, *_SETTINGS, "notes", "problems"]


def tidy(
    layout: Layout, comparisons: list[Comparison], rows: list[Row], by_metric: dict[Any, Comparer]
) -> pd.DataFrame:
    comparers = [by_metric[each.metric] for each in comparisons]
    found: dict[str, Any] = {
        name: np.array([row.get(name, np.nan) for row in rows], float)
        for name in (*_SIZES, *_NUMBERS, *learning.FIGURES, "seed")
    }
    higher = np.array([each.reader.sign > 0 for each in comparers])
    above = found["prob_positive"] = found["prob_positive"].clip(0, 1)
    found["prob_win"] = np.where(higher, above, 1 - above)
    best = _best(comparisons, rows, found["prob_win"], higher)
    found["prob_best"], found["prob_best_control"] = best.T
    with np.errstate(over="ignore"):
        found["bf10"] = np.exp(found["log_bf10"])
    found["probability"] = special.expit(found["log_bf10"])

    is_sound = np.array([not row["problems"] for row in rows])
    worth = _worth(layout, comparisons, found, is_sound)
    found |= learning.learnt(found, comparers, worth, is_sound)
    found |= {name: pd.array(found[name], "Int64") for name in (*_SIZES, "seed")}
    found |= {name: [row.get(name) for row in rows] for name in ("family", "sampler")}
    found |= {
        name: [row.get(name, "") for row in rows] for name in ("covariates", "notes", "problems")
    }
    found["is_rate"] = [row.get("is_rate", False) for row in rows]
    found["better"] = np.where(higher, "higher", "lower")

    keys = zip(*((c.metric, *c.segment, c.arm, c.control) for c in comparisons), strict=True)
    table = dict(zip(("metric", *layout.segment_names, "arm", "control"), keys, strict=True))
    names = dict(zip(("low", "high"), comparers[0].reader.ci.columns, strict=True))
    unused = {name for name in _IF_ASKED if np.isnan(found[name]).all()}
    unused |= set() if any(found["covariates"]) else {"covariates"}
    table |= {names.get(name, name): found[name] for name in COLUMNS if name not in unused}
    frame = pd.DataFrame(table)
    frame.attrs["share_of_effects"] = learning.share_of_effects(
        found["adjusted_probability"], worth
    )
    return frame


def _worth(
    layout: Layout, comparisons: list[Comparison], found: dict[str, Array], is_sound: Any
) -> Array:
    """A row with a problem may be an artefact, so the others learn nothing from it."""
    worth = np.zeros(len(comparisons))
    if sound := [*compress(comparisons, is_sound)]:
        by_arms = overlap.of_arms(sound, found["n_x"][is_sound], found["n_y"][is_sound])
        by_metric = layout.overlaps([*dict.fromkeys(each.metric for each in sound)])
        worth[is_sound] = 1 / (by_arms * [by_metric[each.metric] for each in sound])
    return worth


def _best(comparisons: list[Comparison], rows: list[Row], wins: Array, higher: Any) -> Array:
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
