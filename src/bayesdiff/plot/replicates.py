"""The data against samples simulated from the model."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError, require_choice
from bayesdiff.core.samples import Sample
from bayesdiff.fit.replication import Replicator, prior_of
from bayesdiff.plot import canvas, shapes
from bayesdiff.plot.canvas import BLUE, ORANGE
from bayesdiff.plot.labels import require_kind
from bayesdiff.results.cross_validation import predictor
from bayesdiff.results.result import Result

# Prior draws differ far more than posterior ones, so the same budget buys more, smaller samples.
_REPLICATES = {"posterior": 200, "prior": 2000}
_TAIL = {"posterior": 0.005, "prior": 0.05}
_BUDGET = 400_000
_MOST_ENLARGEMENT = 12


def predictive(result: Result, kind: str = "posterior") -> Figure:
    """Each group's histogram against those of samples simulated from the model, under H1.

    Paired data have one panel, of the differences. A value that makes up most of the data, such
    as 0, is reported apart from the histogram. The prior check shows only the data's range, as
    a weak prior predicts far more widely. Large samples are simulated at a smaller size, which
    the legend gives, so their band is wider than the data's own noise.

    Args:
        kind: "posterior" or "prior".

    Raises:
        InputError: If the prior is improper, or the fit has only summary statistics.

    Examples:
        >>> figure = bd.plot.predictive(bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8]))
    """
    require_kind(result, "predictive", Result)
    require_choice("kind", kind, _REPLICATES)
    posterior, samples = predictor(result.fit, "plot.predictive"), result.fit.model.study.samples
    common = shapes.spike(samples, posterior.program.measure.mass_at_zero)
    simulated = _simulate(posterior, kind, common, result.seed)
    spans = [shapes.bulk(sample.distinct.values) for sample in samples]
    for values in simulated:
        if len(rest := values[np.isfinite(values) & (values != common)]):
            ordered = np.sort(rest[:: 1 + len(rest) // 40_000])
            tail = int(_TAIL[kind] * len(ordered))
            spans.append(shapes.bulk(ordered[tail : len(ordered) - tail], reach=3))
    fewest = min(values.shape[1] for values in simulated)
    bins = 30 if kind == "prior" else min(max(round(2.5 * math.sqrt(fewest)), 10), 30)
    edges = shapes.bin_edges(samples, shapes.hull(*spans), bins)

    study = result.fit.model.study
    xlabel = study.value_name or "Value"
    if study.pairs:
        xlabel = f"Difference in {study.value_name}" if study.value_name else "Difference"
    figure = canvas.new_figure(1.3 + 1.7 * len(samples))
    axes = figure.subplots(len(samples), sharex=True, squeeze=False)[:, 0]
    for ax, sample, values in zip(axes, samples, simulated, strict=True):
        _panel(ax, sample, values, edges, common, kind, named=ax is axes[0])
        ax.set(xlim=edges[[0, -1]], ylim=(0, None))
        share = "% of values" if common is None else f"% of those not {common:g}"
        title = f"{kind.capitalize()} predictive check: {sample.label}"
        canvas.finish(ax, title, xlabel if ax is axes[-1] else "", share)
    return figure


def _simulate(posterior: Replicator, kind: str, common: float | None, seed: int) -> list[Array]:
    """For each group, values shaped (replicate, observation)."""
    program, count = posterior.program, _REPLICATES[kind]
    if kind == "prior" and (improper := program.measure.improper):
        raise InputError(
            f"The prior on {' and '.join(improper)} is improper, so it predicts no data; "
            "use two_groups with a named family=, such as 'normal', or for "
            "one sample or pairs sigma_prior='half_normal'."
        )
    draws = prior_of(program, count, seed) if kind == "prior" else posterior
    rows = []
    for sample in program.study.samples:
        size = _BUDGET / count
        if program.measure.mass_at_zero and kind == "posterior":  # zeros draw no histogram
            others = sample.n - sample.distinct.weights[sample.distinct.values == common].sum()
            size *= min(sample.n / others, _MOST_ENLARGEMENT)
        rows.append(sample.spaced(min(sample.n, round(size))))
    return [np.concatenate(values) for values in draws.some(count).y_rep(rows, seed)]


def _panel(
    ax: Axes,
    sample: Sample,
    simulated: Array,
    edges: Array,
    common: float | None,
    kind: str,
    named: bool,
) -> None:
    def name(text: str) -> str | None:
        return text if named else None

    counts, tied = shapes.binned(sample, edges, common)
    others = [row[row != common] for row in simulated] if common is not None else list(simulated)
    shares = [
        100 * np.diff(np.sort(row).searchsorted(edges)) / len(row) for row in others if len(row)
    ]
    shares = shares or [np.zeros(len(counts))]
    if kind == "posterior":
        observed = 100 * counts / max(sample.n - tied, 1)
        centres, width = (edges[1:] + edges[:-1]) / 2, 0.55 * np.diff(edges)
        ax.bar(centres, observed, width, color=ORANGE, lw=0, label=name("Observed"), zorder=2)
    else:
        seen = shapes.bulk(sample.distinct.values)
        legend = name("Observed range")
        ax.plot(seen, [0, 0], "s-", color=ORANGE, lw=6, label=legend, zorder=4, clip_on=False)
    mean = np.mean(shares, axis=0)
    ax.stairs(mean, edges, baseline=None, color=BLUE, lw=1.8, label=name("Predicted"), zorder=3)
    low, high = np.quantile(shares, [0.05, 0.95], axis=0)
    size = f" of {simulated.shape[1]:,}" if simulated.shape[1] < sample.n else ""
    band = name(f"90% of simulated samples{size}")
    ax.stairs(high, edges, baseline=low, fill=True, fc=(BLUE, 0.2), lw=0, label=band)
    if common is not None:
        least, most = np.quantile((simulated == common).mean(axis=1), [0.05, 0.95])
        expected = f"{least:.1%} to {most:.1%}" if most else "none"
        canvas.note(ax, f"At {common:g}: observed {tied / sample.n:.1%}, predicted {expected}")
    if strays := shapes.off_scale([sample], (edges[0], edges[-1])):
        canvas.note(ax, strays)
    if (outside := 100 - mean.sum()) > 2:
        canvas.note(ax, f"{outside:.0f}% of predictions are off the scale")
