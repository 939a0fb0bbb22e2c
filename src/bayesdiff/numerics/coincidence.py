"""Which rows of a table are a total, centre or spread of the rows beside them, beyond luck.

A cell that equals such a statistic is evidence as far as an ordinary cell would hardly do so. A row
is a summary where the evidence of its cells, its neighbours and its look adds up to long odds.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesdiff.core.arrays import Array, Indices

LONG_ODDS = np.log(2500)  # ordinary tables reach these about once in 10,000
MOST_SUMMARIES = 6  # in one stretch: Total, Mean, SD and so on
# How usual each is: total; mean and median; SD by n − 1 and by n, standard error and variance.
_USAGE = np.log([1, 1, 0.2, 0.3, 0.05, 0.1, 0.05])[:, None]
_KINDS = [0, 1, 3]  # where the total, the centres and the spreads start in that list
_WORTHLESS_CHANCE = 0.1  # a rating of 3 beside a mean of 3, however many columns have one
_MISMATCH, _STRAY = np.log(0.1), np.log(1 / 12)


class _Cells(NamedTuple):
    """By (row, column): a value, how far a match may be, and the log odds of one."""

    values: Array
    tolerance: Array
    credit: Array


@np.errstate(all="ignore")
def summaries(columns: list[Array], tried: Indices, looks: Array) -> Indices:
    """Those of the rows `tried` that are summaries. The rows between count only by their sums.

    `looks` holds, by (kind, row), the prior log odds of being a total, a centre or a spread.
    """
    length = len(columns[0])
    sizes = np.diff(tried, append=length)
    values = np.where(sizes == 1, [column[tried] for column in columns], np.nan).T
    centre, cells = _judged(values)
    sums = np.stack([_sums(c - at, tried) for c, at in zip(columns, centre, strict=True)], axis=-1)
    found = []
    for way in (slice(None), slice(None, None, -1)):
        statistics = _statistics(values[way], sums[:, way], centre)
        odds = _odds(statistics, _Cells(*(part[way] for part in cells)), looks[:, way])
        # Summaries stand together, and more often at a table's end than at any one place in it.
        best = odds.max(axis=0)
        unexplained = np.cumsum(sizes[way][::-1])[::-1] - np.count_nonzero(best, axis=0)
        place = -np.log(np.minimum(1 + 3 * unexplained**2, 30 * length))
        convincing = best.sum(axis=0) + place > LONG_ODDS
        lags, _, cuts = np.nonzero((odds == best) & (odds > 1) & convincing)
        found.append(tried[way][cuts + lags])
    return np.concatenate(found)


def _sums(values: Array, starts: Indices) -> Array:
    """The count, sum and sum of squares of each stretch of rows."""
    known = np.isfinite(values)
    values[~known] = 0
    return np.array([np.add.reduceat(v, starts, dtype=float) for v in (known, values, values**2)])


def _judged(values: Array) -> tuple[Array, _Cells]:
    """Each column's median, and each cell's chance of having just its value by luck."""
    ordered, known = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    low, centre, high = np.take_along_axis(ordered, np.outer([1, 2, 3], known - 1) // 4, axis=0)
    powers = 10.0 ** np.arange(4, -13, -1)[:, None, None]
    fits = np.abs(values - np.round(values / powers) * powers) <= 1e-14 * np.abs(values)
    digit = np.where(np.abs(values) > 0, np.where(fits, powers, powers[-1]).max(axis=0), np.inf)
    usual = np.take_along_axis(np.sort(digit, axis=0), np.isfinite(digit).sum(0)[None] // 3, 0)[0]
    step = np.maximum(np.minimum(digit, usual), 1e-9 * np.abs(values))

    # One step's width of a heavy-tailed density, and less for more digits than are usual.
    scale, distance = 2.5 * (high - low) + usual, np.abs(values - centre)
    chance = step / np.minimum(scale + distance**2 / scale, 30 * (scale + distance))
    chance *= np.where(digit < usual, (digit < usual).sum(axis=0) / (2 * known), 1)
    # The furthest value is judged by its lead over the next, as under a Pareto tail.
    second = np.sort(np.nan_to_num(distance), axis=0)[-2] + usual
    towering = np.where(distance > 2 * second, step * second / distance**2 / known, 1)
    # A summary may be rounded further than the data, which gives luck more ways to match.
    rounding = np.maximum(step, np.minimum(digit, 1))
    chance = np.fmin(chance, towering) * np.sqrt(rounding / step)
    # A mean or median may well equal one observation, but a commoner value is ordinary.
    equals = (values[:, None] == values).sum(axis=1)
    chance = np.maximum(chance, (equals > 2) * equals / known)
    tolerance = np.where(values == 0, -1, np.minimum(0.501 * rounding, 0.02 * np.abs(values)))
    return centre, _Cells(values, tolerance, -np.log(chance) * (chance < _WORTHLESS_CHANCE))


def _statistics(values: Array, sums: Array, centre: Array) -> Array:
    """By (statistic, cut, column), those of the rows before each cut."""
    n, total, squares = np.cumsum(sums, axis=1) - sums
    mean = np.where(n > 1, centre + total / n, np.nan)
    variance = np.where(n > 3, (squares - total**2 / n) / (n - 1), np.nan)
    median = pd.DataFrame(values).expanding(3).median().shift().to_numpy()
    # One value among zeros is its own total, and will recur.
    is_lone = np.isclose(np.abs(n * mean), np.roll(np.fmax.accumulate(np.abs(values)), 1, axis=0))
    spreads = np.sqrt([variance, variance * (1 - 1 / n), variance / n])
    return np.array([np.where(is_lone, np.nan, n * mean), mean, median, *spreads, variance])


def _odds(statistics: Array, cells: _Cells, looks: Array) -> Array:
    """By (lag, kind, cut), the log odds that row cut + lag summarises the rows before the cut."""
    length = len(cells.values)
    odds = np.zeros((MOST_SUMMARIES, len(_KINDS), length))
    for lag in range(min(MOST_SUMMARIES, length)):
        values, tolerance, credit = (part[lag:] for part in cells)
        cuts = slice(length - lag)
        matches = np.abs(values - statistics[:, cuts]) <= tolerance
        own = np.where(matches, credit, _MISMATCH * ~np.isnan(values)).sum(axis=-1) + _USAGE
        own = np.maximum.reduceat(np.where(matches.any(axis=-1), own, -np.inf), _KINDS)
        # Any of several rows could match, unless it follows one that does.
        is_stray = lag and ~odds[lag - 1, :, cuts].any(axis=0)
        odds[lag, :, cuts] = (own + looks[:, lag:] + _STRAY * is_stray).clip(0)
    return odds
