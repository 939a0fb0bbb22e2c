"""Every metric, every arm against the control, in every segment."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesdiff.analyses.averaging import Averaged, ttest_averaged
from bayesdiff.analyses.batch.dispatch import Task, cores, outcomes
from bayesdiff.api.groups import two_groups
from bayesdiff.api.options import FitOptions
from bayesdiff.api.ttests import test_of, ttest_independent, ttest_paired
from bayesdiff.core.errors import (
    InputError,
    require_choice,
    require_number,
    require_whole,
    seed_from,
)
from bayesdiff.core.inputs import two_samples
from bayesdiff.core.intervals import Interval
from bayesdiff.core.progress import track
from bayesdiff.engines import settle
from bayesdiff.models.base import Part
from bayesdiff.models.choice import two_group_model, with_hypotheses
from bayesdiff.numerics.multiplicity import adjusted_probabilities
from bayesdiff.results.wording import centre_of

if TYPE_CHECKING:
    from bayesdiff.analyses.batch.experiment import Comparison, Experiment
    from bayesdiff.tables.selection import Pair

TESTS: dict[str, Callable[..., Any]] = {
    "two_groups": two_groups,
    "independent": ttest_independent,
    "paired": ttest_paired,
    "averaged": ttest_averaged,
}
_WORTH_PROCESSES = 16  # fewer comparisons finish before new processes have imported SciPy
_NUMBERS = [
    "estimate",
    "sd",
    "hdi_low",
    "hdi_high",
    "prob_positive",
    "log_bf10",
    "error",
    "probability",
]
_COLUMNS = [
    "n_x",
    "n_y",
    "omitted",
    *_NUMBERS,
    "adjusted_probability",
    "family",
    "seed",
    "problems",
]


def batch(
    frame: Any,
    *,
    metrics: Sequence[str],
    by: str,
    control: Any,
    segments: str | Sequence[str] = (),
    test: str = "two_groups",
    id: str | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    rng: Any = None,
    progress: bool | None = None,
    labels: str | None = None,
    **options: Any,
) -> Any:
    """Compare each arm with the control, on each metric, within each segment.

    A comparison that fails is a row with its reason under `problems`. So is one that Ctrl-C cut
    off: the finished rows are returned. Missing values are left out, and counted under `omitted`.

    Args:
        frame: A pandas or Polars table with one row for each unit.
        by: The column that names each row's arm, and `control` the arm to compare against.
        segments: Columns whose combinations are analysed apart.
        test: "two_groups", "independent", "paired" or "averaged".
        id: The column that names each row's unit. It matches pairs, and a unit's rows in one arm
            are averaged.
        executor: Where to run, such as Dask's `Client.get_executor()`. By default, `workers` local
            processes, one for each core.
        rng: With a comparison's metric, segment and arm, this alone sets its seed.
        labels: For labels that differ only in letter case: "exact" keeps them apart, and "merge"
            joins them. By default they are refused.
        **options: Passed to the test. `covariates` and `per` may each be a dict, by metric.

    Returns:
        A DataFrame with a row for each comparison. `estimate` is the mean of arm − control.
        `probability` is that of H1 from even odds; `adjusted_probability` learns those odds from
        the whole batch, whose estimated share of true effects is `attrs["share_of_effects"]`.

    Examples:
        >>> table = {"arm": ["A", "B"] * 4, "kg": [4.2, 5.1, 5.0, 6.3, 4.4, 4.8, 5.6, 7.0]}
        >>> bd.batch(table, metrics=["kg"], by="arm", control="A")["arm"].tolist()
        ['B']
    """
    from bayesdiff.analyses.batch.experiment import Experiment
    from bayesdiff.tables.variables import as_frame

    metrics, segments = (
        [*dict.fromkeys([n] if isinstance(n, str) else n)] for n in (metrics, segments)
    )
    options = _checked_options(test, id, options)
    beside = {name: options.pop(name) for name in ("covariates", "per") if options.get(name)}
    paired = test == "paired" or bool(options.get("paired"))
    table = Experiment(
        as_frame("frame", frame), metrics, by, control, segments, id, labels, paired, beside
    )
    if clash := {*table.segment_names} & {"metric", "arm", "control", by, *_COLUMNS}:
        raise InputError(f"A segment cannot be the column {clash.pop()!r}; rename it.")
    seed, comparisons = seed_from(rng), table.comparisons()
    workers = cores() if workers is None else require_whole("workers", workers, least=1)
    if len(comparisons) < _WORTH_PROCESSES:
        workers = 1
    tasks = (_task(table, each, test, options | {"rng": each.seed(seed)}) for each in comparisons)
    rows: dict[int, dict[str, Any]] = {}
    ci = Interval().but(options.get("ci_prob"), options.get("ci_kind"))
    about = {"seed": seed, "ci_prob": ci.prob, "ci_kind": ci.kind, "interrupted": False}
    try:
        with (
            closing(outcomes(tasks, executor, workers)) as finished,
            track("Comparing", len(comparisons), progress) as advance,
        ):
            for index, row in finished:
                rows[index] = row if isinstance(row, dict) else {"problems": f"Failed: {row!r}"}
                advance()
    except KeyboardInterrupt:
        about["interrupted"] = True
        message = f"Interrupted after {len(rows)} of {len(comparisons)} comparisons."
        warnings.warn(message, stacklevel=2)
    return _tidy(table.segment_names, comparisons, rows, about)


def _task(
    table: "Experiment", comparison: "Comparison", test: str, options: dict[str, Any]
) -> Task:
    try:
        return partial(_row, test, table.samples(comparison), options)
    except InputError as error:
        return partial(dict, problems=str(error))


def _checked_options(test: str, id: str | None, options: dict[str, Any]) -> dict[str, Any]:
    """Refuse now what would fail every row, and fix the engine so that all workers agree."""
    require_choice("test", test, TESTS)
    legal = {*inspect.signature(TESTS[test]).parameters, *FitOptions.__annotations__}
    if unknown := sorted(set(options) - (legal - {"x", "y", "counts", "options"})):
        raise InputError(f"{unknown[0]} is not an option of test={test!r} in a batch.")
    if (test == "paired" or options.get("paired")) and id is None:
        raise InputError("A paired test needs id, the column that matches pairs.")
    _check_model_options(test, options)
    sampling = {k: options.get(k) for k in ("engine", "draws", "warmup", "chains", "target_accept")}
    return (
        {"nan_policy": "omit"} | options | {"engine": settle(**sampling).engine, "progress": False}
    )


def _check_model_options(test: str, options: dict[str, Any]) -> None:
    """Build the model of data that suit every family, so that only an option can fail."""
    given = {name: p.default for name, p in inspect.signature(TESTS[test]).parameters.items()}
    given |= options
    floor = 0 if given.get("lower") is None else max(require_number("lower", given["lower"]), 0)
    x, y = floor + (floor + 1) * np.array([[1, 2, 4], [2, 3, 5]])
    pair = two_samples(x, y, given["nan_policy"] or "omit")
    if given.get("family") == "binomial":
        pair = two_samples([0, 1], [0, 1], "omit")
    prior, alternative, null, units = (given[k] for k in ("prior", "alternative", "null", "units"))
    if test == "two_groups":
        names = ("family", "expected_diff", "lower", "priors")
        model = two_group_model(pair, *(given[name] for name in names))
        with_hypotheses(model, prior, alternative, null, units).settings(Part(None))
    else:
        family, equal_var = given.get("family", "normal"), given.get("equal_var", False)
        hypotheses = prior, alternative, null, units
        test_of(pair, family, hypotheses, given["sigma_prior"], equal_var=equal_var)


def _row(test: str, pair: "Pair", options: dict[str, Any]) -> dict[str, Any]:
    try:
        if options["nan_policy"] == "raise" and any(sample.omitted for sample in pair):
            raise InputError("Some values are missing; pass nan_policy='omit'.")
        outcome = TESTS[test](*pair, **options)
    except Exception as error:
        return {"seed": options["rng"], "problems": str(error) or repr(error)}
    averaged = isinstance(outcome, Averaged)
    result = outcome.results[0] if averaged else outcome
    posterior = outcome.given_effect if averaged else outcome
    factor = outcome.bayes_factor if averaged else outcome.fit.bayes_factor
    difference, samples = (
        posterior.table([posterior.estimand])[posterior.estimand],
        result.fit.model.samples,
    )
    row = {"n_x": samples[0].n, "n_y": samples[-1].n, "omitted": result.omitted}
    row |= {"estimate": centre_of(difference), "prob_positive": posterior.probability(above=0)}
    row |= zip(
        ("sd", "hdi_low", "hdi_high"), (difference["sd"], *result.ci.ends(difference)), strict=True
    )
    if factor:
        row |= {
            "log_bf10": factor.log_bf10,
            "error": factor.error,
            "probability": factor.probability(),
        }
    family = "averaged" if averaged else result.family
    return row | {"family": family, "seed": outcome.seed, "problems": " ".join(outcome.problems)}


def _tidy(
    segments: list[str],
    comparisons: list["Comparison"],
    rows: dict[int, dict[str, Any]],
    about: dict[str, Any],
) -> Any:
    import pandas as pd

    unfinished = {"problems": "Not run, as the batch was interrupted."}
    found = pd.DataFrame(
        [rows.get(i, unfinished) for i in range(len(comparisons))], columns=_COLUMNS
    )
    found = found.astype(dict.fromkeys(_NUMBERS, float))
    found = found.astype(dict.fromkeys(("n_x", "n_y", "omitted", "seed"), "Int64"))
    known = found["log_bf10"].notna()
    adjusted, share = adjusted_probabilities(found.loc[known, "log_bf10"].to_numpy())
    found["adjusted_probability"] = pd.Series(adjusted, index=found.index[known])
    names = [(c.metric, *c.segment, c.arm, c.control) for c in comparisons]
    tidy = pd.DataFrame(names, columns=["metric", *segments, "arm", "control"]).join(found)
    tidy.columns = [f"{about['ci_kind']}{n[3:]}" if n in Interval().columns else n for n in tidy]
    tidy.attrs = about | {"share_of_effects": share}
    return tidy
