"""The normal t-tests on the logs of the data, which compare geometric means."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesdiff.core import classical
from bayesdiff.core.arrays import Numbers
from bayesdiff.core.errors import InputError, require_interval
from bayesdiff.core.hypotheses import DEFAULT_PRIOR
from bayesdiff.core.priors import EffectPrior
from bayesdiff.core.samples import Sample
from bayesdiff.models.base import Estimate
from bayesdiff.models.normal_form import NormalForm
from bayesdiff.models.program import Derived
from bayesdiff.models.quantities import DIFFERENCE, Quantity, exp_within_floats, exponentiated
from bayesdiff.models.study import Figure, Study
from bayesdiff.models.t_test import TTest
from bayesdiff.models.words import Margin, Remark, Words, span
from bayesdiff.numerics.marginal import Marginal

FAMILY = "lognormal"
RATIO, LOG_RATIO = "ratio", "log_ratio"
_LOG_OF = {RATIO: DIFFERENCE, "geometric_mean_x": "mu_x", "geometric_mean_y": "mu_y"}


@dataclass(frozen=True, eq=False)
class Logs(Study):
    """Its samples, pairs and reference are logs."""

    @classmethod
    def of(cls, study: Study) -> Logs:
        if len(study.groups) == 1 and study.reference <= 0:
            raise InputError(
                f"mu is {study.reference:g}, which has no log; with family={FAMILY!r}, give the "
                "geometric mean to test against."
            )
        x, *y = groups = tuple(map(_logged, study.groups))
        if not study.pairs:
            return cls(groups, 0 if y else math.log(study.reference))
        assert x.origin is not None and y[0].origin is not None
        ratios = replace(
            study.samples[0],
            label=f"{x.label} / {y[0].label}",
            values=x.values - y[0].values,
            origin=np.maximum(x.origin, y[0].origin),
        )
        return cls((ratios,), pairs=(x, y[0]))

    @property
    def contrast(self) -> str:
        x, y, *_ = *(group.label for group in self.groups), f"{math.exp(self.reference):.10g}"
        return f"{x} / {y}"

    def name_of(self, sample: Sample) -> str:
        return f"The log of {sample.label}"

    @property
    def value_name(self) -> str:
        return f"log {super().value_name or 'value'}"

    def measured(self, values: Numbers) -> Numbers:
        return np.exp(values)

    def figures(self, group: Sample) -> dict[str, Figure]:
        precision = super().figures(group)["M"].precision
        mean, sd = math.exp(group.mean), math.exp(group.sd)
        return {
            "geometric mean": Figure(mean, mean * precision),
            "geometric SD": Figure(sd, sd * precision),
        }


def _logged(sample: Sample) -> Sample:
    if (least := sample.values.min()) <= 0:
        raise InputError(
            f"{sample.label} holds {least:g}, which has no log. family={FAMILY!r} needs values "
            "above 0; use family='rank', or two_groups for means."
        )
    logs = np.log(sample.values)
    return replace(sample, values=logs, origin=1 + np.abs(logs))


def on_the_logs(prior: Any, null: Any) -> tuple[Any, Any]:
    """A prior and a null, from relative changes to log ratios."""
    if isinstance(prior, EffectPrior) and prior is not DEFAULT_PRIOR:
        if prior.loc <= -1:
            raise InputError(f"prior is {prior}, but a relative change is above -1.")
        slope = 1 / (1 + prior.loc)
        prior = replace(prior, loc=math.log1p(prior.loc), scale=prior.scale * slope)  # type: ignore[type-var]
    if np.ndim(null):
        null = [
            math.log1p(end) if end > -1 else -math.inf for end in require_interval("null", null)
        ]
    return prior, null


class LogForm(NormalForm):
    def marginal(self, name: str) -> Marginal:
        if name in _LOG_OF:
            return exponentiated(super().marginal(_LOG_OF[name]))
        return super().marginal(DIFFERENCE if name == LOG_RATIO else name)


@dataclass(frozen=True, eq=False)
class LogTTest(TTest):
    estimand = RATIO
    form = LogForm

    @property
    def _derived(self) -> dict[str, Derived]:
        found = {name: Derived(log, exp_within_floats) for name, log in _LOG_OF.items()}
        return super()._derived | found | {LOG_RATIO: Derived(DIFFERENCE, np.positive)}

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        logs = super().quantities
        adjusted = "Adjusted ratio" if self.study.adjustment else "Ratio"
        found = {
            RATIO: Quantity(f"{adjusted} of geometric means", "", is_one_if_equal=True),
            LOG_RATIO: Quantity("Log of the ratio", "", printed=False),
        }
        for name, log in _LOG_OF.items():
            if log in logs and name != RATIO:
                found[name] = logs[log]._replace(label="Geometric mean", unit="")
        return found | {name: each for name, each in logs.items() if name not in _LOG_OF.values()}

    def _in_data_units(self, region: tuple[float, ...]) -> str:
        ratios = tuple(math.exp(min(end, 700)) if math.isfinite(end) else end for end in region)
        return f"a ratio of {span(ratios, 1, '.3g') if ratios[1:] else format(ratios[0], '.3g')}"

    @property
    def words(self) -> Words:
        words = super().words
        how = Remark("The test was of the natural logs, and delta and sigma are of those")
        return words._replace(
            likelihood=f"log{words.likelihood}",
            centre=words.centre.replace("mean", "ratio of geometric means"),
            is_of_difference=True,
            remarks=(how, *words.remarks),
        )

    @cached_property
    def classical(self) -> classical.Classical:
        return replace(super().classical, is_of_logs=True)

    @property
    def data_alone(self) -> Estimate:
        ratio = math.exp(self.classical.difference)
        return Estimate(ratio, ratio * self.classical.standard_error)

    @property
    def margin(self) -> Margin | None:
        if not (margin := super().margin) or margin.quantity != DIFFERENCE:
            return margin
        assert margin.tested.margin
        ends = self._in_data_units(margin.tested.margin).removeprefix("a ratio of ")
        return margin._replace(quantity=LOG_RATIO, ends=ends)

    @property
    def group_means(self) -> list[float]:
        return [math.exp(mean) for mean in super().group_means]
