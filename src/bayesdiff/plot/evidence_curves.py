"""The Bayes factor against the prior's scale, and against the sample size."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayesdiff.analyses import accumulation, prior_sensitivity
from bayesdiff.analyses.accumulation import Sequential
from bayesdiff.analyses.prior_sensitivity import Sensitivity
from bayesdiff.core.arrays import Array, Indices
from bayesdiff.core.evidence import GRADES, format_from_log
from bayesdiff.plot import canvas, shapes
from bayesdiff.plot.canvas import BLUE, GREY, INK, ORANGE, RED, SMALL
from bayesdiff.plot.labels import require_kind
from bayesdiff.results import wording
from bayesdiff.results.result import Result

_LN10 = math.log(10)
_WIDER_SCALES = (1.0, math.sqrt(2))  # JASP's "wide" and "ultrawide"
_MOST_VERTICES = 4000
_GRADE_NAMES_WIDTH = 0.2


def sensitivity(analysis: Result | Sensitivity, *, ax: Axes | None = None) -> Figure:
    """BF10 against the scale of the prior, on a log axis with Jeffreys' grades.

    Args:
        analysis: What `bayesdiff.sensitivity` returned, or a result to run it on.

    Examples:
        >>> figure = bd.plot.sensitivity(bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8]))
    """
    require_kind(analysis, "sensitivity", Result, Sensitivity)
    result = analysis if isinstance(analysis, Result) else analysis.result
    own, model = prior_sensitivity.own_scale(result), result.fit.model
    name, wider = wording.factor_name(model.words), _WIDER_SCALES * model.leads_with_evidence
    if isinstance(analysis, Result) and not wider:
        analysis = prior_sensitivity.sensitivity(result)
    if isinstance(analysis, Result):
        scales = np.linspace(0.1, math.sqrt(max(1.5, 1.5 * own)), 40) ** 2
        scales = np.unique([*scales, own, *_WIDER_SCALES])
        analysis = prior_sensitivity.sensitivity(result, scales=scales)
    ax, order = canvas.panel(ax), np.argsort(analysis.scale)
    _curve(ax, analysis.scale[order], analysis.log_bf10[order], analysis.error[order], dots=12)
    if factor := result.fit.bayes_factor:
        _mark(ax, own, factor.log_bf10, f"Prior used, scale {own:.3g}: {name}", "o", BLUE)
    best = analysis.maximum
    _mark(ax, best.scale, best.log_bf10, f"Maximum, at {best.scale:.3g}: {name}", "^", RED)
    for scale, marker in zip(wider, "sD", strict=False):
        found = analysis.log_bf10[np.isclose(analysis.scale, scale) & (scale != own)]
        if len(found) and np.isfinite(found[0]):
            _mark(ax, scale, found[0], f"Scale {scale:.3g}: {name}", marker, "white")
    ax.set_xlim(left=0)
    xlabel = f"Scale of the prior on {'δ' if wider else 'the difference'}"
    return _graded(ax, f"Sensitivity to the prior: {result.contrast}", xlabel, name)


def sequential(analysis: Result | Sequential, *, ax: Axes | None = None) -> Figure:
    """BF10 as the observations came in, on a log axis with Jeffreys' grades.

    Args:
        analysis: What `bayesdiff.sequential` returned, or a result to run it on. That
            takes up to 200 looks, or 20 for Student-t, where each look costs a fit.

    Examples:
        >>> figure = bd.plot.sequential(bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8]))
    """
    require_kind(analysis, "sequential", Result, Sequential)
    if isinstance(analysis, Result):
        analysis = accumulation.sequential(analysis, steps=accumulation.steps_to_draw(analysis))
    ax, n, log_bf10 = canvas.panel(ax), analysis.n, analysis.log_bf10
    rows, name = _outline(log_bf10), wording.factor_name(analysis.result.fit.model.words)
    _curve(ax, n[rows].astype(float), log_bf10[rows], analysis.error[rows], dots=60)
    if len(known := np.flatnonzero(np.isfinite(log_bf10))):
        _mark(ax, n[known[-1]], log_bf10[known[-1]], f"At n = {n[known[-1]]:,}: {name}", "o", BLUE)
    else:
        canvas.note(ax, "No step has a Bayes factor")
    ax.set_xlim(0, 1.04 * n[-1])
    canvas.count_ticks(ax.xaxis)
    unit = "Pairs" if analysis.result.fit.model.study.pairs else "Observations"
    return _graded(ax, f"Sequential analysis: {analysis.result.contrast}", f"{unit} so far", name)


def _outline(values: Array) -> Indices:
    """The rows of each stretch's lowest and highest value, which draw the same picture as all."""
    if len(values) <= _MOST_VERTICES:
        return np.arange(len(values))
    length = math.ceil(2 * len(values) / _MOST_VERTICES)
    stretches = np.pad(np.nan_to_num(values), (0, -len(values) % length), "edge")
    stretches, starts = stretches.reshape(-1, length), np.arange(0, len(values), length)
    lowest, highest = starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)
    return np.unique(np.r_[lowest, highest, len(values) - 1])


def _curve(ax: Axes, x: Array, log_bf10: Array, error: Array, dots: int) -> None:
    """The axis holds log10 BF10 itself, as a log scale would overflow at 1e308."""
    marker = "." if len(x) <= dots or np.isnan(log_bf10[len(x) // 2 :]).any() else ""
    ax.plot(x, log_bf10 / _LN10, color=INK, lw=1.5, marker=marker)
    if (error > 0.01).any():
        low, high = ((log_bf10 + sign * 2 * error) / _LN10 for sign in (-1, 1))
        ax.fill_between(x, low, high, fc=(INK, 0.25), lw=0, label="± 2 standard errors")


def _mark(ax: Axes, x: float, log_bf10: float, name: str, marker: str, colour: str) -> None:
    name = f"{name} = {format_from_log(log_bf10)}"
    ax.plot(x, log_bf10 / _LN10, marker, mfc=colour, mec=INK, ms=7, label=name, clip_on=False)


def _odds(decades: float) -> str:
    size = f"{10 ** abs(decades):.0f}" if abs(decades) < 4.1 else f"1e{abs(decades):.0f}"
    return size if decades >= 0 else f"1/{size}"


def _graded(ax: Axes, title: str, xlabel: str, name: str) -> Figure:
    drawn = [end for end in ax.dataLim.intervaly if math.isfinite(end)]
    low, high = shapes.hull([*drawn, -0.48, 0.48], pad=0.07)
    line = (high - low) * 1.25 * SMALL / 72 / canvas.size_of(ax)[1]  # of text, in decades
    starts = np.log10(list(GRADES))
    for sign, colour, side in ((1, BLUE, "H1"), (-1, ORANGE, "H0")):
        for index, grade in enumerate(GRADES.values()):
            band = np.sort(np.clip(sign * np.append(starts, np.inf)[index : index + 2], low, high))
            ax.axhspan(*band, fc=(colour, 0.04 + 0.06 * index), lw=0, zorder=0)
            if np.ptp(band) >= line:
                at, where = (1.015, band.mean()), ax.get_yaxis_transform()
                ax.text(*at, f"{grade} {side}", transform=where, va="center", size=SMALL - 1)
    ax.axhline(0, color=GREY, lw=0.8, zorder=1)
    ticks = np.unique([*starts, *-starts, *range(-9, 10)])
    if line > 0.45:
        ticks = np.array(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(low, high))
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    ax.set_yticks(ticks, map(_odds, ticks))
    ax.set_ylim(low, high)
    return canvas.finish(ax, title, xlabel, f"{name} (log scale)", taken=_GRADE_NAMES_WIDTH)
