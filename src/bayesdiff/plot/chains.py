"""How well the chains mixed."""

import math
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdiff.analyses.averaging import Averaged
from bayesdiff.core.errors import require_whole
from bayesdiff.numerics import mcmc
from bayesdiff.plot import canvas, labels, shapes
from bayesdiff.plot.canvas import GREY, INK, PALETTE
from bayesdiff.plot.labels import Fitted, Names
from bayesdiff.results.result import Result

_MOST_DRAWS = 2000  # of a chain: more only overprint


def trace(result: Fitted, quantities: Names = None) -> Figure:
    """Each chain's draws in order, with its density beside them, and any divergences marked.

    Args:
        quantities: One name or several; by default those that the result prints.

    Examples:
        >>> figure = bd.plot.trace(bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8]), "delta")
    """
    labels.require_kind(result, "trace", Result, Averaged)
    names, checks = labels.chosen(result, quantities), result.convergence
    figure = canvas.new_figure(0.6 + 1.25 * len(names))
    sampled = result.fit.sampled if isinstance(result, Result) else None
    stats = sampled.posterior.table if sampled else {}
    diverged = np.flatnonzero(np.any(stats.get("divergent__", [[0]]), axis=0)) + 1
    axes = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for ax, name in zip(axes, names, strict=True):
        chains = result.draws(name, by_chain=True)
        length = chains.shape[1]
        shown = np.arange(0, length, math.ceil(length / _MOST_DRAWS))
        curves = [shapes.density(chain[chain != 0]) for chain in chains]
        peak = max(heights.max(initial=0) for _, heights in curves) or 1
        for chain, (grid, heights), colour in zip(chains, curves, cycle(PALETTE)):
            ax.plot(shown + 1, chain[shown], color=colour, lw=0.4, alpha=0.7, rasterized=True)
            ax.plot(length * (1.02 + 0.14 * heights / peak), grid, color=colour, lw=1)
        if len(diverged):
            legend = f"Divergences: {checks.divergences:,}" if ax is axes[0] else None
            ax.plot(diverged, np.full(len(diverged), chains.min()), "|", color=INK, label=legend)
        canvas.count_ticks(ax.xaxis)
        ax.set_xticks([tick for tick in ax.get_xticks() if 0 <= tick <= length])
        ax.set_xlim(0, 1.18 * length)
        ax.spines["bottom"].set_bounds(0, length)
        index = checks.names.index(name)
        title = f"R-hat {checks.r_hat[index]:.3f}, ESS {checks.ess_bulk[index]:,.0f}"
        xlabel = "Draw, with a colour for each chain" if ax is axes[-1] else ""
        canvas.finish(ax, f"{labels.described(result, name)}: {title}", xlabel)
    return figure


def autocorrelation(
    result: Fitted, quantity: str | None = None, *, max_lag: int = 30, ax: Axes | None = None
) -> Figure:
    """Each chain's autocorrelation. In a chain that mixes well it is near 0 within a few lags.

    Examples:
        >>> figure = bd.plot.autocorrelation(bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8]))
    """
    labels.require_kind(result, "autocorrelation", Result, Averaged)
    chains = result.draws(quantity := quantity or result.estimand, by_chain=True)
    lags = min(require_whole("max_lag", max_lag, least=1), chains.shape[1] - 1)
    correlations = mcmc.arviz().autocorr(chains / (chains.std() or 1))[:, : lags + 1]
    ax = canvas.panel(ax, height=2.8)
    ax.axhline(0, color=GREY, lw=0.8)
    for number, (row, colour) in enumerate(zip(correlations, cycle(PALETTE)), start=1):
        name = f"Chain {number}" if len(chains) <= len(PALETTE) else None
        ax.plot(row, ".-", color=colour, lw=1, ms=4, label=name)
    canvas.count_ticks(ax.xaxis)
    return canvas.finish(ax, labels.described(result, quantity), "Lag", "Autocorrelation")
