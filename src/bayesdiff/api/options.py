"""The options that every fit shares."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict, get_args

from bayesdiff.core.errors import InputError, seed_from
from bayesdiff.core.intervals import Interval
from bayesdiff.engines import settle
from bayesdiff.fit.model_fit import fit_model
from bayesdiff.models.base import Model
from bayesdiff.results.result import Result

Null = float | tuple[float, float]


class SamplingOptions(TypedDict, total=False):
    """Keywords of everything that samples.

    Attributes:
        rng: A seed or a NumPy Generator. The same seed gives the same result.
        engine: "auto", "cmdstan" or "embedded".
        draws: Draws from each chain; 2,000.
        warmup: Iterations before them. Built-in models start at their mode and need only 120.
        chains: 4.
        target_accept: NUTS's target acceptance rate; 0.85.
        progress: Whether to show a bar after two seconds; by default in terminals and notebooks.
    """

    rng: Any
    engine: str
    draws: int
    warmup: int
    chains: int
    target_accept: float
    progress: bool


class FitOptions(SamplingOptions, total=False):
    """The sampling options, and those of a built-in model's fit.

    Attributes:
        sampler: "nuts", or "importance", which is several times quicker and less precise. It
            falls back to NUTS where it fails its checks.
        ci_prob: The intervals' probability; 0.95.
        ci_kind: "hdi" for the shortest, which is the default, or "eti" for equal tails.
    """

    sampler: str
    ci_prob: float
    ci_kind: str


def refuse_others(given: Iterable[str], legal: Iterable[str]) -> None:
    """Refuse a keyword that the function does not take, and name those that do."""
    if not (unknown := sorted(set(given) - set(legal))):
        return
    # Read from the signatures, so that no list of them can fall behind.
    public = vars(sys.modules["bayesdiff"]).items()
    takers = [
        name for name, each in public if inspect.isfunction(each) and unknown[0] in _keywords(each)
    ]
    remedy = f"it belongs to {', '.join(sorted(takers))}" if takers else "check its spelling"
    raise InputError(f"{unknown[0]} is not an option here; {remedy}.")


def _keywords(function: Callable[..., Any]) -> set[str]:
    found = set()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is not parameter.VAR_KEYWORD:
            found.add(name)
        else:
            found.update(*(options.__annotations__ for options in get_args(parameter.annotation)))
    return found


def fit(model: Model, options: Mapping[str, Any]) -> Result:
    refuse_others(options, FitOptions.__annotations__)
    rest: dict[str, Any] = dict(options)
    ci = Interval().but(rest.pop("ci_prob", None), rest.pop("ci_kind", None))
    seed = seed_from(rest.pop("rng", None))
    return Result(fit_model(model, settle(**rest), seed), ci)
