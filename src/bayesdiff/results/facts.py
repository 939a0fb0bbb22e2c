"""The plain facts of a fit, as a result gives them."""

from dataclasses import dataclass

from bayesdiff.core.classical import Classical
from bayesdiff.core.evidence import BayesFactor
from bayesdiff.engines import EMBEDDED
from bayesdiff.fit.model_fit import Fit
from bayesdiff.models.study import Observed
from bayesdiff.results import sources


@dataclass(frozen=True, eq=False, repr=False)
class FitFacts:
    """What was fitted, to what, and how."""

    fit: Fit

    @property
    def contrast(self) -> str:
        return self.fit.model.study.contrast

    @property
    def omitted(self) -> int:
        """How many values, or pairs, were left out as missing."""
        return sources.omitted(self.fit.model.study)

    @property
    def classical(self) -> Classical | None:
        """The frequentist test to compare with. A user's program has none."""
        return self.fit.model.classical

    @property
    def observed(self) -> Observed | None:
        """The samples' own difference and Cohen's d, which no prior or covariate has moved."""
        return self.fit.model.study.observed

    @property
    def variance_removed(self) -> float | None:
        """The share of the difference's variance that the covariates explain, if there are any."""
        adjustment = self.fit.model.study.adjustment
        return adjustment.variance_removed if adjustment else None

    @property
    def heterogeneity(self) -> BayesFactor | None:
        """For `meta`, the evidence that the studies differ. None if they are taken not to."""
        return self.fit.model.heterogeneity

    @property
    def family(self) -> str:
        return self.fit.model.family

    @property
    def priors(self) -> dict[str, str]:
        return self.fit.model.words.priors

    @property
    def engine(self) -> str:
        return (EMBEDDED if self.sampler == "importance" else self.fit.sampling).engine

    @property
    def sampler(self) -> str:
        """The one that ran: "nuts", "importance", or for a test that needs none, "exact"."""
        return self.fit.sampler

    @property
    def seed(self) -> int:
        """Pass it as `rng` to repeat the fit."""
        return self.fit.seed
