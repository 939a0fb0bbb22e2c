"""The tables of a batch's report."""

import math
from collections import defaultdict
from statistics import median
from typing import Any

import pandas as pd

from bayesdiff.analyses.batch.learning import UNTRUSTED
from bayesdiff.core.evidence import format_from_log
from bayesdiff.reporting.document import Bar, Line, Metric, Table
from bayesdiff.results import wording

Row = dict[str, Any]
"""One of the batch's, with a `name`: its metric, each of its segments, and its contrast."""
_WIDEST = 3  # times the usual bar; one that is longer is cut, so that it does not squash the rest
_CHANCES = {
    "adjusted_prob_win": "Chance of a gain",
    "prob_at_least": "Clears the margin",
    "prob_within_margin": "Within the null's margin",
}


def _has_lift(row: Row) -> bool:
    return math.isfinite(row["lift"]) and bool(row["mean_y"])


def _amount(row: Row, value: float, finer: float = 1, unit: str = "") -> str:
    """In the metric's units, or for a rate in hundredths, to the digits that its error allows."""
    if math.isnan(value):
        return "–"
    factor, unit = (100, unit) if row["is_rate"] is True else (1, "")
    return wording.number(factor * value, factor * (row["high"] - row["low"]) / finer) + unit


def _lift(row: Row, value: float) -> str:
    """To a tenth of a percent, or finer if its interval is narrower than that would show."""
    width = max(row["lift_high"] - row["lift_low"], 1e-9)
    return f"{value:+z.{max(1, -1 - math.floor(math.log10(width)))}%}"


def change(row: Row, as_lift: bool = True) -> str:
    """With its interval."""
    if math.isnan(row["estimate"]):
        return "–"
    if as_lift and _has_lift(row):
        centre, low, high = (_lift(row, row[name]) for name in ("lift", "lift_low", "lift_high"))
    else:
        centre = _amount(row, row["estimate"], unit=" points")
        low, high = (_amount(row, row[name]) for name in ("low", "high"))
    return f"{centre} ({low} to {high})"


def _chance(value: float) -> str:
    return "–" if math.isnan(value) else wording.percent(value)


def by_metric(rows: list[Row], interval: str) -> list[Metric]:
    groups = defaultdict(list)
    for row in rows:
        groups[str(row["metric"])].append(row)
    return [_of_metric(name, own, interval) for name, own in groups.items()]


def _of_metric(name: str, rows: list[Row], interval: str) -> Metric:
    made = [row for row in rows if not math.isnan(row["estimate"])]
    as_lift = all(map(_has_lift, made))
    keys = ("lift_low", "lift", "lift_high") if as_lift else ("low", "estimate", "high")
    reaches = [max(abs(row[keys[0]]), abs(row[keys[2]])) for row in made] or [1]
    furthest = max((1.2 * abs(row[keys[1]]) for row in made), default=0)
    limit = 1.05 * min(max(reaches), max(_WIDEST * median(reaches), furthest))
    chances = [key for key in _CHANCES if any(pd.notna(row.get(key)) for row in rows)]

    def bar(row: Row) -> Bar | None:
        if math.isnan(row["estimate"]):
            return None
        margin = _margin(row) / (abs(row["mean_y"]) if as_lift else 1)
        return Bar(*(50 + 50 * at / limit for at in (*(row[key] for key in keys), margin)))

    lines = [
        Line(
            ", ".join(row["name"][1:]),
            row["verdict"],
            bar(row),
            [
                *(_amount(row, row[key], unit="%") for key in ("mean_y", "mean_x")),
                change(row, as_lift),
                *(_chance(row[key]) for key in chances),
            ],
        )
        for row in rows
    ]
    header = ["Control", "Arm", f"{'Lift' if as_lift else 'Difference'} ({interval})"]
    return Metric(name, _about(rows, made), [*header, *map(_CHANCES.__getitem__, chances)], lines)


def _margin(row: Row) -> float:
    """The difference that `at_least` asks the arm to beat; NaN if there is none."""
    return row.get("at_least", math.nan) * (-1 if row["better"] == "lower" else 1)


def _about(rows: list[Row], made: list[Row]) -> str:
    facts = [f"{rows[0]['better'].capitalize()} is better."]
    guarded = [row for row in made if not math.isnan(_margin(row))]
    if len({*map(_margin, guarded)}) == 1:
        factor, unit = (100, " points") if guarded[0]["is_rate"] is True else (1, "")
        facts.append(f"The margin is a change of {factor * _margin(guarded[0]):+.3g}{unit}.")
    elif shares := sorted(_margin(row) / abs(row["mean_y"]) for row in guarded if row["mean_y"]):
        ends = dict.fromkeys(f"{100 * share:+.2g}%" for share in (shares[0], shares[-1]))
        facts.append(f"The margin is a change of {' to '.join(ends)}.")
    names = {text for row in rows if isinstance(text := row.get("covariates"), str) and text}
    facts += [f"Adjusted for {max(sorted(names), key=len)}."] if names else []
    if most := max((row["omitted"] for row in made), default=0):
        facts.append(
            f"Left out for a missing value or arm: {'up to ' * (len(made) > 1)}{most:,.0f} "
            f"row{'s' * (most > 1)} a comparison."
        )
    return " ".join(facts)


def details(rows: list[Row], interval: str) -> Table:
    header = ["Comparison", "n, arm / control", f"difference ({interval})", "shrunken"]
    header += ["BF10", "wins", "best arm", "expected loss"]
    lines = [
        [
            ", ".join(row["name"]) + f" ({UNTRUSTED})" * (row["verdict"] == UNTRUSTED),
            *(["–"] * (len(header) - 1) if math.isnan(row["estimate"]) else _cells(row)),
        ]
        for row in rows
    ]
    return Table([header, *lines])


def _cells(row: Row) -> list[str]:
    return [
        f"{row['n_x']:,.0f} / {row['n_y']:,.0f}",
        change(row, as_lift=False),
        _amount(row, row["shrunken_estimate"]),
        "–" if math.isnan(row["log_bf10"]) else format_from_log(row["log_bf10"], 3),
        _chance(row["prob_win"]),
        _chance(row["prob_best"]),
        _amount(row, row["expected_loss"], finer=10),
    ]
