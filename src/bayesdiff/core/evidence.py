"""Marginal likelihoods and Bayes factors: log-scale values that carry their errors."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core.errors import InputError, require_number

# Jeffreys' grades, in the wording of Lee and Wagenmakers, by the Bayes factor that each starts at.
GRADES = {1: "anecdotal", 3: "moderate", 10: "strong", 30: "very strong", 100: "extreme"}
ROUTE_NAMES = {
    "exact": "exact",
    "importance": "importance sampling",
    "bridge": "bridge sampling",
    "savage_dickey": "Savage-Dickey",
    "pinned": "pinned effect",
}
CHECKS = ("savage_dickey", "pinned")
"""The routes that only check the others, and never give a result's Bayes factor."""


def format_from_log(log_value: float, digits: int = 4) -> str:
    """Print exp(log_value), even where that overflows a float."""
    exponent, fraction = divmod(log_value / math.log(10), 1)
    if -4 <= exponent < 6:
        return f"{math.exp(log_value):#.{max(digits, int(exponent) + 1)}g}".rstrip(".")
    mantissa, carry = f"{10**fraction:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry)}"


def _exp(log_value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.exp(log_value))


@dataclass(frozen=True)
class Correction:
    """What was added to a log marginal likelihood, to make one prior integrate to 1.

    Attributes:
        statement: The prior's statement, or the declaration of a parameter whose prior is flat.
        log_size: The amount added.
    """

    parameter: str
    statement: str
    log_size: float

    def __str__(self) -> str:
        return f"{self.log_size:+.4g} for the prior of {self.parameter} in `{self.statement}`"


@dataclass(frozen=True, repr=False)
class MarginalLikelihood:
    """The probability density of the data under one model, on the log scale.

    Attributes:
        log_value: The natural log, in the data's own units.
        error: The standard error of `log_value`.
        method: "exact", "importance" or "bridge".
        improper: The model's improper priors. They cancel only against the same ones.
        data_id: A digest of the observations, where bayesdiff knows which they are.
        mass_at_zero: Whether zeros in the data have a probability, and not a density.
        discrete: Whether every value has.
        problems: Cautions that are not grave enough to withhold the value.
        seed: With `engine`, what repeats a call of `marginal_likelihood`.
        corrections: Those made to the priors of your own program. `log_value` includes them.

    Examples:
        >>> print(bd.MarginalLikelihood(-11.8473, 0.0002))
        log marginal likelihood -11.8473 ± 0.0002 (bridge)
    """

    log_value: float
    error: float
    method: str = "bridge"
    improper: tuple[str, ...] = ()
    data_id: str | None = None
    mass_at_zero: bool = False
    problems: tuple[str, ...] = ()
    seed: int | None = None
    engine: str | None = None
    discrete: bool = False
    corrections: tuple[Correction, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        names = ("log_value", "error", "method", "improper", "problems", "seed", "engine")
        corrections = [asdict(correction) for correction in self.corrections]
        return {name: getattr(self, name) for name in names} | {"corrections": corrections}

    def with_error(self) -> str:
        text = f"{self.log_value:.4f} ± {self.error:.2g} ({self.method})"
        if self.improper:
            text += f", up to the constant of the improper prior on {', '.join(self.improper)}"
        return text

    def __repr__(self) -> str:
        corrections = (f"Corrected by {correction}" for correction in self.corrections)
        problems = (f"Problem: {problem}" for problem in self.problems)
        return "\n".join([f"log marginal likelihood {self.with_error()}", *corrections, *problems])


@dataclass(frozen=True, repr=False)
class BayesFactor:
    """How many times better H1 predicted the data than H0.

    Attributes:
        log_bf10: The natural log, which never overflows.
        error: The standard error of `log_bf10`.
        method: "exact", "importance", "bridge", "savage_dickey" or "pinned".

    Examples:
        >>> bd.BayesFactor(-2.5, 0.01, "bridge").label
        'strong evidence for H0'
    """

    log_bf10: float
    error: float
    method: str

    @property
    def bf10(self) -> float:
        """Infinite above 1e308; `log_bf10` and the printed form still hold the value."""
        return _exp(self.log_bf10)

    @property
    def bf01(self) -> float:
        return _exp(-self.log_bf10)

    @property
    def grade(self) -> str:
        return GRADES[max(start for start in GRADES if abs(self.log_bf10) >= math.log(start))]

    @property
    def label(self) -> str:
        """Jeffreys' verbal label, such as "very strong evidence for H1"."""
        return f"{self.grade} evidence for {'H1' if self.log_bf10 >= 0 else 'H0'}"

    def probability(self, prior_odds: float = 1) -> float:
        """The posterior probability of H1, given its prior odds against H0."""
        odds = require_number("prior_odds", prior_odds, positive=True)
        return float(special.expit(self.log_bf10 + math.log(odds)))

    def to_dict(self) -> dict[str, Any]:
        names = ("log_bf10", "bf10", "bf01", "error", "method", "label")
        return {name: getattr(self, name) for name in names} | {"probability": self.probability()}

    def __float__(self) -> float:
        return self.bf10

    def __repr__(self) -> str:
        return (
            f"BF10 = {format_from_log(self.log_bf10)} "
            f"(log {self.log_bf10:.4f} ± {self.error:.2g}, {self.method}): {self.label}"
        )


def require_same_measure(kinds: Iterable[tuple[bool, bool]]) -> None:
    """For each model, whether zeros have a probability, and whether all values do."""
    if len(set(kinds)) > 1:
        raise InputError(
            "A count or hurdle model gives a probability to values that the other families give "
            "a density, so they cannot be compared."
        )


def _require_comparable(models: Sequence[MarginalLikelihood]) -> None:
    for model in models:
        if not isinstance(model, MarginalLikelihood):
            raise InputError(
                f"Got a {type(model).__name__}; give what bayesdiff.marginal_likelihood returns, "
                "or a result's .marginal_likelihood."
            )
    if len({model.data_id for model in models} - {None}) > 1:
        raise InputError("The marginal likelihoods are of different data; fit the same data.")
    require_same_measure((model.mass_at_zero, model.discrete) for model in models if model.data_id)
    if len(improper := {model.improper for model in models}) > 1:
        kinds = " against ".join(sorted(", ".join(names) or "none" for names in improper))
        raise InputError(
            f"The models do not share their improper priors ({kinds}), so their ratio is "
            "arbitrary; give them proper priors, as a named family= of two_groups does, or compare "
            "them by LOO."
        )


def _method_of(models: Sequence[MarginalLikelihood]) -> str:
    methods = {model.method for model in models} - {"exact"}
    return "exact" if not methods else "importance" if methods == {"importance"} else "bridge"


def bayes_factor(evidence1: MarginalLikelihood, evidence0: MarginalLikelihood) -> BayesFactor:
    """The Bayes factor of one model over another, from their marginal likelihoods.

    Raises:
        InputError: If the two are of different data, or do not share their improper priors.

    Examples:
        >>> h1, h0 = bd.MarginalLikelihood(-11.2, 0.01), bd.MarginalLikelihood(-12.2, 0.01)
        >>> round(bd.bayes_factor(h1, h0).bf10, 2)
        2.72
    """
    _require_comparable([evidence1, evidence0])
    return BayesFactor(
        evidence1.log_value - evidence0.log_value,
        math.hypot(evidence1.error, evidence0.error),
        _method_of([evidence1, evidence0]),
    )


def mixture(
    models: Sequence[MarginalLikelihood], log_weights: Sequence[float]
) -> MarginalLikelihood:
    """The marginal likelihood of a mixture of models with these log prior probabilities."""
    terms = np.array([model.log_value for model in models]) + log_weights
    errors = special.softmax(terms) * [model.error for model in models]
    return replace(
        models[0],
        log_value=float(np.logaddexp.reduce(terms)),
        error=float(np.linalg.norm(errors)),
        method=_method_of(models),
    )


def model_probabilities(
    models: Mapping[str, MarginalLikelihood], *, prior: Mapping[str, float] | None = None
) -> Any:
    """Posterior probabilities of several models of the same data.

    Args:
        models: Marginal likelihoods by name.
        prior: Prior weights by name, on any scale. Equal by default.

    Returns:
        A DataFrame by model: log_marginal_likelihood, prior, probability and its error.

    Examples:
        >>> models = {"a": bd.MarginalLikelihood(-1, 0.01), "b": bd.MarginalLikelihood(-2, 0.01)}
        >>> bd.model_probabilities(models)["probability"].round(2).tolist()
        [0.73, 0.27]
    """
    import pandas as pd

    if not isinstance(models, Mapping) or len(models) < 2:
        raise InputError("models needs a dict of two or more marginal likelihoods, by name.")
    _require_comparable(list(models.values()))
    prior = dict.fromkeys(models, 1.0) if prior is None else prior
    if set(prior) != set(models):
        raise InputError(f"prior names {list(prior)}; give a weight to each of {list(models)}.")
    weights = np.array([require_number(f"prior[{n!r}]", prior[n], positive=True) for n in models])
    log_values = np.array([model.log_value for model in models.values()])
    posterior = special.softmax(log_values + np.log(weights))
    jacobian = np.diag(posterior) - np.outer(posterior, posterior)
    errors = np.linalg.norm(jacobian * [model.error for model in models.values()], axis=1)
    columns = {"log_marginal_likelihood": log_values, "prior": weights / weights.sum()}
    return pd.DataFrame(columns | {"probability": posterior, "error": errors}, index=list(models))
