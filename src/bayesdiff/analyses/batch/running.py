"""Every metric, every arm against the control, in every segment."""

import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

from bayesdiff.analyses.batch.comparing import Comparer, Job, compare
from bayesdiff.analyses.batch.dispatch import Tasks, outcomes
from bayesdiff.analyses.batch.options import comparers, refuse_unknown
from bayesdiff.analyses.batch.reading import Row
from bayesdiff.core.errors import InputError, require_choice, require_whole, seed_from
from bayesdiff.core.progress import track

if TYPE_CHECKING:
    from bayesdiff.analyses.batch.layout import Comparison, Layout

_OF_THE_RUN = ("split", "executor", "workers", "rng", "progress")
_MOST_JOBS, _MOST_VALUES = 256, 1 << 20  # in one task, so that its arrays stay small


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
    at_least: float | Mapping[str, float] | None = None,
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
        better: "higher" or "lower" values; or a dict of those by metric.
        at_least: The least gain that would do, for `prob_at_least`; or a dict of those by metric.
            For a guardrail it is negative: -0.01 with `units="relative"` allows a harm of 1%.
        executor: Where to run, such as Dask's `Client.get_executor()`. By default, `workers` local
            processes: one for each core, once the batch proves long enough to repay them.
        rng: With a comparison's metric, segment and arm, this alone sets its seed.
        labels: For labels that differ only in letter case: "exact" keeps them apart, and "merge"
            joins them. By default they are refused.
        **options: Passed to the test. `sampler` is "importance" by default. `covariates`, `per`,
            `family`, `prior`, `null`, `alternative` and `units` may each be a dict, by metric.

    Returns:
        A DataFrame with a row for each comparison. Its `verdict` is "untrusted", "better", "within
        margin", "worse" or "unclear". `estimate` is the mean of arm − control, and `probability`
        that of H1 from even odds. `adjusted_probability`, `adjusted_prob_win` and
        `shrunken_estimate` learn from the batch how common effects are, how large, and which way.

    Examples:
        >>> table = {"arm": ["A", "B"] * 4, "kg": [4.2, 5.1, 5.0, 6.3, 4.4, 4.8, 5.6, 7.0]}
        >>> bd.batch(table, metrics=["kg"], by="arm", control="A")["arm"].tolist()
        ['B']
    """
    from bayesdiff.analyses.batch.experiment import Experiment
    from bayesdiff.tables.columns import names_of
    from bayesdiff.tables.variables import as_frame

    refuse_unknown(test, options)
    paired = test == "paired" or bool(options.get("paired"))
    if paired and (id is None or counts is not None):
        raise InputError("A paired test needs id, the column that matches pairs, and no counts.")
    beside = {name: options.pop(name, None) for name in ("covariates", "per")}
    beside = {
        name: value for name, value in (beside | {"counts": counts}).items() if value is not None
    }
    where = as_frame("frame", frame), names_of(metrics), by, control, names_of(segments), labels
    keep_gaps = test == "two_groups" and options.get("nan_policy") is None
    layout = Experiment(*where, id, paired, beside, keep_gaps, levels)
    options |= {"better": better, "at_least": at_least}
    return _run(layout, test, options, split, executor, workers, rng, progress)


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
            A ratio adds its denominator's per_mean, per_sd and per_corr. A metric with a covariate
            adds covariate_mean, covariate_sd and covariate_corr.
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
    refuse_unknown(test, options)
    layout = Totals(as_frame("frame", frame), by, control, names_of(segments), labels)
    return _run(layout, test, options, **run)


def _run(
    layout: Layout,
    test: str,
    options: dict[str, Any],
    split: Mapping[Any, float] | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    rng: Any = None,
    progress: bool | None = None,
) -> Any:
    from bayesdiff.analyses.batch import table
    from bayesdiff.analyses.batch.split import mismatches

    by_metric = comparers(test, options, layout.metrics, len(layout.arms) > 2)
    ci = by_metric[layout.metrics[0]].reader.ci
    taken = {"metric", "arm", "control", layout.labels.name, *table.COLUMNS, *ci.columns}
    if clash := {*layout.segment_names} & taken:
        raise InputError(f"A segment cannot be the column {clash.pop()!r}; rename it.")
    seed, comparisons = seed_from(rng), layout.comparisons()
    faults = [""] * len(comparisons) if split is None else mismatches(layout, split, comparisons)
    workers = None if workers is None else require_whole("workers", workers, least=1)
    tasks, count = _tasks(layout, comparisons, by_metric, seed), len(comparisons)
    done: dict[int, Row] = {}
    about = {"seed": seed, "ci_prob": ci.prob, "ci_kind": ci.kind, "interrupted": False}
    try:
        with (
            closing(outcomes(tasks, count, executor, workers)) as finished,
            track("Comparing", count, progress) as advance,
        ):
            for places, found in finished:
                for at, place in enumerate(places):
                    is_made = isinstance(found, list)
                    done[place] = found[at] if is_made else {"problems": f"Failed: {found!r}"}
                    advance()
    except KeyboardInterrupt:
        about["interrupted"] = True
        warnings.warn(f"Interrupted after {len(done)} of {count} comparisons.", stacklevel=3)
    rows = [
        done.get(i, {"problems": "Not run, as the batch was interrupted."}) for i in range(count)
    ]
    for row, fault in zip(rows, faults, strict=True):
        row["problems"] = f"{fault} {row['problems']}".strip()
    tidy = table.tidy(layout, comparisons, rows, by_metric)
    tidy.attrs = about | tidy.attrs
    return tidy


def _tasks(
    layout: Layout, comparisons: list[Comparison], by_metric: dict[Any, Comparer], seed: int
) -> Tasks:
    """They depend on the table alone, so that the rows are the same wherever they are run."""
    jobs: list[Job | InputError] = []
    size = 0
    for end, each in enumerate(comparisons, start=1):
        comparer = by_metric[each.metric]
        try:
            jobs.append(job := Job(comparer, *layout.samples(each), each.seed(seed)).reduced())
            size += len(job.x.values) + len(job.y.values)
        except InputError as error:
            jobs.append(error)
        is_full = len(jobs) == _MOST_JOBS or size >= _MOST_VALUES
        if is_full or not comparer.is_quick or end == len(comparisons):
            yield range(end - len(jobs), end), partial(compare, jobs)
            jobs, size = [], 0
