"""The raw data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from bayesdiff.analyses.averaging import Averaged
from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError
from bayesdiff.core.samples import Sample
from bayesdiff.models.study import Study
from bayesdiff.plot import canvas, intervals, relations, shapes
from bayesdiff.plot.canvas import BLUE, GREY, INK, ORANGE, SMALL
from bayesdiff.plot.labels import Fitted, model_of, require_kind
from bayesdiff.plot.lettering import wrapped
from bayesdiff.plot.relations import MOST_POINTS
from bayesdiff.results.result import Result

_BOX_OFFSET, _BARS_OFFSET, _BARS_LENGTH = 0.2, 0.3, 0.5


def data(result: Fitted, *, ax: Axes | None = None) -> Figure:
    """Each group's values, with pairs joined, beside a box of its quartiles and its mean.

    Above 200 values a group is drawn as a histogram, and only 200 pairs are joined. Values more
    than 10 IQRs outside the quartiles are counted in the legend and left off the scale. An
    outcome with a numeric covariate, or with `per`, is drawn against it, above 200 values as the
    means of bins; `meta` draws its studies.

    Raises:
        InputError: If the fit has only summary statistics.

    Examples:
        >>> figure = bd.plot.data(bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8]))
    """
    require_kind(result, "data", Result, Averaged)
    model = model_of(result)
    study = model.study
    if isinstance(result, Result) and study.estimates:
        return intervals.studies(result, study.estimates, result.ci, ax)
    if not study.has_observations:
        raise InputError(
            "plot.data needs the observations, and this fit has only their summary, or a program."
        )
    if study.source.per:
        return relations.ratios(study, canvas.panel(ax))
    if model.is_rate:
        return _rates(result, canvas.panel(ax))
    if study.adjustment and (figure := relations.against_covariate(study, study.adjustment, ax)):
        return figure
    has_mass_at_zero = bool(model.program and model.program.measure.mass_at_zero)
    return _values(study, has_mass_at_zero, canvas.panel(ax))


def _values(study: Study, has_mass_at_zero: bool, ax: Axes) -> Figure:
    groups = study.groups[::-1]  # the control first, as "before" is
    span = shapes.hull(*(shapes.bulk(group.distinct.values) for group in groups))
    large = max(group.n for group in groups) > MOST_POINTS
    common = shapes.spike(groups, has_mass_at_zero) if large else None
    edges = shapes.bin_edges(groups, span, 40) if large else np.array(span)
    rng = np.random.default_rng(0)
    view = shapes.hull(
        span, [study.reference] if len(groups) == 1 else span, pad=0.12 if large else 0.06
    )
    places, spots, names = [0.0, 0.0 if large and not study.pairs else 1.0][: len(groups)], [], []
    for group, place in zip(groups, places, strict=True):
        colour, side = (BLUE, 1) if group is groups[-1] else (ORANGE, -1)
        _box(ax, group, place + side * _BOX_OFFSET, colour, named=side == 1)
        names.append(f"{group.label}\nn = {group.n:,}")
        if large:
            counts, tied = shapes.binned(group, edges, common)
            _bars(ax, counts, edges, place + side * _BARS_OFFSET, side, colour)
            names[-1] += f"\n{tied / group.n:.1%} are {common:g}" if common is not None else ""
        if study.pairs or not large:
            values = group.spaced(min(group.n, MOST_POINTS)).values  # the same rows of a pair
            spots.append([place + rng.uniform(-0.08, 0.08, len(values)), values.clip(*view)])
            _points(ax, spots[-1][0], values, view, colour, size=6 if large else 18)
    if study.pairs:
        lines: Any = np.transpose(spots, (2, 0, 1))
        ax.add_collection(LineCollection(lines, colors=GREY, lw=0.6, alpha=0.2 if large else 0.5))
    if len(groups) == 1:
        ax.axhline(study.reference, color=GREY, ls="--", label=f"Tested: {study.reference:g}")
    if large and study.pairs:
        canvas.note(ax, f"{MOST_POINTS} of the pairs are joined")
    if common is not None:
        canvas.note(ax, f"Histograms leave out values of {common:g}")
    if strays := shapes.off_scale(groups, view):
        canvas.note(ax, strays)
    outward = _BARS_OFFSET + _BARS_LENGTH / 3 if large and not study.pairs else _BOX_OFFSET / 2
    margin = _BARS_OFFSET + _BARS_LENGTH + 0.05 if large else 0.6
    names = [wrapped(name, 0.42 * canvas.size_of(ax)[0], SMALL) for name in names]
    canvas.name_ticks(ax.xaxis, [-outward, places[-1] + outward][-len(groups) :], names)
    canvas.make_room(ax, 1.3 * SMALL * max(name.count("\n") for name in names))
    ax.set(xlim=(-margin, places[-1] + margin), ylim=view)
    title = "Paired data" if study.pairs else "Data"
    return canvas.finish(ax, title, ylabel=study.value_name or "Value")


def _rates(result: Fitted, ax: Axes) -> Figure:
    """Zeros and ones have no shape, so each group is its rate, with the posterior's interval."""
    model, table = model_of(result), result.table(["mu_x", "mu_y"])
    x, y = model.study.groups
    ax.barh([1, 0], [x.mean, y.mean], 0.5, color=[(BLUE, 0.5), (ORANGE, 0.5)])
    for name, place in (("mu_x", 1), ("mu_y", 0)):
        if name in table:
            label = result.ci.name if place else None
            ax.plot(result.ci.ends(table[name]), [place] * 2, "|-", color=INK, label=label)
    names = [f"{s.label}\n{s.mean * s.n:,.0f} of {s.n:,}" for s in (y, x)]
    canvas.name_ticks(ax.yaxis, [0, 1], [wrapped(name, 1.7, SMALL) for name in names])
    outcome = model.study.value_name
    return canvas.finish(ax, "Data", f"Rate of {outcome}" if outcome else "Rate", percent=True)


def _points(ax: Axes, x: Array, values: Array, view: shapes.Span, colour: str, size: int) -> None:
    shown = values.clip(*view)
    for marker, rows in (("o", values == shown), ("^", values > shown), ("v", values < shown)):
        if rows.any():
            style: dict[str, Any] = {"color": colour, "alpha": 0.8, "lw": 0, "clip_on": False}
            area = size if marker == "o" else 60
            ax.scatter(x[rows], shown[rows], area, marker=marker, zorder=3, **style)


def _bars(ax: Axes, counts: Array, edges: Array, base: float, side: int, colour: str) -> None:
    lengths = side * _BARS_LENGTH * counts / max(counts.max(), 1)
    thickness = min(edges[1] - edges[0], np.ptp(edges) / 12)  # so that 0 and 1 stay two bars
    ax.barh((edges[1:] + edges[:-1]) / 2, lengths, thickness, base, color=colour, alpha=0.6, lw=0)


def _box(ax: Axes, group: Sample, place: float, colour: str, named: bool) -> None:
    low, lower, median, upper, high = group.quantile(np.array([0.05, 0.25, 0.5, 0.75, 0.95]))
    left, right = place - 0.04, place + 0.04
    box_name, mean_name = ("Quartiles, whiskers to 5% and 95%", "Mean") if named else (None, None)
    ax.vlines([place, place], [low, upper], [lower, high], color=INK, lw=1)
    ax.fill_between([left, right], lower, upper, fc=(colour, 0.35), ec=INK, lw=1, label=box_name)
    ax.plot([left, right], [median, median], color=INK, lw=1.8, solid_capstyle="butt")
    ax.plot(place, group.mean, "D", ms=5, mfc="white", mec=INK, label=mean_name)
