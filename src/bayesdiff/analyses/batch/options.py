"""A batch's options, checked once, as the way in which each metric is compared."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayesdiff.analyses.batch.comparing import TESTS, Comparer, defaults_of
from bayesdiff.analyses.batch.reading import Reader
from bayesdiff.api.options import FitOptions
from bayesdiff.core.errors import InputError, require_choice, require_number
from bayesdiff.core.hypotheses import UNITS
from bayesdiff.core.intervals import Interval
from bayesdiff.engines import settle
from bayesdiff.engines.base import Sampling
from bayesdiff.models.choice import trial_samples
from bayesdiff.models.quantities import DIFFERENCE
from bayesdiff.tables.wording import as_text, listed, quoted, spelling_key

BY_METRIC = ("better", "at_least", "null", "alternative", "prior", "family", "units")
"""Each of these is for every metric, or is a dict by metric."""


def refuse_unknown(test: str, options: Mapping[str, Any]) -> None:
    require_choice("test", test, TESTS)
    legal = {*defaults_of(test), *FitOptions.__annotations__, "better", "at_least"}
    if unknown := sorted(set(options) - (legal - {"x", "y", "options", "counts"})):
        takers = [repr(other) for other in TESTS if unknown[0] in defaults_of(other)]
        where = f"; it belongs to test={' or '.join(takers)}" if takers else ""
        raise InputError(f"{unknown[0]} is not an option of test={test!r} in a batch{where}.")


def comparers(
    test: str, options: dict[str, Any], metrics: list[Any], many_arms: bool
) -> dict[Any, Comparer]:
    """Metrics with the same options share one, so that their rows can be computed together."""
    dicts = {name: options[name] for name in BY_METRIC if isinstance(options.get(name), Mapping)}
    shared = {name: value for name, value in options.items() if name not in dicts}
    own: dict[Any, dict[str, Any]] = {metric: {} for metric in metrics}
    for name, given in dicts.items():
        for metric, value in zip(_named(name, given, metrics), given.values(), strict=True):
            own[metric][name] = value
    made: dict[str, Comparer] = {}
    for metric, extra in own.items():
        try:
            if repr(extra) not in made:
                made[repr(extra)] = _comparer(test, shared | extra, many_arms)
        except InputError as error:
            raise InputError(f"For {quoted(metric)}: {error}" if extra else str(error)) from None
    return {metric: made[repr(extra)] for metric, extra in own.items()}


def _named(option: str, given: Mapping[Any, Any], metrics: list[Any]) -> list[Any]:
    """The real metrics: exact matches, else those that ignore case and stray spaces."""
    exact = {as_text(metric): metric for metric in metrics}
    loose = {spelling_key(metric): metric for metric in metrics}
    if strays := [name for name in given if spelling_key(name) not in loose]:
        raise InputError(
            f"{option} names {strays[0]!r}, which is not a metric; use one of {listed(metrics)}."
        )
    return [exact.get(as_text(name), loose[spelling_key(name)]) for name in given]


def _comparer(test: str, options: dict[str, Any], many_arms: bool) -> Comparer:
    """Refuse now what would fail every row, and fix the engine so that all workers agree."""
    given: dict[str, Any] = {"sampler": "importance", "nan_policy": "omit"}
    given |= {name: value for name, value in options.items() if value is not None}
    sampling = settle(**{k: v for k, v in given.items() if k in Sampling.__dataclass_fields__})
    ci = Interval().but(given.get("ci_prob"), given.get("ci_kind"))
    require_choice("better", better := given.pop("better", "higher"), ("higher", "lower"))
    require_choice("units", units := given.get("units", "data"), UNITS)
    if (at_least := given.pop("at_least", None)) is not None:
        at_least = require_number("at_least", at_least)
    if given.keys().isdisjoint(("prior", "null")):  # or a baseline of 0 would fail for nothing
        given.pop("units", None)
    reader = Reader(ci, many_arms, 1 if better == "higher" else -1, at_least, units)
    given |= {"engine": sampling.engine, "progress": False}
    comparer = Comparer(test, given, replace(sampling, progress=False), reader)
    model = comparer.model(*trial_samples(given.get("family"), given.get("lower")))
    if program := model.program:
        program.settings(program.estimates_part)
    if at_least is not None and model.estimand != DIFFERENCE:
        raise InputError(
            f"at_least needs a difference in means, which family={model.family!r} does not give; "
            "give an interval as null instead."
        )
    return replace(comparer, is_quick=bool(comparer.kind_of(model)))
