"""A model: a study, a question about it, and the ways to an answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from bayesdiff.core.arrays import Draws
from bayesdiff.core.classical import Classical
from bayesdiff.core.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.core.hypotheses import DEFAULT_PRIOR, Hypotheses
from bayesdiff.core.samples import Moments, Sample
from bayesdiff.models.program import StanProgram
from bayesdiff.models.quantities import Quantity
from bayesdiff.models.study import Study
from bayesdiff.models.words import Margin, Words
from bayesdiff.numerics.likelihood import Likelihood
from bayesdiff.numerics.marginal import Marginal


class Estimate(NamedTuple):
    difference: float
    error: float


class ClosedForm(ABC):
    """What is known of a model without draws."""

    @property
    @abstractmethod
    def likelihood(self) -> Likelihood:
        """That of the model's effect."""

    @abstractmethod
    def evidence_at_zero(self) -> MarginalLikelihood:
        """The marginal likelihood of an effect of 0, in the data's own units."""

    @abstractmethod
    def marginal(self, name: str) -> Marginal:
        """A quantity's posterior, which no hypothesis restricts."""

    def likelihood_at(self, moments: Sequence[Moments]) -> Likelihood | None:
        """That of other samples, many at once, if it needs only their moments."""
        return None


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """It has a `program`, a `closed_form`, or both. The defaults suit a test of delta."""

    study: Study
    family: str
    tested: Hypotheses

    effect: ClassVar[str] = "delta"
    """The quantity that H0 fixes at 0."""
    estimand: ClassVar[str] = "delta"
    """The quantity that a result leads with."""
    leads_with_evidence: ClassVar[bool] = True

    @property
    @abstractmethod
    def quantities(self) -> dict[str, Quantity]: ...

    @property
    @abstractmethod
    def words(self) -> Words: ...

    @property
    @abstractmethod
    def classical(self) -> Classical: ...

    @property
    def program(self) -> StanProgram | None:
        return None

    @property
    def closed_form(self) -> ClosedForm | None:
        return None

    @property
    def on_effect(self) -> Hypotheses:
        """`tested`, about the effect. It is the program's `own` itself, where they are the same."""
        return self.tested

    def under_h1(self, effect: Marginal) -> dict[str, Marginal]:
        """All that follows from the effect's posterior under H1."""
        return {self.effect: effect}

    @property
    def untestable(self) -> str | None:
        """Why there can be no Bayes factor."""
        return None

    @property
    def heterogeneity(self) -> BayesFactor | None:
        """That of studies that differ, over studies that share one effect."""
        return None

    @property
    def margin(self) -> Margin | None:
        return self.tested.margin and Margin(self.effect, self.tested)

    @property
    def data_alone(self) -> Estimate:
        """The estimate that no prior has moved."""
        return Estimate(self.classical.difference, self.classical.standard_error)

    def is_pulled(self, estimate: float) -> bool:
        """Whether a stated prior expects an effect, or shrinks it by half a standard error."""
        if not self.tested.is_stated:
            return False
        alone = self.data_alone
        return self.tested.prior.loc != 0 or abs(estimate - alone.difference) > alone.error / 2

    @property
    def group_means(self) -> list[float]:
        return [sample.mean for sample in self.study.groups]

    @property
    def shared_scale(self) -> tuple[float, Any]:
        """The SD that makes effects comparable between metrics, and the default prior in it."""
        return 1, DEFAULT_PRIOR

    @property
    def is_rate(self) -> bool:
        return False

    @property
    def comparable(self) -> tuple[Sample, ...] | None:
        """Where the family is right about means only: values that stand for new ones."""
        return None

    def problems(self, draws: Draws) -> list[str]:
        """`draws` may be empty if there is a closed form."""
        return [*filter(None, [self.tested.conflict()])]

    def notes(self) -> list[str]:
        return []

    def cautions(self) -> list[str]:
        """The notes that a row of a batch has too."""
        return []
