"""The data where one column is not all: against a covariate or a denominator, and by study."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from bayesdiff.core.samples import NUMERATOR, PER, Sample
from bayesdiff.models.adjusted import Adjusted
from bayesdiff.models.base import Model
from bayesdiff.models.meta import Meta
from bayesdiff.plot import canvas
from bayesdiff.plot.canvas import BLUE, ORANGE
from bayesdiff.plot.intervals import Row, draw_forest
from bayesdiff.results.result import Result
from bayesdiff.results.wording import number

_MOST_POINTS, _MOST_STUDIES = 400, 40


def studies(result: Result, model: Meta, ax: Axes | None) -> Figure:
    (sizes, errors), reach = model.estimates, special.ndtri(0.5 + result.ci.prob / 2)
    rows = [
        Row(f"Study {index + 1}, n = {n:,}", size, size - reach * error, size + reach * error)
        for index, (n, size, error) in enumerate(zip(model.sizes, sizes, errors, strict=True))
    ]
    shown = f", for the first {_MOST_STUDIES}" if rows[_MOST_STUDIES:] else ""
    title = (
        f"Cohen's d and its {result.ci.prob:.0%} CI{shown}; the median and {result.ci.name} of all"
    )
    rows = [*rows[:_MOST_STUDIES], Row("All", *result.interval("delta"))]
    return draw_forest({"Standardised effect δ (SDs)": rows}, title, ax)


def ratios(model: Model, ax: Axes) -> Figure:
    source = model.source
    for sample, colour in zip(model.samples, (BLUE, ORANGE), strict=True):
        ends = np.array([0, _scatter(ax, sample, PER, NUMERATOR, colour).max()])
        ratio = number(sample.mean, 10 * sample.sd / sample.n**0.5)
        ax.plot(ends, sample.mean * ends, color=colour, label=f"{sample.label}: ratio {ratio}")
    _note_thinning(ax, model)
    return canvas.finish(ax, "Data", source.per, source.outcome)


def against_covariate(model: Adjusted, ax: Axes | None) -> Figure | None:
    """The steepest numeric one, if there is any. The lines hold the rest at their means."""
    adjustment = model.adjustment
    starts = np.cumsum([0, *(len(term.centre) for term in adjustment.terms)])
    pairs = zip(adjustment.terms, adjustment.slopes[starts[:-1]], strict=True)
    if not (numeric := [pair for pair in pairs if not pair[0].covariate.levels]):
        return None
    (term, slope), ax = max(numeric, key=lambda pair: abs(pair[1])), canvas.panel(ax)
    for sample, adjusted, colour in zip(
        model.samples, adjustment.residuals, (BLUE, ORANGE), strict=True
    ):
        shown = _scatter(ax, sample, term.covariate.column, NUMERATOR, colour)
        ends = np.array([shown.min(), shown.max()])
        line = adjusted.mean + slope * (ends - term.centre) / term.scale
        ax.plot(ends, line, color=colour, label=f"{sample.label}, n = {sample.n:,}")
    canvas.note(ax, f"Least-squares slope {slope / term.scale[0]:.3g}")
    _note_thinning(ax, model)
    return canvas.finish(ax, "Data", term.covariate.name, model.source.outcome)


def _scatter(ax: Axes, sample: Sample, across: str, up: str, colour: str) -> np.ndarray:
    rows = sample.spaced(min(sample.n, _MOST_POINTS))
    x, y = rows.columns[across], rows.columns.get(up, rows.values)
    ax.scatter(x, y, 14, colour, alpha=0.7 if rows.n < 100 else 0.35, lw=0)
    return x


def _note_thinning(ax: Axes, model: Model) -> None:
    if max(model.sizes) > _MOST_POINTS:
        canvas.note(ax, f"Up to {_MOST_POINTS} points of each group are drawn")
