"""What a planned study can show, as numbers and in words."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesdiff.analyses.design.study import SURE, Chances, Plan, smallest_n
from bayesdiff.core.arrays import Array
from bayesdiff.core.hypotheses import Hypotheses
from bayesdiff.results import wording
from bayesdiff.results.display import Displayed
from bayesdiff.results.summaries import json_ready

_UNITS = {"paired": "pairs", "one_sample": "values"}


@dataclass(frozen=True, eq=False, repr=False)
class Design(Displayed):
    """What a planned study can show.

    Attributes:
        probability: The target chance of compelling evidence under H1, if `n` or `lift` was
            chosen for one.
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
    simulated: Plan | None = None

    @property
    def n(self) -> int:
        """The sample size, or for a sequential design the largest one. With two groups, y's."""
        return int(self.sizes[-1])

    @property
    def n_x(self) -> int:
        """With two groups, the size of x."""
        return int(self.plan.sizes(self.n)[0])

    @property
    def lift(self) -> float | None:
        """The one that was planned for, or the least that `n` shows. None for a t-test."""
        return self.plan.metric.lift if self.plan.metric else None

    @cached_property
    def n_for_h0(self) -> int | None:
        """The n at which one look shows a true H0, with `probability` or 0.8; None if none does."""
        return smallest_n(self.plan, self.probability or 0.8, is_h0=True)

    @property
    def h1(self) -> Chances:
        """The chances at `n` if the effect is as planned."""
        return Chances(*(float(curve[-1]) for curve in self.curves[0]))

    @property
    def h0(self) -> Chances:
        """The chances at `n` if the effect is 0; or where H0 leaves out 0, at its nearer edge."""
        return Chances(*(float(curve[-1]) for curve in self.curves[1]))

    @cached_property
    def margin_shown(self) -> dict[str, float] | None:
        """By true hypothesis, the chance that one look at `n` is 95% sure of a margin."""
        if not self.plan.tested.interval:
            return None
        truths = {"H1": self.plan, "H0": self.plan.under_h0}
        return {truth: plan.chance_of_showing_margin(self.n) for truth, plan in truths.items()}

    @property
    def _tested(self) -> Hypotheses:
        """In the planned test's own units."""
        plan = self.simulated or self.plan.with_prior_of(self.n)
        return plan.tested.times(plan.metric.unit if plan.metric else 1)

    @property
    def prior(self) -> Any:
        """The prior that the chances are for, to pass to the test at each look."""
        return self._tested.prior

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
        content = {
            name: getattr(self, name)
            for name in ("n", "n_x", "lift", "n_for_h0", "probability", "error", "seed")
        }
        content |= {
            "margin_shown": self.margin_shown,
            "test": self.plan.test,
            "prior": str(self.prior),
            "threshold": self.plan.threshold,
            "threshold_h0": self.plan.threshold_h0,
        }
        content |= {"h1": self.h1._asdict(), "h0": self.h0._asdict()}
        return json_ready(content | {"stopping_n": self.stopping_summary() or None})

    def headline(self) -> str:
        plan, size = self.plan, f"{self.n:,} {_UNITS.get(self.plan.test, 'values a group')}"
        if self.n_x != self.n:
            size = f"{self.n_x:,} values of x and {self.n:,} of y"
        return (
            f"With {'up to ' if self.stopping_n else ''}{size}, {plan.effect_in_words} gives "
            f"BF10 ≥ {plan.threshold:g} with probability {self.h1.compelling:.1%}. "
            f"{_about_the_margin(self)}{self._about_h0()}"
        ).rstrip()

    def _about_h0(self) -> str:
        tested = self.plan.tested
        if tested.is_non_inferiority:  # at H0's edge, no size tells the two apart
            return ""
        shown = "H0" if tested.interval else "that there is none"
        shown += (
            f" (BF01 ≥ {self.plan.threshold_h0:g}, with probability {self.probability or 0.8:.0%})"
        )
        if self.n_for_h0:
            return f"Showing {shown} would take n = {self.n_for_h0:,}."
        remedy = " To show that an effect is too small to matter, plan with an interval as null."
        return f"No size can show {shown}.{'' if tested.interval else remedy}"

    def setting(self) -> str:
        tested, metric = self._tested, self.plan.metric
        name, method = ("mean_diff", "Approximate.") if metric else ("delta", "Exact.")
        if self.stopping_n:
            looks = f"{len(self.sizes)} even looks"
            if len(self.sizes) > self.n - self.sizes[0]:
                looks = "A look after each observation"
            method = (
                f"{looks} from n = {self.sizes[0]:,.0f}; "
                f"{len(self.stopping_n['H1']):,} simulations (± {self.error:.1%}), "
                f"seed {self.seed}."
            )
            method += f" Pass prior=bd.{tested.prior} at each look." if metric else ""
        return (
            f"H1: {tested.describe_alternative(name)}, with {name} ~ {tested.prior}. "
            f"H0: {tested.describe_null(name)}. {method}"
        )

    def rows(self) -> wording.Rows:
        stops = self.stopping_summary()
        rows = [["If true", *Chances._fields, *(f"n {name}" for name in stops.get("H1", ()))]]
        for truth, own in (("H1", self.h1), ("H0", self.h0)):
            sizes = (f"{size:,.0f}" for size in stops.get(truth, {}).values())
            rows.append([truth, *(f"{chance:.2%}" for chance in own), *sizes])
        return rows

    def __repr__(self) -> str:
        return wording.page([self.headline()], [self.setting()], wording.aligned(self.rows()))


def _about_the_margin(design: Design) -> str:
    if not (shown := design.margin_shown):
        return ""
    kind = "non-inferiority margin" if design.plan.tested.is_non_inferiority else "margin"
    return (
        f"At that size, the chance of being {SURE:.0%} sure that the effect is within the "
        f"{kind} is {shown['H1']:.1%}; with {design.plan.under_h0.effect_in_words}, which is "
        f"where H0 is scored, it is {shown['H0']:.1%}. "
    )
