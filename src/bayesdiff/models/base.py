"""What the rest of the package needs to know about a model. Its Stan program says all else."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.classical import Classical
from bayesdiff.core.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.core.hypotheses import DEFAULT_PRIOR, EVERYWHERE, Hypotheses, Region
from bayesdiff.core.samples import Sample, Source, data_id, pooled_sd
from bayesdiff.engines.base import Program, shipped, stan_json
from bayesdiff.numerics.marginal import Marginal


class Part(NamedTuple):
    """One run of the program: a hypothesis, or one side of a hypothesis with a gap in it.

    `region` is where the effect may lie, or None if it is fixed at 0. A part `for_estimates` has
    priors that belong to no hypothesis.
    """

    region: Region | None
    log_weight: float = 0.0
    for_estimates: bool = False


class Quantity(NamedTuple):
    """What one of the program's outputs is called for people.

    Attributes:
        unit: What it is measured in; None for the data's own unit, and "" for a pure number.
        group: The position of the sample that it describes, if it describes one.
        printed: Whether a printed result has room for it.
        divisor: For a ratio, the quantity that it divides by.
        is_share: Whether it reads best as a percentage.
    """

    label: str
    unit: str | None = None
    group: int | None = None
    printed: bool = True
    divisor: str | None = None
    is_share: bool = False
    is_one_if_equal: bool = False


def for_each_group(name: str, quantity: Quantity) -> dict[str, Quantity]:
    return {f"{name}_{g}": quantity._replace(group=index) for index, g in enumerate("xy")}


class Observed(NamedTuple):
    """The difference between the samples' means, and that over their pooled SD."""

    difference: float
    cohens_d: float


class Estimate(NamedTuple):
    difference: float
    error: float


class Margin(NamedTuple):
    """An interval null, on the quantity that it was given for.

    Attributes:
        tested: The hypotheses, about that quantity.
        otherwise: The margin in other units, as words.
    """

    quantity: str
    tested: Hypotheses
    otherwise: str = ""


def span(region: Region, factor: float = 1, style: str = ".4g") -> str:
    """A range in words, of which one end may be infinite."""
    low, high = (format(end * factor, style) for end in region)
    if math.isinf(region[0]):
        return f"below {high}"
    return f"above {low}" if math.isinf(region[1]) else f"{low} to {high}"


class Remark(NamedTuple):
    """A sentence of a Methods paragraph, without its full stop; and the key of a work to cite."""

    text: str
    source: str = ""


class Words(NamedTuple):
    """The model, its priors by parameter, and its hypotheses if it has a null."""

    name: str
    likelihood: str
    priors: dict[str, str]
    h1: str = ""
    h0: str = ""
    is_any_difference: bool = True
    is_informed: bool = False  # whether H1's prior is centred elsewhere than on 0
    sizes: str = ""  # the effects that H1 expects, and that evidence for H0 so speaks against
    in_sds: str = ""  # a sentence that restates the hypotheses, if they are in the data's units
    remarks: tuple[Remark, ...] = ()
    subscript: str = "1"
    centre: str = "mean"
    is_of_difference: bool = False  # whether `centre` already says so
    sources: tuple[str, ...] = ()  # keys of the works to cite
    symbols: tuple[tuple[str, str], ...] = ()  # names whose meaning is not the usual one

    @property
    def assumes(self) -> str:
        return f"a {self.likelihood}" if "likelihood" in self.likelihood else self.likelihood

    @property
    def title(self) -> str:
        return f"{self.name}, {self.likelihood}"


DIFFERENCE = "mean_diff"
"""The quantity that estimates, decisions and batches are about."""


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """A Stan program with its samples. A family writes the abstract members; the rest may help."""

    samples: tuple[Sample, ...]
    family: str

    program: ClassVar[str]
    effect: ClassVar[str] = DIFFERENCE
    """The quantity that H0 fixes at 0, when the program's `has_effect` is 0."""
    estimand: ClassVar[str] = DIFFERENCE
    """The quantity that a result leads with."""
    is_sampled: ClassVar[bool] = True
    """False for a model with no program, whose `exact` and `marginal` say everything."""
    leads_with_evidence: ClassVar[bool] = False
    is_discrete: ClassVar[bool] = False

    @abstractmethod
    def settings(self, part: Part) -> dict[str, Any]:
        """The program's data, other than the rows and `has_effect`: mostly its priors."""

    @property
    @abstractmethod
    def quantities(self) -> dict[str, Quantity]:
        """What to report, by its name in the program."""

    @property
    @abstractmethod
    def words(self) -> Words: ...

    @property
    @abstractmethod
    def classical(self) -> Classical: ...

    def alternative_parts(self) -> list[Part]:
        return [Part(EVERYWHERE)]

    def estimates_part(self) -> Part:
        return Part(EVERYWHERE)

    def null_part(self) -> Part | None:
        return Part(self.null_interval)

    def compressed(self, sample: Sample) -> Sample:
        """A few weighted rows with the sample's likelihood."""
        return sample.tally

    @property
    def finer_rows(self) -> list[Sample] | None:
        """If the compression is not exact, rows to check it against, and then `refined` too."""
        return None

    def refined(self) -> Self:
        raise NotImplementedError

    def guesses(self, part: Part) -> list[dict[str, float]]:
        """Values of the program's parameters near each peak that the posterior could have."""
        return []

    def exact(self) -> tuple[MarginalLikelihood, BayesFactor] | None:
        return None

    def exact_factor(self) -> BayesFactor | None:
        known = self.exact()
        return known and known[1]

    def marginals_under_h1(self) -> dict[str, Marginal]:
        """The effect's exact posterior, where H1's priors are not those of the estimates."""
        return {}

    @property
    def is_exact(self) -> bool:
        """Whether `exact` and `log_bf_at` give values."""
        return False

    def log_bf_at(self, scales: Array) -> tuple[Array, Array]:
        """log BF10, and its error, at other scales of the prior."""
        raise NotImplementedError

    def marginal(self, name: str, regions: Sequence[Region] = (EVERYWHERE,)) -> Marginal | None:
        """A quantity's exact posterior, with the effect cut to these regions, if that is known."""
        return None

    def with_samples(self, samples: tuple[Sample, ...]) -> Self:
        return replace(self, samples=samples)

    def columns(self, rows: Sample) -> Mapping[str, Array]:
        """What the program takes of each row, beside its value and its weight."""
        return rows.columns

    def effect_prior_density(self, values: Array) -> Array | None:
        """H1's, where it has a closed form."""
        return None

    def problems(self, quantities: Draws) -> list[str]:
        return []

    def notes(self) -> list[str]:
        return []

    def cautions(self) -> list[str]:
        """The notes that a row of a batch has too."""
        return []

    def quantity(self, name: str) -> Quantity:
        return self.quantities[name]

    @property
    def margin(self) -> Margin | None:
        return None

    @property
    def data_alone(self) -> Estimate:
        """The estimate that no prior has moved."""
        return Estimate(self.classical.difference, self.classical.standard_error)

    def is_pulled(self, estimate: float) -> bool:
        """Whether a prior that the caller stated has a say in this estimate."""
        return False

    @property
    def null_interval(self) -> Region | None:
        return None

    @property
    def improper(self) -> tuple[str, ...]:
        return ()

    @property
    def is_rate(self) -> bool:
        return False

    @property
    def has_mass_at_zero(self) -> bool:
        return False

    @property
    def pairs(self) -> tuple[Sample, Sample] | None:
        """The two columns of paired data."""
        return None

    @property
    def reference(self) -> float:
        """What a single sample is compared with."""
        return 0.0

    @property
    def baseline(self) -> float:
        """What a relative difference is a share of."""
        groups = self.pairs or self.samples
        return groups[1].mean if groups[1:] else self.reference

    @property
    def residuals(self) -> tuple[Sample, ...]:
        """The samples, less what any covariates explain."""
        return self.samples

    @property
    def comparable(self) -> tuple[Sample, ...] | None:
        """Where the family is right about means only: values that stand for new ones."""
        return None

    @property
    def lacks_predictions(self) -> str | None:
        """Why the model has no likelihood or new value for each observation, if it has none."""
        if not self.is_sampled:
            return f"a {self.words.name} has no model of each value"
        if self.source.per:
            return "a ratio of sums has no model of each value"
        return None if self.has_observations else "this fit has only their summary"

    @property
    def has_observations(self) -> bool:
        return bool(self.samples) and all(sample.observed for sample in self.samples)

    @property
    def observed(self) -> Observed | None:
        x, *y = self.samples
        difference = x.mean - (y[0].mean if y else self.reference)
        return Observed(difference, difference / (pooled_sd(self.samples) or math.nan))

    @property
    def group_means(self) -> list[float]:
        return [sample.mean for sample in self.pairs or self.samples]

    @property
    def shared_scale(self) -> tuple[float, Any]:
        """The SD that makes effects comparable between metrics, and the default prior in it."""
        return pooled_sd(self.samples) if self.estimand == DIFFERENCE else 1, DEFAULT_PRIOR

    @property
    def variance_removed(self) -> float | None:
        return None

    @property
    def filled(self) -> int:
        """How many rows were kept though they lack a covariate."""
        adjusted = (sample for sample in self.samples if sample.source.covariates)
        return round(sum(sample.weights[sample.lacks_covariate].sum() for sample in adjusted))

    @property
    def sizes(self) -> list[int]:
        return [sample.n for sample in self.samples]

    @property
    def size_in_words(self) -> str:
        return " and ".join(f"{n:,}" for n in self.sizes)

    @property
    def contrast(self) -> str:
        return " − ".join(sample.label for sample in self.samples)

    @property
    def source(self) -> Source:
        return next((sample.source for sample in self.pairs or self.samples), Source())

    @property
    def subject(self) -> str:
        """The contrast, with the columns that give a long table's labels their meaning."""
        outcome, by, *_ = self.source
        if not by:
            return self.contrast
        return f"{self.contrast} ({'' if self.source.per else f'{outcome} '}by {by})"

    @property
    def printed(self) -> list[str]:
        return [name for name, quantity in self.quantities.items() if quantity.printed]

    @property
    def stan_program(self) -> Program:
        return shipped(self.program)

    @cached_property
    def rows(self) -> list[Sample]:
        return [self.compressed(sample) for sample in self.samples]

    def data(self, part: Part, rows: Sequence[Sample], *write: str) -> str:
        """All of the program's data, as JSON. `write` may name "log_lik" and "y_rep"."""
        data: dict[str, Any] = {}
        for group, own in zip(["x", "y"] if len(rows) == 2 else [""], rows, strict=True):
            suffix = f"_{group}" if group else ""
            data |= {f"N{suffix}": len(own.values), group or "d": own.values}
            columns = {"weight": own.weights, **self.columns(own)}
            data |= {name + suffix: column for name, column in columns.items()}
        data |= {"has_effect": int(part.region is not None)} | self.settings(part)
        return stan_json(
            data | {f"write_{name}": int(name in write) for name in ("log_lik", "y_rep")}
        )

    def name_of(self, sample: Sample) -> str:
        """For an error message."""
        if self.pairs:
            return f"The difference {sample.label}"
        argument = "xy"[self.samples.index(sample)]
        return argument if sample.label == argument else f"{argument} ({sample.label!r})"

    def reported(self, table: Draws) -> Draws:
        """Stan calls a parameter that can be switched off `name.1`."""
        return {name: table[name if name in table else f"{name}.1"] for name in self.quantities}

    def effects(self, table: Draws) -> Array:
        return table[self.effect if self.effect in table else f"{self.effect}.1"]

    @cached_property
    def data_id(self) -> str:
        return data_id(self.samples)

    def own(self, marginal: MarginalLikelihood) -> MarginalLikelihood:
        """The value, marked with what it can be compared with."""
        marks = {
            "data_id": self.data_id,
            "mass_at_zero": self.has_mass_at_zero,
            "discrete": self.is_discrete,
        }
        return replace(marginal, improper=self.improper, **marks)  # type: ignore[arg-type]


def is_pulled_by(tested: Hypotheses, estimate: float, alone: Estimate) -> bool:
    """Whether a test's stated prior expects an effect, or shrinks it by half a standard error."""
    is_shrunk = abs(estimate - alone.difference) > alone.error / 2
    return tested.is_stated and (tested.prior.loc != 0 or is_shrunk)


def one_sample_contrast(model: Model) -> str:
    label, mu = model.samples[0].label, model.reference
    return label if model.pairs else f"{label} {'+' if mu < 0 else '−'} {abs(mu):.10g}"
