"""A quantity's posterior: on its own, and against its prior."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdiff.analyses.averaging import Averaged
from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.classical import Classical
from bayesdiff.core.errors import InputError, require_interval, require_number
from bayesdiff.core.evidence import format_from_log
from bayesdiff.core.intervals import Interval
from bayesdiff.fit.replication import prior_of
from bayesdiff.models.base import Model
from bayesdiff.models.quantities import DIFFERENCE
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.plot import canvas, labels, shapes
from bayesdiff.plot.canvas import BLUE, GREEN, GREY, INK, ORANGE, RED
from bayesdiff.plot.labels import Fitted
from bayesdiff.results import wording
from bayesdiff.results.result import Result
from bayesdiff.results.summaries import Posterior
from bayesdiff.results.wording import percent

_PRIOR_DRAWS = 5000
_NEAR = 2  # posterior widths: anything further off would squeeze the curve into a line


def posterior(
    result: Fitted,
    quantity: str | None = None,
    *,
    ref: float | None = 0,
    rope: tuple[float, float] | None = None,
    ci_prob: float | None = None,
    ax: Axes | None = None,
) -> Figure:
    """A quantity's posterior density, with its median and credible interval.

    The classical estimate and confidence interval are drawn beneath `mean_diff`. The draws of an
    average that are exactly 0, which are those of its null models, are drawn as an arrow.

    Args:
        ref: A value to mark, with the probability above it; None for no mark. For a risk or odds
            ratio, 0 stands for 1, and for the effect of `fit_stan` it stands for the null.
        rope: A region of practical equivalence to shade, with the probability inside it.
        ci_prob: The interval's probability; by default the result's.

    Examples:
        >>> figure = bd.plot.posterior(bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8]), rope=(-1, 1))
    """
    labels.require_kind(result, "posterior", Result, Averaged)
    draws, ci = result.draws(quantity := quantity or result.estimand), result.ci.but(ci_prob)
    ref = None if ref is None else require_number("ref", ref)
    if ref == 0 and labels.model_of(result).quantities[quantity].is_one_if_equal:
        ref = 1
    elif ref == 0 and quantity == labels.model_of(result).effect:
        ref = labels.model_of(result).tested.point
    rope = None if rope is None else require_interval("rope", rope)
    classical = labels.model_of(result).classical if quantity == DIFFERENCE else None
    percent_axis = labels.is_share(result, quantity)
    at_zero, ax = float(np.mean(draws == 0)), canvas.panel(ax)
    grid, heights = _exact_curve(result, quantity) or _curve(draws)
    summary, peak = result.interval(quantity, ci), heights.max(initial=0) or 1
    median, ends = summary[0], summary[1:]
    body = shapes.hull(ends, grid if len(grid) else ends, [0] if at_zero else ends)
    marks = [
        [] if ref is None else [ref],
        *([end] for end in rope or ()),
        classical and classical.ci,
    ]
    low, high = shapes.hull(body, pad=_NEAR)
    near = [mark for mark in marks if mark and low <= min(mark) and max(mark) <= high]
    view = shapes.hull(body, *near, pad=0.04)

    _draw_curve(ax, grid, heights / peak)
    ax.fill_between(
        grid, heights / peak, where=(ends[0] <= grid) & (grid <= ends[1]), fc=(BLUE, 0.25), lw=0
    )
    _bar(ax, -0.07, median, ends, view, BLUE, _summary(result, quantity, ci, percent_axis))
    if classical:
        _bar(
            ax,
            -0.18,
            classical.difference,
            classical.ci,
            view,
            RED,
            _classical(classical, percent_axis),
        )
    if at_zero:
        name = f"Exactly 0, under H0: {percent(at_zero)} (arrow not to scale)"
        ax.plot([0, 0], [0, 1], color=INK, lw=2, marker="^", markevery=[1], label=name, zorder=4)
    if ref is not None:
        name = f"Above {ref:g}: {percent(result.probability(quantity, above=ref))}"
        ax.axvline(ref, color=GREY, ls="--", lw=1, label=name)
    if rope is not None:
        inside = percent(result.probability(quantity, rope=rope))
        name = f"In the ROPE, {rope[0]:g} to {rope[1]:g}: {inside}"
        ax.axvspan(*np.clip(rope, *view), fc=(GREEN, 0.18), lw=0, label=name, zorder=0)
    if pull := wording.pull_on(labels.model_of(result), result):
        canvas.note(ax, f"This rests on the prior: {pull}")
    ax.set(xlim=view, ylim=(-0.26 if classical else -0.15, 1.06), yticks=[])
    ax.spines["left"].set_visible(False)
    kind = "Model-averaged posterior" if isinstance(result, Averaged) else "Posterior"
    return canvas.finish(
        ax,
        f"{kind}: {result.contrast}",
        labels.described(result, quantity),
        percent=percent_axis,
    )


def prior_posterior(result: Result, *, ax: Axes | None = None) -> Figure:
    """The prior and posterior of the tested quantity, under H1.

    Dots mark the two densities at a point null. Their ratio is the Bayes factor, so the
    posterior's dot is placed from that, and not from the smoothed curve. An interval null is
    shaded. For gamma and count families the tested quantity is the log ratio of the means.

    Examples:
        >>> figure = bd.plot.prior_posterior(bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8]))
    """
    labels.require_kind(result, "prior_posterior", Result)
    model, factor = result.fit.model, result.fit.bayes_factor
    quantity, interval, ax = model.effect, model.on_effect.interval, canvas.panel(ax)
    point = model.on_effect.point
    null = [e for e in interval or [point] if math.isfinite(e)]
    prior, under_h1 = _prior_density(model, result.seed), result.given_h1
    curve = _exact_curve(under_h1, quantity) or _curve(under_h1.draws(quantity), interval)
    view = shapes.hull(curve[0] if len(curve[0]) else null, null, pad=0.4)
    # Either side of each bound, so that steps are upright; and close round 0, where a spike may be.
    near = np.ptp(view) * np.geomspace(1e-9, 0.02, 60)
    values = np.concatenate([np.linspace(*view, 800), np.add.outer(null, [*near, *-near]).ravel()])
    values, prior_at_null = np.sort(values), float(prior(np.array([point]))[0])
    ax.plot(values, prior(values), color=ORANGE, ls="--", lw=1.8, label="Prior")
    summary = _summary(result.given_h1, quantity, result.ci, labels.is_share(result, quantity))
    heights = np.interp(values, *curve, left=0, right=0)
    _draw_curve(ax, values, heights, f"Posterior: {summary[0].lower()}{summary[1:]}")
    names = [wording.factor_name(model.words, for_h1=side) for side in (True, False)]
    if interval:
        name = f"H0: {model.words.h0}"
        ax.axvspan(*np.clip(interval, *view), fc=(GREY, 0.2), lw=0, label=name)
    elif factor:
        dots = [prior_at_null, math.exp(math.log(prior_at_null or 1e-300) - factor.log_bf10)]
        ax.plot([point] * 2, dots, ":o", color=INK, lw=1, ms=7, mfc="none", clip_on=False, zorder=5)
        ax.scatter([point] * 2, dots, 40, [ORANGE, BLUE], clip_on=False, zorder=4)
        ax.plot(
            [],
            [],
            "o",
            color=INK,
            mfc="none",
            label=f"Densities at {point:g}, whose ratio is {names[0]}",
        )
    ax.set(xlim=view, ylim=(0, None))
    title = "Prior and posterior"
    if factor:
        bf10, bf01 = (format_from_log(sign * factor.log_bf10) for sign in (1, -1))
        verdict = factor.label[0].upper() + factor.label[1:]
        if (within := result.prob_within_margin) is not None:
            verdict = f"Within the margin with probability {percent(within)}"
        title = f"{names[0]} = {bf10}, {names[1]} = {bf01}\n{verdict}"
    elif result.fit.has_null:
        title += "; the Bayes factor is withheld"
    name = f"{labels.described(result, quantity)}: {result.contrast}"
    return canvas.finish(ax, title, name, "Density", percent=labels.is_share(result, quantity))


def _prior_density(model: Model, seed: int) -> Callable[[Array], Numbers]:
    if model.on_effect.prior:
        return lambda values: np.exp(model.on_effect.log_pdf(values))
    program = model.program
    assert program
    if program.users and program.users.effect_prior(np.zeros(1)) is not None:
        return program.users.effect_prior
    if program.users:
        raise InputError("plot.prior_posterior needs an effect whose prior reads no parameter.")
    # With no H0, only draws can show the prior on the effect.
    curve = shapes.density(prior_of(program, _PRIOR_DRAWS, seed).quantities[model.effect])
    return lambda values: np.interp(values, *curve, left=0, right=0)


def _curve(draws: Array, gap: shapes.Span | None = None) -> tuple[Array, Array]:
    """The density of the draws that are not 0. It is smoothed across no gap, so keeps each mode."""
    ordered = np.sort(draws[draws != 0])
    cuts = [ordered.searchsorted(gap[1])] if gap else []
    margin = len(ordered) // 100  # a side needs this many draws to be a mode
    if len(inner := np.diff(ordered)[margin : len(ordered) - margin - 1]) and margin:
        widest = inner.argmax()
        cuts += [margin + widest + 1] * bool(inner[widest] > inner.sum() / 3)
    sides = np.split(ordered, sorted(set(cuts)))
    grids, heights = [np.empty(0)], [np.empty(0)]
    for side in sides:
        grid, height = shapes.density(side)
        if len(grid):
            grids.append(np.pad(grid, 1, "edge"))
            heights.append(np.pad(height * len(side) / len(draws), 1))
    return np.concatenate(grids), np.concatenate(heights)


def _exact_curve(posterior: Posterior, quantity: str) -> tuple[Array, Array] | None:
    if not isinstance(exact := posterior.distribution(quantity), Marginal):
        return None
    # A ratio's density can have a pole at 0, which holds next to none of its mass.
    from_middle = np.abs(exact.below - 0.5)
    peak = exact.density[from_middle <= max(0.45, from_middle.min())].max()
    is_shown = (from_middle < 0.49995) & (peak / 500 < exact.density) & (exact.density < 500 * peak)
    # Steps are upright at the ends of the regions that it is cut to.
    gaps = np.flatnonzero(np.diff(exact.below[is_shown]) == 0) + 1
    values, heights = exact.values[is_shown], exact.density[is_shown]
    places = np.concatenate([[0], gaps, gaps, [len(values)]])
    ends = values[np.concatenate([[0], gaps - 1, gaps, [-1]])]
    return np.insert(values, places, ends), np.insert(heights, places, 0)


def _draw_curve(ax: Axes, grid: Array, heights: Array, name: str | None = None) -> None:
    ax.fill_between(grid, heights, fc=(BLUE, 0.12), lw=0)
    ax.plot(grid, heights, color=BLUE, lw=1.8, label=name)


def _summary(posterior: Posterior, quantity: str, ci: Interval, is_share: bool) -> str:
    median, low, high = _figures(posterior.interval(quantity, ci), is_share)
    return f"Median {median}, {ci.name} {low} to {high}"


def _classical(test: Classical, is_share: bool) -> str:
    estimate, low, high = _figures((test.difference, *test.ci), is_share)
    name = "Newcombe" if test.is_of_rates else f"{test.test} t"
    return f"Classical ({name}): {estimate}, 95% CI {low} to {high}"


def _figures(values: tuple[float, float, float], is_share: bool) -> list[str]:
    factor, unit = (100, "%") if is_share else (1, "")
    return [text + unit for text in labels.rounded(*(factor * value for value in values))]


def _bar(
    ax: Axes, y: float, centre: float, ends: shapes.Span, view: shapes.Span, colour: str, name: str
) -> None:
    """An interval, with an arrowhead at any end that runs off the scale."""
    shown = np.clip(ends, *view)
    ax.plot(shown, [y, y], color=colour, lw=2.5, solid_capstyle="butt", label=name)
    ax.plot(centre, y, "o", color=colour, mfc="white", mew=1.5)
    for end, edge in zip(ends, shown, strict=True):
        if end != edge:
            ax.plot(edge, y, "<" if end < edge else ">", color=colour, clip_on=False)
