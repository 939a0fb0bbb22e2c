"""Bayes factor design analysis (Schönbrodt and Wagenmakers 2018): what a study of size n shows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayesdiff.analyses.design.least_lift import least_lift
from bayesdiff.analyses.design.metric import Metric
from bayesdiff.analyses.design.outcome import Design
from bayesdiff.analyses.design.study import (
    MAX_N,
    Chances,
    Effect,
    Plan,
    chances,
    smallest_n,
)
from bayesdiff.api.options import Null
from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import (
    InputError,
    require_choice,
    require_flag,
    require_number,
    require_probability,
    require_whole,
    seed_from,
)
from bayesdiff.core.hypotheses import DEFAULT_PRIOR, UNITS, Hypotheses
from bayesdiff.core.priors import AnySize, EffectPrior
from bayesdiff.core.progress import track

TESTS = ("paired", "one_sample", "independent", "two_groups")
_MOST_LOOKS = 100_000
_CHUNK_CELLS = 200_000  # simulated looks at a time, to bound the memory


def design(
    *,
    effect: Effect | None = None,
    baseline: float | None = None,
    lift: float | None = None,
    sd: float | None = None,
    n: int | None = None,
    ratio: float = 1,
    threshold: float = 10,
    threshold_h0: float | None = None,
    probability: float | None = None,
    test: str | None = None,
    looks: int = 1,
    sequential: bool = False,
    n_min: int = 10,
    simulations: int = 10_000,
    prior: AnySize | EffectPrior | None = None,
    alternative: str = "two-sided",
    null: Null = 0,
    units: str | None = None,
    rng: Any = None,
    progress: bool | None = None,
) -> Design:
    """The chances that a planned test ends in compelling, misleading or inconclusive evidence.

    Args:
        effect: For a t-test, the true standardised effect under H1, or a prior to draw it from.
        baseline: For `two_groups`, the control's rate; or with `sd`, its mean.
        lift: The true difference under H1, as a share of the baseline: 0.05 for 5%. Leave it
            out to get the least that `n` shows with `probability`.
        n: The number of values or pairs; for two groups, the size of the control. Leave it out to
            get the smallest n that reaches `probability`.
        ratio: The size of the treatment group over that of the control.
        threshold: The Bayes factor that counts as compelling for H1; and for H0, unless
            `threshold_h0` is given.
        probability: The target chance of compelling evidence under H1; 0.8.
        test: With `effect`: "paired", which is the default, "one_sample", or "independent", which
            plans for `equal_var=True`.
        looks: Look so many times, evenly up to `n`, and stop at a threshold.
        sequential: Look after each observation from `n_min`. Either way the study is simulated
            `simulations` times; one look needs no simulation.

    `prior`, `alternative`, `null` and `units` are those of the planned test.

    Examples:
        >>> bd.design(effect=0.5, probability=0.8).n
        63
        >>> round(bd.design(baseline=0.05, lift=0.05, n=122_000).h1.compelling, 1)
        0.4
        >>> round(bd.design(baseline=0.05, n=100_000, probability=0.8).lift, 2)
        0.08
    """
    thresholds = (
        _threshold("threshold", threshold),
        _threshold("threshold_h0", threshold_h0 or threshold),
    )
    ratio = require_number("ratio", ratio, positive=True)
    looks = require_whole("looks", looks, least=1, most=1000)
    run = partial(_run, looks=looks, sequential=require_flag("sequential", sequential), n_min=n_min)
    if sequential or looks > 1:
        count = require_whole("simulations", simulations, least=100, most=10_000_000)
        run = partial(run, count=count, seed=seed_from(rng), progress=progress)

    def of_lift(lift: float | None) -> Plan:
        metric = Metric.of(baseline, lift, sd)
        require_choice("test", test or "two_groups", TESTS[-1:])
        tested = _in_sds(metric, prior, alternative, null, units or "data")
        return Plan("two_groups", metric.effect, tested, *thresholds, ratio, metric)

    if effect is None and lift is None and baseline is not None and n is not None:
        n, target = require_whole("n", n, least=2, most=MAX_N), _target(probability)

        def chance(plan: Plan) -> float:
            if sequential or looks > 1:
                return run(plan, n, None).h1.compelling
            return plan.fixed(np.array([float(n)])).compelling.item()

        found = run(of_lift(least_lift(of_lift, chance, n, target)), n, None)
        return replace(found, probability=target)
    if n is not None and probability is not None:
        raise InputError(
            "Give n to get its chances, or probability to get its n; not both. For the least lift "
            "that n would show, give baseline and no lift."
        )
    if effect is None:
        return run(of_lift(lift), n, probability)
    if (baseline, lift, sd) != (None, None, None):
        raise InputError("effect plans a t-test, and baseline and lift plan two_groups; give one.")
    require_choice("test", test := test or "paired", TESTS[:-1])
    require_choice("units", units or "sd", ["sd"])
    effect = effect if isinstance(effect, EffectPrior) else require_number("effect", effect)
    tested = Hypotheses.of(DEFAULT_PRIOR if prior is None else prior, alternative, null)  # type: ignore[arg-type]
    plan = Plan(test, effect, tested, *thresholds, ratio)
    if ratio != 1 and not plan.has_two_groups:
        raise InputError("ratio needs two groups; pass test='independent'.")
    return run(plan, n, probability)


def _target(probability: float | None) -> float:
    return require_probability("probability", 0.8 if probability is None else probability)


def _run(
    plan: Plan,
    n: int | None,
    probability: float | None,
    *,
    looks: int,
    sequential: bool,
    n_min: int,
    **simulation: Any,
) -> Design:
    if n is None and (n := smallest_n(plan, probability := _target(probability))) is None:
        raise InputError(
            f"probability is {probability}, but no n up to {MAX_N:,} reaches it; check the "
            "effect's size and direction, and that it lies outside the null."
        )
    n = require_whole("n", n, least=2, most=MAX_N)
    if not sequential and looks == 1:
        sizes = np.unique(np.linspace(2, n, 40).round())
        return Design(plan, probability, sizes, (plan.fixed(sizes), plan.fixed(sizes, is_h0=True)))

    simulate: Callable[..., Design] = partial(_sequential, plan, **simulation)
    if looks > 1:
        return _at_even_looks(simulate, n, looks, probability)
    n_min = require_whole("n_min", n_min, least=2, most=_MOST_LOOKS)
    if (last := max(n_min, n + n // 2) if probability else n) > _MOST_LOOKS:
        raise InputError(
            f"n is {last:,}; to look after each value the limit is {_MOST_LOOKS:,}. Give looks."
        )
    found = simulate(np.arange(n_min, require_whole("n", last, least=n_min) + 1.0), n)
    return _cut_at(found, probability) if probability else found


def _threshold(argument: str, value: Any) -> float:
    if require_number(argument, value) <= 1:
        raise InputError(f"{argument} is {value}; give a Bayes factor above 1, such as 10.")
    return float(value)


def _in_sds(metric: Metric, prior: Any, alternative: str, null: Null, units: str) -> Hypotheses:
    require_choice("units", units, UNITS)
    factor = {"data": 1, "sd": metric.unit, "relative": abs(metric.baseline)}[units] / metric.unit
    if not isinstance(prior, AnySize | EffectPrior | None):
        raise InputError(f"prior is {prior!r}; give AnySize, Normal, Cauchy or StudentT.")
    own = prior.times(factor) if prior else DEFAULT_PRIOR
    return replace(Hypotheses.checked(own, alternative, null, factor), is_stated=bool(prior))


def _at_even_looks(
    simulate: Callable[[Array], Design], n: int, looks: int, probability: float | None
) -> Design:
    """For a probability, n is that of one look, and the same studies are run at sizes near it."""

    def up_to(last: float) -> Design:
        return simulate(np.unique(np.linspace(0, last, looks + 1)[1:].round().clip(2)))

    if not probability:
        return up_to(n)
    low, high = n / 3, n + n // 2
    if (found := up_to(high)).h1.compelling < probability:
        raise _out_of_reach(found, probability)
    while high - low > max(1, high / 200):  # finer than the simulation can tell
        middle = up_to(round((low + high) / 2))
        if middle.h1.compelling >= probability:
            found, high = middle, middle.n
        else:
            low = (low + high) / 2
    return replace(found, probability=probability)


def _out_of_reach(found: Design, probability: float) -> InputError:
    return InputError(
        f"probability is {probability}, but {found.h1.misleading:.1%} of these studies stop for "
        f"H0, and n = {found.n} reaches only {found.h1.compelling:.3g}; look later (n_min), or "
        "raise threshold_h0."
    )


def _sequential(
    plan: Plan, looks: Array, n: int | None = None, *, count: int, seed: int, progress: bool | None
) -> Design:
    """The prior is that of the last look, or of a planned size `n`."""
    rng, fixed = np.random.default_rng(seed), plan.with_prior_of(looks[-1] if n is None else n)
    chunks = np.diff([*range(0, count, max(1, _CHUNK_CELLS // len(looks))), count])
    curves, stopping_n = [], {}
    with track("Simulating", 2 * len(chunks), progress) as advance:
        for truth, true_plan, right in (("H1", fixed, 1), ("H0", fixed.under_h0, -1)):
            studies, intervals = [], true_plan.critical(looks)
            for size in chunks:
                studies.append(true_plan.simulate(looks, intervals, size, rng))
                advance()
            stops, verdicts = np.concatenate(studies, axis=1)
            ended = (np.sort(stops[verdicts == verdict]) for verdict in (right, -right))
            curves.append(chances(*(np.searchsorted(e, looks, "right") / count for e in ended)))
            stopping_n[truth] = stops.astype(int)
    return Design(plan, None, looks, (curves[0], curves[1]), stopping_n, seed, fixed)


def _cut_at(found: Design, probability: float) -> Design:
    """The same studies, had they been capped at the first n that reaches the probability."""
    reached = found.curves[0].compelling >= probability
    if not reached.any():
        raise _out_of_reach(found, probability)
    end = int(reached.argmax()) + 1
    n = int(found.sizes[end - 1])
    return replace(
        found,
        probability=probability,
        sizes=found.sizes[:end],
        curves=tuple(Chances(*(curve[:end] for curve in side)) for side in found.curves),  # type: ignore[arg-type]
        stopping_n={k: np.minimum(stops, n) for k, stops in (found.stopping_n or {}).items()},
    )
