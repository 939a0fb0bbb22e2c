"""Bayes factor design analysis (Schönbrodt and Wagenmakers 2018): what a study of size n shows."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesdiff.analyses.design.study import Chances, Effect, Plan, chances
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
from bayesdiff.core.hypotheses import DEFAULT_PRIOR, Hypotheses
from bayesdiff.core.priors import EffectPrior
from bayesdiff.core.progress import track
from bayesdiff.results import wording
from bayesdiff.results.display import Displayed
from bayesdiff.results.summaries import json_ready

TESTS = ("paired", "one_sample", "independent")
_MAX_N = 100_000_000
_MAX_SEQUENTIAL_N = 100_000
_CHUNK_CELLS = 200_000


@dataclass(frozen=True, eq=False, repr=False)
class Design(Displayed):
    """What a planned study can show.

    Attributes:
        probability: The target chance of compelling evidence under H1, if `n` was chosen for one.
        sizes: Sample sizes up to `n`, with their chances under H1 and H0 in `curves`.
        stopping_n: For a sequential design, where each simulated study stopped, by hypothesis.

    Examples:
        >>> round(bd.design(effect=0.5, n=50).h1.compelling, 2)
        0.67
    """

    plan: Plan
    probability: float | None
    sizes: Array
    curves: tuple[Chances, Chances]
    stopping_n: dict[str, Array] | None = None
    seed: int | None = None

    @property
    def n(self) -> int:
        """The sample size, or for a sequential design the largest one."""
        return int(self.sizes[-1])

    @property
    def h1(self) -> Chances:
        """The chances at `n` if the effect is as planned."""
        return Chances(*(float(curve[-1]) for curve in self.curves[0]))

    @property
    def h0(self) -> Chances:
        """The chances at `n` if the effect is 0."""
        return Chances(*(float(curve[-1]) for curve in self.curves[1]))

    @property
    def error(self) -> float:
        """The largest Monte Carlo standard error of a chance; 0 for a fixed design."""
        return 0.5 / math.sqrt(len(self.stopping_n["H1"])) if self.stopping_n else 0.0

    def to_frame(self) -> Any:
        """The chances by true hypothesis and sample size."""
        import pandas as pd

        frames = [
            pd.DataFrame({"truth": truth, "n": self.sizes.astype(int)} | curves._asdict())
            for truth, curves in zip(("H1", "H0"), self.curves, strict=True)
        ]
        return pd.concat(frames, ignore_index=True)

    def stopping_summary(self) -> dict[str, dict[str, float]]:
        """The mean and some percentiles of the stopping n, by true hypothesis."""
        return {
            truth: {"mean": stops.mean()}
            | {f"{q}%": np.percentile(stops, q, method="inverted_cdf") for q in (10, 50, 90)}
            for truth, stops in (self.stopping_n or {}).items()
        }

    def to_dict(self) -> dict[str, Any]:
        content = {name: getattr(self, name) for name in ("n", "probability", "error", "seed")}
        content |= {"test": self.plan.test, "threshold": self.plan.threshold}
        content |= {"h1": self.h1._asdict(), "h0": self.h0._asdict()}
        return json_ready(content | {"stopping_n": self.stopping_summary() or None})

    def headline(self) -> str:
        unit = {"paired": "pairs", "one_sample": "values", "independent": "values a group"}
        size = f"{'up to ' if self.stopping_n else ''}{self.n:,} {unit[self.plan.test]}"
        return (
            f"With {size}, an effect of {self.plan.effect} gives BF10 ≥ {self.plan.threshold:g} "
            f"with probability {self.h1.compelling:.1%}."
        )

    def setting(self) -> str:
        tested = self.plan.tested
        method = "Exact."
        if self.stopping_n:
            method = (
                f"A look after each observation from n = {self.sizes[0]:.0f}; "
                f"{len(self.stopping_n['H1']):,} simulations (± {self.error:.1%}), "
                f"seed {self.seed}."
            )
        return (
            f"H1: {tested.describe_alternative()}, with delta ~ {tested.prior}. "
            f"H0: {tested.describe_null()}. {method}"
        )

    def rows(self) -> wording.Rows:
        stops = self.stopping_summary()
        rows = [["If true", *Chances._fields, *(f"n {name}" for name in stops.get("H1", ()))]]
        for truth, own in (("H1", self.h1), ("H0", self.h0)):
            sizes = (f"{size:.0f}" for size in stops.get(truth, {}).values())
            rows.append([truth, *(f"{chance:.2%}" for chance in own), *sizes])
        return rows

    def __repr__(self) -> str:
        return wording.page([self.headline()], [self.setting()], wording.aligned(self.rows()))


def design(
    *,
    effect: Effect,
    n: int | None = None,
    threshold: float = 10,
    probability: float | None = None,
    test: str = "paired",
    sequential: bool = False,
    n_min: int = 10,
    simulations: int = 10_000,
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
    rng: Any = None,
    progress: bool | None = None,
) -> Design:
    """The chances that a planned t-test ends in compelling, misleading or inconclusive evidence.

    Args:
        effect: The true standardised effect under H1, or a prior to draw it from.
        n: The number of values or pairs; for independent groups, the size of each. Leave it out
            to get the smallest n that reaches `probability`.
        threshold: The Bayes factor that counts as compelling, for either hypothesis.
        probability: The target chance of compelling evidence under H1; 0.8.
        test: "paired", "one_sample", or "independent", which plans for `equal_var=True`.
        sequential: Look after each observation from `n_min`, and stop at the threshold or at `n`.
            This is simulated `simulations` times; a fixed design is exact.

    `prior`, `alternative` and `null` are those of the planned test.

    Examples:
        >>> bd.design(effect=0.5, probability=0.8).n
        63
    """
    require_choice("test", test, TESTS)
    if require_number("threshold", threshold) <= 1:
        raise InputError(f"threshold is {threshold}; give a Bayes factor above 1, such as 10.")
    if n is not None and probability is not None:
        raise InputError("Give n to get its chances, or probability to get its n; not both.")
    effect = effect if isinstance(effect, EffectPrior) else require_number("effect", effect)
    plan = Plan(test, effect, Hypotheses.of(prior, alternative, null), float(threshold))
    if n is None:
        probability = require_probability(
            "probability", 0.8 if probability is None else probability
        )
        n = _smallest_n(plan, probability)
    if not require_flag("sequential", sequential):
        n = require_whole("n", n, least=2, most=_MAX_N)
        sizes = np.unique(np.linspace(2, n, 40).round())
        return Design(plan, probability, sizes, plan.fixed(sizes))

    n_min = require_whole("n_min", n_min, least=2, most=_MAX_SEQUENTIAL_N)
    n = max(n_min, n + n // 2) if probability else n
    n = require_whole("n", n, least=n_min, most=_MAX_SEQUENTIAL_N)
    simulations = require_whole("simulations", simulations, least=100, most=10_000_000)
    found = _sequential(plan, np.arange(n_min, n + 1.0), simulations, seed_from(rng), progress)
    return _cut_at(found, probability) if probability else found


def _smallest_n(plan: Plan, probability: float) -> int:
    """Narrow a grid of sizes down to the first that reaches the probability."""
    sizes = np.unique(np.geomspace(2, _MAX_N, 32).round())
    while True:
        chance = plan.fixed(sizes)[0].compelling
        if not (chance >= probability).any():
            raise InputError(
                f"probability is {probability}, but no n up to {_MAX_N:,} does better than "
                f"{chance.max():.3g}; check the effect's size and direction."
            )
        first = int(np.argmax(chance >= probability))
        if first == 0 or sizes[first] - sizes[first - 1] == 1:
            return int(sizes[first])
        sizes = np.unique(np.linspace(sizes[first - 1], sizes[first], 24).round())


def _sequential(plan: Plan, looks: Array, count: int, seed: int, progress: bool | None) -> Design:
    rng, intervals = np.random.default_rng(seed), plan.critical(looks)
    chunks = np.diff([*range(0, count, max(1, _CHUNK_CELLS // int(looks[-1]))), count])
    curves, stopping_n = [], {}
    with track("Simulating", 2 * len(chunks), progress) as advance:
        for truth, effect, right in (("H1", plan.effect, 1), ("H0", 0.0, -1)):
            studies = []
            for size in chunks:
                studies.append(plan.simulate(effect, looks, intervals, size, rng))
                advance()
            stops, verdicts = np.concatenate(studies, axis=1)
            ended = (np.sort(stops[verdicts == verdict]) for verdict in (right, -right))
            curves.append(chances(*(np.searchsorted(e, looks, "right") / count for e in ended)))
            stopping_n[truth] = stops.astype(int)
    return Design(plan, None, looks, (curves[0], curves[1]), stopping_n, seed)


def _cut_at(found: Design, probability: float) -> Design:
    """The same studies, had they been capped at the first n that reaches the probability."""
    reached = found.curves[0].compelling >= probability
    if not reached.any():
        raise InputError(
            f"probability is {probability}, but {found.h1.misleading:.1%} of these studies stop "
            f"for H0, and n = {found.n} reaches only {found.h1.compelling:.3g}; raise n_min or "
            "the threshold."
        )
    end = int(reached.argmax()) + 1
    n = int(found.sizes[end - 1])
    return replace(
        found,
        probability=probability,
        sizes=found.sizes[:end],
        curves=tuple(Chances(*(curve[:end] for curve in side)) for side in found.curves),  # type: ignore[arg-type]
        stopping_n={k: np.minimum(stops, n) for k, stops in (found.stopping_n or {}).items()},
    )
