"""What a planned study can show."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdiff.analyses.design.outcome import Design
from bayesdiff.core.arrays import Array
from bayesdiff.plot import canvas
from bayesdiff.plot.canvas import BLUE, GREY, INK, ORANGE, RED
from bayesdiff.plot.labels import require_kind

_UNITS = {"paired": "Pairs", "one_sample": "Values"}
_STYLES = {"compelling": (BLUE, "-"), "misleading": (RED, "-."), "inconclusive": (GREY, "--")}


def design(planned: Design) -> Figure:
    """The chances of compelling, misleading and inconclusive evidence, against the sample size.

    One panel supposes the planned effect and one supposes none. A sequential design has a third,
    of where its simulated studies stopped.

    Examples:
        >>> figure = bd.plot.design(bd.design(effect=0.5, n=50))
    """
    require_kind(planned, "design", Design)
    plan, count = planned.plan, 3 if planned.stopping_n else 2
    figure = canvas.new_figure(0.6 + 1.7 * count)
    axes = figure.subplots(count, sharex=True)
    canvas.count_ticks(axes[0].xaxis)
    unit = _UNITS.get(plan.test, "Values in each group" if plan.ratio == 1 else "Values of y")
    xlabel = f"{unit}; the thresholds are BF10 {plan.threshold:g} and BF01 {plan.threshold_h0:g}"
    truths = (
        f"With {plan.effect_in_words}",
        f"With {plan.under_h0.effect_in_words}" if plan.under_h0.effect else "With no effect",
    )
    for ax, truth, chances in zip(axes, truths, planned.curves, strict=False):
        for name, curve in chances._asdict().items():
            colour, line = _STYLES[name]
            legend = f"{name.capitalize()} {curve[-1]:.1%}"
            ax.plot(planned.sizes, 100 * curve, line, color=colour, lw=1.8, label=legend)
            ax.plot(planned.n, 100 * curve[-1], "o", color=colour, ms=4)
        if planned.probability and ax is axes[0]:
            ax.axhline(100 * planned.probability, color=INK, lw=0.8, ls=":")
        ax.set_ylim(-4, 104)
        title = f"{truth}, at n = {planned.n:,}"
        canvas.finish(ax, title, xlabel if ax is axes[-1] else "", "Chance, %")
    if planned.stopping_n:
        _stops(axes[-1], planned, planned.stopping_n)
        canvas.finish(axes[-1], "Where the studies stop", xlabel, "% of studies")
    return figure


def _stops(ax: Axes, planned: Design, stopping_n: dict[str, Array]) -> None:
    ends = planned.sizes[:: -math.ceil(len(planned.sizes) / 40)][::-1] + 0.5
    edges = np.append(ends[0] - np.diff(ends).max(initial=1), ends)
    summary = planned.stopping_summary()
    for (truth, stops), colour in zip(stopping_n.items(), (BLUE, ORANGE), strict=True):
        shares = 100 * np.histogram(stops, edges)[0] / len(stops)
        name = f"{truth} true: median {summary[truth]['50%']:,.0f}"
        ax.stairs(shares, edges, fill=True, fc=(colour, 0.3), ec=colour, lw=1.2, label=name)
