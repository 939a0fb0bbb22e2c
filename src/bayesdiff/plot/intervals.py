"""Rows of estimates with their intervals: forest plots, and the comparison of models."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from bayesdiff.analyses.averaging import Averaged
from bayesdiff.core.errors import InputError
from bayesdiff.core.intervals import Interval
from bayesdiff.models.study import Estimates
from bayesdiff.plot import canvas, labels
from bayesdiff.plot.canvas import BLUE, GREY, RED, SMALL
from bayesdiff.plot.labels import Fitted, Names
from bayesdiff.plot.lettering import inches, wrapped
from bayesdiff.results import wording
from bayesdiff.results.result import Result

_NAME_WIDTH, _LINE_HEIGHT = 1.7, 0.17  # inches
_AXIS_HEIGHT = 0.62
_MOST_STUDIES = 40
_SPARE_WIDTH = 1.0  # what the layout wins back from matplotlib's default margins


class Row(NamedTuple):
    name: str
    centre: float
    low: float
    high: float


def forest(
    results: Fitted | Mapping[str, Fitted],
    quantities: Names = None,
    *,
    ci_prob: float | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Medians and credible intervals, of one result's quantities or of several results.

    Each kind of quantity has a panel of its own, as their units differ. With `ax` they share it.
    A meta-analysis shows its studies by name.

    Args:
        results: A result, or a dict of results by name.
        quantities: One name or several. By default those that the result prints, or for a dict
            an effect that all of them have, such as `mean_diff`; failing that, each one's own.
        ci_prob: The intervals' probability; by default that of the first result.

    Examples:
        >>> figure = bd.plot.forest(bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8]))
    """
    several = isinstance(results, Mapping)
    named = dict(results) if isinstance(results, Mapping) else {"": results}
    for result in named.values() or [results]:
        labels.require_kind(result, "forest", Result, Averaged)
    ci = next(iter(named.values())).ci.but(ci_prob)
    if isinstance(results, Result) and quantities is None:
        if estimates := results.fit.model.study.estimates:
            return studies(results, estimates, ci, ax)
    elif several and quantities is None:
        quantities = _shared_effect(list(named.values()))
    panels = defaultdict(list)
    for name, result in named.items():
        own = result.estimand if several and quantities is None else quantities
        for quantity in labels.chosen(result, own):
            kind, group = labels.parts(result, quantity)
            if several:
                # A location and a mean share an axis, which names both.
                alike = (other for other in named.values() if quantity in other.quantities)
                each = (labels.described(other, quantity) for other in alike)
                kind, group = ", or ".join(dict.fromkeys(each)), str(name)
            panels[kind].append(Row(group or "", *result.interval(quantity, ci)))
    contrasts = {result.contrast for result in named.values()}
    title = f"Median and {ci.name}"
    title += f": {contrasts.pop()}" if len(contrasts) == 1 else ""
    pulls = (wording.pull_on(labels.model_of(result), result) for result in named.values())
    title += "".join(f"; under an informed prior, where {pull}" for pull in {*pulls} - {None})
    return draw_forest(panels, title, ax)


def studies(result: Result, estimates: Estimates, ci: Interval, ax: Axes | None) -> Figure:
    reach = special.ndtri(0.5 + ci.prob / 2)
    rows = [
        Row(name, size, size - reach * error, size + reach * error)
        for size, error, name in zip(*estimates, strict=True)
    ]
    shown = f", for the first {_MOST_STUDIES}" if rows[_MOST_STUDIES:] else ""
    title = f"Each study's {ci.prob:.0%} CI{shown}; below them, the median and {ci.name}"
    pooled = {"delta": "All studies", "delta_new": "A new study"}
    rows[_MOST_STUDIES:] = [
        Row(name, *result.interval(quantity, ci))
        for quantity, name in pooled.items()
        if quantity in result.quantities
    ]
    return draw_forest({labels.described(result, "delta"): rows}, title, ax)


def _shared_effect(results: list[Fitted]) -> str | None:
    effects = (result.estimand for result in results)
    return next((name for name in effects if all(name in r.quantities for r in results)), None)


def draw_forest(panels: Mapping[str, list[Row]], title: str, ax: Axes | None = None) -> Figure:
    """A panel of rows under each axis label."""
    if ax is not None and len(panels) > 1:
        merged = [
            row._replace(name=f"{kind}, {row.name}" if row.name else kind)
            for kind, rows in panels.items()
            for row in rows
        ]
        panels = {"Value": merged}
    names = [[wrapped(row.name, _NAME_WIDTH, SMALL) for row in rows] for rows in panels.values()]
    figures = [
        ["{} [{}, {}]".format(*labels.rounded(*row[1:])) for row in rows]
        for rows in panels.values()
    ]
    figures = [[_stacked(text) for text in column] for column in figures]
    heights = [
        _height(left + right) * len(left) for left, right in zip(names, figures, strict=True)
    ]
    axes: Any = [ax and canvas.panel(ax)]
    if ax is None:
        figure = canvas.new_figure(0.3 + sum(heights) + _AXIS_HEIGHT * len(heights))
        axes = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    taken = _taken(*([text for column in side for text in column] for side in (names, figures)))
    for own, (kind, rows), left, right in zip(axes, panels.items(), names, figures, strict=True):
        _, centres, lows, highs = zip(*rows, strict=True)
        own.hlines(range(len(rows)), lows, highs, color=BLUE, lw=2.5)
        own.plot(centres, range(len(rows)), "o", color=BLUE, mfc="white", mew=1.5)
        if min(lows) - (reach := max(highs) - min(lows)) <= 0 <= max(highs) + reach:
            own.axvline(0, color=GREY, ls="--", lw=1)
        _name_rows(own, left, right)
        figure = canvas.finish(own, title if ax else "", kind, taken=taken)
    if ax is None:
        canvas.headline(axes[0], title)
    return figure


def compare(table: Any, *, ax: Axes | None = None) -> Figure:
    """Each model's expected log predictive density, and how far it is behind the best.

    Args:
        table: The DataFrame that `bayesdiff.compare` returned.

    Examples:
        >>> r = bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8, 2.6], rng=1)
        >>> robust = bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8, 2.6], family="student_t")
        >>> figure = bd.plot.compare(bd.compare({"normal": r, "robust": robust}))
    """
    needed = {"elpd", "se", "elpd_diff", "dse", "weight", "warning"}
    if not needed <= set(getattr(table, "columns", ())) or not len(table):
        raise InputError("plot.compare needs the DataFrame that bayesdiff.compare returns.")
    names = [wrapped(str(name), _NAME_WIDTH, SMALL) for name in table.index]
    remarks = [
        (f"{row.elpd_diff:.2f} ± {row.dse:.2f} behind" if row.elpd_diff else "best")
        + f"\nweight {row.weight:.2f}{', unreliable' if row.warning else ''}"
        for row in table.itertuples()
    ]
    ax = canvas.panel(ax, height=1 + len(table) * _height(names + remarks))
    rows, elpd, behind = np.arange(len(table)), table["elpd"], table["elpd_diff"].to_numpy() > 0
    ax.axvline(elpd.max(), color=GREY, ls="--", lw=1)
    ax.errorbar(elpd, rows - 0.12, xerr=table["se"], fmt="o", color=BLUE, label="elpd ± SE")
    gaps: dict[str, Any] = {"xerr": table["dse"][behind], "label": "Gap to the best ± SE"}
    ax.errorbar(elpd[behind], rows[behind] + 0.18, fmt="^", ms=5, color=RED, **gaps)
    _name_rows(ax, names, remarks)
    criterion = table.attrs.get("criterion", "loo").upper()
    title, xlabel = f"Models compared by {criterion}", "elpd (higher is better)"
    return canvas.finish(ax, title, xlabel, taken=_taken(names, remarks))


def _stacked(figures: str) -> str:
    return figures if inches(figures, SMALL) < _NAME_WIDTH else figures.replace(" [", "\n[")


def _height(texts: list[str]) -> float:
    return _LINE_HEIGHT * (1.8 + max(text.count("\n") for text in texts))


def _taken(*sides: list[str]) -> float:
    return max(sum(inches("\n".join(side), SMALL) for side in sides) - _SPARE_WIDTH, 0)


def _name_rows(ax: Axes, left: list[str], right: list[str]) -> None:
    canvas.name_ticks(ax.yaxis, range(len(left)), left)
    for row, text in enumerate(right):
        ax.text(1.03, row, text, transform=ax.get_yaxis_transform(), va="center", size=SMALL)
    ax.set_ylim(len(left) - 0.5, -0.5)
    ax.spines["left"].set_visible(False)
