"""The data where one column is not all: against a covariate or a denominator."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdiff.core.arrays import Array
from bayesdiff.core.samples import NUMERATOR, PER, Sample
from bayesdiff.models.covariates import Adjustment
from bayesdiff.models.study import Study
from bayesdiff.plot import canvas
from bayesdiff.plot.canvas import BLUE, ORANGE
from bayesdiff.results.wording import number

MOST_POINTS = 200
"""Above this many values a group is drawn in summary, and no one's own row is shown."""
_BINS, _LEAST_IN_BIN = 20, 10  # enough to show a bend, and each the mean of a crowd


def ratios(study: Study, ax: Axes) -> Figure:
    source = study.source
    for sample, colour in zip(study.samples, (BLUE, ORANGE), strict=True):
        ends = np.array([0, _scatter(ax, sample, PER, colour, study).max()])
        ratio = number(sample.mean, 10 * sample.sd / sample.n**0.5)
        ax.plot(ends, sample.mean * ends, color=colour, label=f"{sample.label}: ratio {ratio}")
    _note_binning(ax, study)
    return canvas.finish(ax, "Data", source.per, source.outcome)


def against_covariate(study: Study, adjustment: Adjustment, ax: Axes | None) -> Figure | None:
    """The steepest numeric one, if there is any. The lines hold the rest at their means."""
    starts = np.cumsum([0, *(len(term.centre) for term in adjustment.terms)])
    pairs = zip(adjustment.terms, adjustment.slopes[starts[:-1]], strict=True)
    numeric = [(t, slope) for t, slope in pairs if not (t.covariate.levels or t.marks_gaps)]
    if not numeric:
        return None
    (term, slope), ax = max(numeric, key=lambda pair: abs(pair[1])), canvas.panel(ax)
    for sample, adjusted, colour in zip(
        study.samples, adjustment.residuals, (BLUE, ORANGE), strict=True
    ):
        shown = _scatter(ax, sample, term.covariate.column, colour, study)
        ends = np.array([shown.min(initial=term.centre[0]), shown.max(initial=term.centre[0])])
        line = adjusted.mean + slope * (ends - term.centre) / term.scale
        ax.plot(ends, line, color=colour, label=f"{sample.label}, n = {sample.n:,}")
    canvas.note(ax, f"Least-squares slope {slope / term.scale[0]:.3g}")
    _note_binning(ax, study)
    return canvas.finish(ax, "Data", term.covariate.name, study.source.outcome)


def _scatter(ax: Axes, sample: Sample, across: str, colour: str, study: Study) -> Array:
    sample = sample.select(~np.isnan(sample.columns[across]))
    if max(study.sizes) > MOST_POINTS:
        x, y = _binned_means(sample, across)
        ax.plot(x, y, "D", ms=4, color=colour, mfc="white")
        return x
    rows = sample.expanded()
    x, y = rows.columns[across], rows.columns.get(NUMERATOR, rows.values)
    ax.scatter(x, y, 14, colour, alpha=0.7 if rows.n < 100 else 0.35, lw=0)
    return x


def _binned_means(sample: Sample, across: str) -> list[Array]:
    """Of both columns, in bins of like size along the first."""
    order = np.argsort(sample.columns[across], kind="stable")
    ranks = np.r_[0, sample.weights[order].cumsum()]
    edges = np.linspace(0, sample.n, np.clip(sample.n // _LEAST_IN_BIN, 1, _BINS) + 1)
    columns = sample.columns[across], sample.columns.get(NUMERATOR, sample.values)
    totals = (np.r_[0, (column * sample.weights)[order].cumsum()] for column in columns)
    return [np.diff(np.interp(edges, ranks, total)) / np.diff(edges) for total in totals]


def _note_binning(ax: Axes, study: Study) -> None:
    if max(study.sizes) > MOST_POINTS:
        canvas.note(ax, "Each diamond is the mean of an equal share of its group")
