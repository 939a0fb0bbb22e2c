"""What a row says of a posterior. A distribution may be that of one model, or of a stack."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.errors import InputError
from bayesdiff.core.hypotheses import size_of_unit
from bayesdiff.core.intervals import Interval
from bayesdiff.models.base import Model
from bayesdiff.models.quantities import DIFFERENCE, RELATIVE, estimated
from bayesdiff.models.study import Study
from bayesdiff.numerics import best_arm
from bayesdiff.numerics.distribution import Distribution, Sampled
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.results import sources
from bayesdiff.results.wording import pull, pull_note

Row = dict[str, Any]
ByName = Callable[[str], Distribution]


@dataclass(frozen=True)
class Reader:
    """With `many_arms`, a row has what it takes to rank them.

    Attributes:
        sign: 1 if higher values are better, and else -1.
        at_least: The least gain that would do, in these `units`.
    """

    ci: Interval
    many_arms: bool
    sign: int
    at_least: float | None
    units: str

    def rows(self, models: Sequence[Model], distribution: ByName) -> list[Row]:
        """The models are of one family, with the same quantities."""
        first, effect = models[0], effect_of(models[0], distribution)
        figures = self._of_effect(effect, models)
        has_lift = RELATIVE in estimated(first.quantities)
        if first.estimand == DIFFERENCE:
            lift = distribution(RELATIVE) if has_lift else _rough_lift(effect, first)
            figures |= zip(("lift", "lift_low", "lift_high"), lift.interval(self.ci), strict=True)
        elif _is_of_logs(first):
            ratios = distribution(first.estimand).interval(self.ci)
            figures |= zip(("lift", "lift_low", "lift_high"), np.subtract(ratios, 1), strict=True)
        table = np.column_stack([*figures.values()]).tolist()
        rows = [dict(zip(figures, values, strict=True)) for values in table]
        for row, model in zip(rows, models, strict=True):
            row |= _about(model, row["median"])
        # Paired arms are not independent, as ranking needs.
        if self.many_arms and not first.study.pairs:
            arms = _arms(distribution) if has_lift else [_rough_arms(rows[0], first.study)]
            for row, own in zip(rows, arms, strict=True):
                row["arms"] = own
        return rows

    def _of_effect(self, effect: Distribution, models: Sequence[Model]) -> dict[str, Numbers]:
        (median, low, high), (mean, sd) = effect.interval(self.ci), effect.moments()
        (loss,) = effect.means_of([lambda values: np.maximum(-self.sign * values, 0)], [0])
        figures = {"median": median, "estimate": np.where(np.isfinite(mean), mean, median)}
        figures |= {"sd": sd, "low": low, "high": high, "expected_loss": loss.value}
        figures["prob_positive"] = effect.chance(0, math.inf)
        figures["spread"] = np.where(np.isfinite(sd), sd, (high - low) / 4)
        if not np.all(figures["spread"]):
            raise InputError("The difference is so large that its error is lost in its rounding.")
        if self.at_least is not None:
            studies = [model.study for model in models]
            units = [size_of_unit(self.units, each.samples, each.baseline) for each in studies]
            figures["at_least"] = self.at_least * np.reshape(units, np.shape(median))
            edge = self.sign * figures["at_least"]
            ends = (edge, math.inf) if self.sign > 0 else (-math.inf, edge)
            figures["prob_at_least"] = effect.chance(*ends)
        return figures


def _is_of_logs(model: Model) -> bool:
    return model.quantities[model.estimand].is_one_if_equal


def effect_of(model: Model, distribution: ByName) -> Distribution:
    """The estimand; or the log of one that is a ratio, so that 0 is no effect in every row."""
    found = distribution(model.estimand)
    if not _is_of_logs(model):
        return found
    if isinstance(found, Marginal):
        return found.mapped(np.log, np.reciprocal)
    assert isinstance(found, Sampled)
    return Sampled(np.log(found.draws))


def _about(model: Model, median: float) -> Row:
    study, (unit, prior) = model.study, model.shared_scale
    notes = [*model.cautions(), *sources.unused_covariates(study)]
    if pulled := pull(model, math.exp(median) if _is_of_logs(model) else median):
        notes.append(pull_note(pulled))
    mean_x, mean_y = model.group_means
    return {
        "n_x": study.groups[0].n,
        "n_y": study.groups[1].n,
        "omitted": sources.omitted(study),
        "mean_x": mean_x,
        "mean_y": mean_y,
        "family": model.family,
        "is_rate": model.is_rate,
        "covariates": ", ".join(each.name for each in study.source.covariates),
        "notes": " ".join(notes),
        "unit": unit,
        "scale": prior.scale,
    }


def _rough_lift(effect: Distribution, model: Model) -> Sampled:
    """A t-test has no such quantity. Given the difference, the control's mean is near normal."""
    (x, y), shares = model.study.groups, (np.arange(401) + 0.5) / 401
    variance = y.sd**2 / y.n
    if model.study.pairs:
        whole = model.study.samples[0].sd ** 2 / y.n
        slope = ((x.sd**2 / x.n - variance) / (whole or 1) - 1) / 2
    else:
        whole = x.sd**2 / x.n + variance
        slope = -variance / whole
    (mean_x, mean_y), differences = model.group_means, effect.quantile(shares)[:, None]
    noise = math.sqrt(max(variance - slope**2 * whole, 0)) * special.ndtri(shares[8::16])
    with np.errstate(divide="ignore", invalid="ignore"):
        baseline = mean_y + slope * (differences - mean_x + mean_y) + noise
        return Sampled(differences / np.abs(baseline))


def _arms(distribution: ByName) -> Array:
    """By row, quantiles of the arm's mean and of the control's, from the control's median."""
    shares = special.ndtr(best_arm.SCORES)
    x, y = (distribution(f"mu_{group}").quantile(shares).reshape(len(shares), -1) for group in "xy")
    return np.moveaxis(np.array([x, y]) - np.median(y, axis=0), -1, 0)


def _rough_arms(row: Row, study: Study) -> Array:
    """The same, with the difference's spread shared out by the groups' standard errors."""
    variances = np.array([(s.sd or 1e-150) ** 2 / s.n for s in study.samples])
    arms = np.outer(row["spread"] * np.sqrt(variances / variances.sum()), best_arm.SCORES)
    arms[0] += row["median"]
    return arms
