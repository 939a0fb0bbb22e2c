"""What the rest of the package needs to know about a model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bayesdiff.arrays import Array, Draws, Numbers
from bayesdiff.classical import Classical
from bayesdiff.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.models.likelihoods import Likelihood
from bayesdiff.numerics.transforms import unbounded
from bayesdiff.samples import Points, Sample, data_id

Bounds = dict[str, tuple[Numbers, Numbers]]


class Part(NamedTuple):
    """One run of the Stan program: a hypothesis, or one side of a hypothesis with a gap in it.

    `prior` is the part of the program's data that states the prior.
    """

    prior: Mapping[str, Any]
    log_weight: float = 0.0


class Nested(NamedTuple):
    """What Savage-Dickey needs: the tested parameter, its bounds and its prior density at 0."""

    quantity: str
    draws: Array
    low: Numbers
    high: Numbers
    log_prior_at_zero: float


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """A Stan program with its data and priors. `params` are draws under Stan's column names."""

    samples: tuple[Sample, ...]
    family: str

    program: ClassVar[str]
    lead: ClassVar[str] = "mean_diff"
    """The quantity that the hypotheses are about."""
    shown: ClassVar[tuple[str, ...]]
    """The quantities that a printed result has room for."""

    @abstractmethod
    def alternative_parts(self) -> list[Part]: ...

    @abstractmethod
    def null_part(self) -> Part | None: ...

    @abstractmethod
    def _summarise(self, sample: Sample) -> Points:
        """A few weighted points with the sample's likelihood, in the program's units."""

    @abstractmethod
    def bounds(self, part: Part, params: Draws) -> Bounds:
        """The declared bounds of those parameters that have any."""

    @abstractmethod
    def guesses(self, part: Part) -> list[dict[str, float]]:
        """A point inside the bounds near each peak that the posterior could have."""

    @abstractmethod
    def quantities(self, params: Draws) -> Draws:
        """What is reported, in the data's own units."""

    @abstractmethod
    def likelihoods(self, params: Draws) -> list[Likelihood]:
        """One for each sample."""

    @abstractmethod
    def prior_params(self, rng: np.random.Generator, size: Numbers) -> Draws | None:
        """Draws from H1's prior, or None if it is improper."""

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """Words for the "model", "H1" and "H0"."""

    @abstractmethod
    def describe_priors(self) -> dict[str, str]: ...

    @property
    @abstractmethod
    def classical(self) -> Classical: ...

    def nested(self, params: Draws) -> Nested | None:
        """None where H0 is not H1 at one value of one parameter."""
        return None

    def moved(self, params: Draws, tested: Array) -> tuple[Draws, Array]:
        """The parameters with the tested one changed, and the log prior terms that involve it."""
        raise NotImplementedError

    def lead_prior_density(self, values: Array) -> Array | None:
        """H1's prior density of the lead quantity, where it has a closed form."""
        return None

    def exact(self) -> tuple[MarginalLikelihood, BayesFactor] | None:
        return None

    def refined(self, params: Draws) -> Self | None:
        """A model with finer points, if these miss the full likelihood at some of the draws."""
        return None

    def problems(self, params: Draws) -> list[str]:
        return []

    def without_moments(self, quantities: Draws) -> list[str]:
        """The quantities whose posterior has no mean or SD worth the name."""
        return []

    def notes(self) -> list[str]:
        return []

    @property
    def improper(self) -> tuple[str, ...]:
        return ()

    @property
    def pairs(self) -> tuple[Sample, Sample] | None:
        """The two columns of paired data."""
        return None

    @property
    def reference(self) -> float:
        """What a single sample is compared with."""
        return 0.0

    @property
    def contrast(self) -> str:
        return " − ".join(sample.label for sample in self.samples)

    @property
    def sigma_is_scale(self) -> bool:
        """Whether sigma is a Student-t scale, and not an SD."""
        return False

    @property
    def has_mass_at_zero(self) -> bool:
        return False

    def _standardised(self, values: Array) -> Array:
        return values

    @cached_property
    def points(self) -> list[Points]:
        return [self._summarise(sample) for sample in self.samples]

    def all_points(self) -> list[Points]:
        """Every distinct value with its count, in the program's units."""
        tables = (sample.distinct for sample in self.samples)
        return [Points(self._standardised(values), counts) for values, counts in tables]

    def data(self, part: Part, *, pointwise: bool = False) -> dict[str, Any]:
        """The program's data: in brief, or with every distinct value, for `log_lik`."""
        points = self.all_points() if pointwise else self.points
        names = [("N", "d", "weight")]
        if len(points) == 2:
            names = [(f"N_{group}", group, f"weight_{group}") for group in "xy"]
        observed: dict[str, Any] = {"pointwise": int(pointwise)}
        for keys, (values, weights) in zip(names, points, strict=True):
            observed.update(zip(keys, (len(values), values, weights), strict=True))
        return observed | dict(part.prior)

    def log_likelihood(self, params: Draws, points: list[Points]) -> Array:
        groups = zip(self.likelihoods(params), points, strict=True)
        return np.sum([likelihood.log_likelihood(group) for likelihood, group in groups], axis=0)

    def unconstrain(self, part: Part, params: Draws, names: list[str]) -> Array:
        """The draws as Stan samples them, with a last axis over `names`."""
        bounds, free = self.bounds(part, params), (-math.inf, math.inf)
        return np.stack([unbounded(params[n], *bounds.get(n, free)) for n in names], axis=-1)

    @cached_property
    def data_id(self) -> str:
        return data_id(self.samples)

    def marginal(self, log_value: float, error: float, method: str) -> MarginalLikelihood:
        return MarginalLikelihood(
            float(log_value), error, method, self.improper, self.data_id, self.has_mass_at_zero
        )


def inside(value: float, low: float, high: float, margin: float) -> float:
    """The value, or the nearest one that is `margin` (at most a quarter of the way) inside."""
    margin = min(margin, (high - low) / 4)
    return min(max(value, low + margin), high - margin)
