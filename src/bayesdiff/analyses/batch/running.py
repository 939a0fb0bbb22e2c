"""Every metric, every arm against the control, in every segment."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesdiff.analyses.batch.comparing import TESTS, Comparer, Row, defaults_of
from bayesdiff.analyses.batch.dispatch import Task, outcomes
from bayesdiff.api.options import FitOptions
from bayesdiff.core.errors import (
    InputError,
    require_choice,
    require_whole,
    seed_from,
)
from bayesdiff.core.intervals import Interval
from bayesdiff.core.progress import track
from bayesdiff.engines import settle
from bayesdiff.engines.base import Sampling
from bayesdiff.models.choice import trial_samples

if TYPE_CHECKING:
    from bayesdiff.analyses.batch.layout import Comparison, Layout

_OF_THE_RUN = ("split", "better", "executor", "workers", "rng", "progress")
_OWN_PRIOR = ("prior", "null", "expected_diff", "priors")


def batch(
    frame: Any,
    *,
    metrics: str | Sequence[str],
    by: str,
    control: Any,
    segments: str | Sequence[str] = (),
    test: str = "two_groups",
    id: str | Sequence[str] | None = None,
    counts: str | None = None,
    levels: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    split: Mapping[Any, float] | None = None,
    better: str | Mapping[str, str] = "higher",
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
        by: The column that names each row's arm.
        control: The arm to compare against, or None to compare all pairs.
        segments: Columns whose combinations are analysed apart.
        test: "two_groups", "independent", "paired" or "averaged".
        id: The column that names each row's unit. It matches pairs, and a unit's rows in one arm
            are averaged. Several columns name a unit together.
        counts: The column of how many units each row stands for.
        levels: The order of a metric's words, lowest first. One list serves each metric that has
            any of its words; or give a dict by metric.
        split: Each arm's planned share of the units. A mismatch is a problem on its rows.
        better: "higher" or "lower" values, for the chance to win; or a dict of those by metric.
        executor: Where to run, such as Dask's `Client.get_executor()`. By default, `workers` local
            processes: one for each core, once the batch proves long enough to repay them.
        rng: With a comparison's metric, segment and arm, this alone sets its seed.
        labels: For labels that differ only in letter case: "exact" keeps them apart, and "merge"
            joins them. By default they are refused.
        **options: Passed to the test. `sampler` is "importance" by default. `covariates` and `per`
            may each be a dict, by metric.

    Returns:
        A DataFrame with a row for each comparison. `estimate` is the mean of arm − control.
        `probability` is that of H1 from even odds. `adjusted_probability` and `shrunken_estimate`
        learn the sizes of effects from the batch, and their share: `attrs["share_of_effects"]`.

    Examples:
        >>> table = {"arm": ["A", "B"] * 4, "kg": [4.2, 5.1, 5.0, 6.3, 4.4, 4.8, 5.6, 7.0]}
        >>> bd.batch(table, metrics=["kg"], by="arm", control="A")["arm"].tolist()
        ['B']
    """
    from bayesdiff.analyses.batch.experiment import Experiment
    from bayesdiff.tables.columns import names_of
    from bayesdiff.tables.variables import as_frame

    comparer = _comparer(test, options)
    paired = test == "paired" or bool(options.get("paired"))
    if paired and (id is None or counts is not None):
        raise InputError("A paired test needs id, the column that matches pairs, and no counts.")
    beside = {name: comparer.options.pop(name, None) for name in ("covariates", "per")}
    beside = {
        name: value for name, value in (beside | {"counts": counts}).items() if value is not None
    }
    where = as_frame("frame", frame), names_of(metrics), by, control, names_of(segments), labels
    keep_gaps = test == "two_groups" and options.get("nan_policy") is None
    layout = Experiment(*where, id, paired, beside, keep_gaps, levels)
    return _run(layout, comparer, split, better, executor, workers, rng, progress)


def batch_from_stats(
    frame: Any,
    *,
    by: str,
    control: Any,
    segments: str | Sequence[str] = (),
    test: str = "two_groups",
    labels: str | None = None,
    **options: Any,
) -> Any:
    """`batch`, from a row for each metric and arm, and for each segment if there are any.

    Args:
        frame: Its columns are `by`, metric and n; and for each row successes, or mean and sd.
        test: "two_groups" or "independent".

    The other arguments, and the result, are those of `batch`.

    Examples:
        >>> totals = {"arm": ["A", "B"], "metric": "paid", "n": 900, "successes": [90, 126]}
        >>> bd.batch_from_stats(totals, by="arm", control="A")["lift"].round(1).tolist()
        [0.4]
    """
    from bayesdiff.analyses.batch.totals import Totals
    from bayesdiff.tables.columns import names_of
    from bayesdiff.tables.variables import as_frame

    require_choice("test", test, ("two_groups", "independent"))
    run = {name: options.pop(name) for name in _OF_THE_RUN if name in options}
    if rows_only := {"covariates", "per", "id", "counts", "levels"} & set(options):
        raise InputError(f"{rows_only.pop()} needs a row for each unit; use batch.")
    layout = Totals(as_frame("frame", frame), by, control, names_of(segments), labels)
    return _run(layout, _comparer(test, options), **run)


def _comparer(test: str, options: dict[str, Any]) -> Comparer:
    """Refuse now what would fail every row, and fix the engine so that all workers agree."""
    require_choice("test", test, TESTS)
    legal = {*defaults_of(test), *FitOptions.__annotations__} - {"x", "y", "options"}
    if unknown := sorted(set(options) - (legal - {"counts"})):
        takers = [repr(other) for other in TESTS if unknown[0] in defaults_of(other)]
        where = f"; it belongs to test={' or '.join(takers)}" if takers else ""
        raise InputError(f"{unknown[0]} is not an option of test={test!r} in a batch{where}.")
    given: dict[str, Any] = {"sampler": "importance", "nan_policy": "omit"} | {
        k: v for k, v in options.items() if v is not None
    }
    sampling = settle(**{k: v for k, v in given.items() if k in Sampling.__dataclass_fields__})
    ci = Interval().but(given.get("ci_prob"), given.get("ci_kind"))
    fixed = {"engine": sampling.engine, "progress": False}
    comparer = Comparer(test, given | fixed, replace(sampling, progress=False), ci)
    if program := comparer.model(*trial_samples(given.get("family"), given.get("lower"))).program:
        program.settings(program.estimates_part)
    return comparer


def _direction(better: str | Mapping[str, str], metrics: list[Any]) -> Callable[[Any], bool]:
    from bayesdiff.tables.wording import spelling_key

    given = better if isinstance(better, Mapping) else dict.fromkeys(metrics, better)
    known = set(map(spelling_key, metrics))
    for metric, side in given.items():
        require_choice("better", side, ("higher", "lower"))
        if spelling_key(metric) not in known:
            raise InputError(f"better names {metric!r}, which is not a metric.")
    lower = {spelling_key(metric) for metric, side in given.items() if side == "lower"}
    return {metric: spelling_key(metric) not in lower for metric in metrics}.__getitem__


def _run(
    layout: "Layout",
    comparer: Comparer,
    split: Mapping[Any, float] | None = None,
    better: str | Mapping[str, str] = "higher",
    executor: Executor | None = None,
    workers: int | None = None,
    rng: Any = None,
    progress: bool | None = None,
) -> Any:
    from bayesdiff.analyses.batch import table
    from bayesdiff.analyses.batch.split import mismatches

    taken = {"metric", "arm", "control", layout.labels.name, *table.COLUMNS, *comparer.ci.columns}
    if clash := {*layout.segment_names} & taken:
        raise InputError(f"A segment cannot be the column {clash.pop()!r}; rename it.")
    seed = seed_from(rng)
    comparisons = layout.comparisons()
    direction = _direction(better, layout.metrics)
    faults = [""] * len(comparisons) if split is None else mismatches(layout, split, comparisons)
    workers = None if workers is None else require_whole("workers", workers, least=1)
    comparer = replace(comparer, many_arms=len(layout.arms) > 2)
    tasks = (_task(layout, each, comparer, each.seed(seed)) for each in comparisons)
    done: dict[int, Row] = {}
    about = {
        "seed": seed,
        "ci_prob": comparer.ci.prob,
        "ci_kind": comparer.ci.kind,
        "interrupted": False,
    }
    try:
        with (
            closing(outcomes(tasks, len(comparisons), executor, workers)) as finished,
            track("Comparing", len(comparisons), progress) as advance,
        ):
            for index, row in finished:
                done[index] = row if isinstance(row, dict) else {"problems": f"Failed: {row!r}"}
                advance()
    except KeyboardInterrupt:
        about["interrupted"] = True
        message = f"Interrupted after {len(done)} of {len(comparisons)} comparisons."
        warnings.warn(message, stacklevel=3)
    rows = [
        done.get(i, {"problems": "Not run, as the batch was interrupted."})
        for i in range(len(faults))
    ]
    rows = [
        row | {"problems": f"{fault} {row['problems']}".strip()}
        for row, fault in zip(rows, faults, strict=True)
    ]
    options = comparer.options
    is_default = not any(np.ndim(options.get(name, 0)) or options.get(name) for name in _OWN_PRIOR)
    learnt_for = options.get("alternative", "two-sided") if is_default else None
    tidy = table.tidy(layout, comparisons, rows, comparer.ci, direction, learnt_for)
    tidy.attrs = about | tidy.attrs
    return tidy


def _task(layout: "Layout", comparison: "Comparison", comparer: Comparer, seed: int) -> Task:
    try:
        return partial(comparer, *layout.samples(comparison), seed)
    except InputError as error:
        return partial(dict, problems=str(error))
