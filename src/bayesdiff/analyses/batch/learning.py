"""What each row learns from the rest of its batch, and the verdict that follows."""

from collections import defaultdict
from typing import Any

import numpy as np

from bayesdiff.analyses.batch.comparing import Comparer
from bayesdiff.core.arrays import Array, Indices
from bayesdiff.numerics import shrinkage
from bayesdiff.numerics.multiplicity import adjusted_probabilities

SURE = 0.95
VERDICTS = UNTRUSTED, BETTER, WITHIN, WORSE, UNCLEAR = (
    "untrusted",
    "better",
    "within margin",
    "worse",
    "unclear",
)
FIGURES = ("spread", "unit", "scale", "plain_log_bf10", "h1_estimate", "h1_positive")
"""Those of a row that are only for learning."""
Columns = dict[str, Array]


def learnt(rows: Columns, comparers: list[Comparer], worth: Array, is_sound: Any) -> dict[str, Any]:
    """The new columns. Gains and harms are those of the uncut prior, against an effect of 0."""
    signs = np.array([each.reader.sign for each in comparers])
    is_stated = np.array([each.states_prior for each in comparers])
    adjusted, shrunken, gain, harm = np.full((4, len(signs)), np.nan)

    if len(own := np.flatnonzero(~is_stated & (rows["unit"] > 0))):
        spread, log_bf10 = rows["spread"][own], rows["plain_log_bf10"][own]
        z, errors = (signs * rows["estimate"])[own] / spread, spread / rows["unit"][own]
        found = shrinkage.learn(shrinkage.Rows(z, errors, rows["scale"][own], log_bf10, worth[own]))
        (gain[own], harm[own]), shrunken[own] = found.chances, signs[own] * found.means * spread
        sides = np.array([_side(comparers[index]) for index in own])
        one_sided = [found.one_sided(side, rows["log_bf10"][own]) for side in (0, 1)]
        adjusted[own] = np.select([sides > 0, sides < 0], one_sided, found.chances.sum(axis=0))

    if len(own := np.flatnonzero(is_stated & ~np.isnan(rows["plain_log_bf10"]))):
        chance = adjusted_probabilities(rows["plain_log_bf10"][own], worth[own])[0]
        above = rows["h1_positive"][own]
        gain[own] = chance * np.where(signs[own] > 0, above, 1 - above)
        harm[own], shrunken[own] = chance - gain[own], chance * rows["h1_estimate"][own]

    is_tested = ~np.isnan(rows["log_bf10"])
    for own in _own_hypotheses(comparers, is_tested):
        adjusted[own] = adjusted_probabilities(rows["log_bf10"][own], worth[own])[0]
    reasons = [~is_sound, gain >= SURE, rows["prob_at_least"] >= SURE, harm >= SURE]
    return {
        "verdict": np.select(reasons, VERDICTS[:-1], UNCLEAR),
        "adjusted_probability": np.where(is_tested, adjusted.clip(0, 1), np.nan),
        "adjusted_prob_win": gain.clip(0, 1),
        "shrunken_estimate": shrunken,
    }


def share_of_effects(adjusted: Array, worth: Array) -> float:
    """Its posterior mean, under a uniform prior."""
    known = ~np.isnan(adjusted)
    return float((worth[known] @ adjusted[known] + 1) / (worth[known].sum() + 2))


def _side(comparer: Comparer) -> int:
    """1 if H1 is a gain, -1 if it is a harm, and 0 if it is either."""
    return comparer.reader.sign * {"greater": 1, "less": -1}.get(comparer.given["alternative"], 0)


def _own_hypotheses(comparers: list[Comparer], is_tested: Any) -> list[Indices]:
    """Rows whose H1 the caller shaped, in groups that ask one kind of question."""
    groups = defaultdict(list)
    for index in np.flatnonzero(is_tested):
        if (each := comparers[index]).states_prior or each.has_interval:
            groups[each.has_interval, _side(each)].append(index)
    return [*map(np.array, groups.values())]
