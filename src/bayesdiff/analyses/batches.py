"""Every metric, every arm against the control, in every segment."""

import hashlib
import inspect
import json
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.analyses.averaging import Averaged, ttest_averaged
from bayesdiff.analyses.dispatch import cores, local_pool, outcomes
from bayesdiff.engines import settle
from bayesdiff.errors import InputError, require_choice, require_whole
from bayesdiff.fitting import FitOptions
from bayesdiff.groups import two_groups
from bayesdiff.inference import seed_from
from bayesdiff.numerics.multiplicity import adjusted_probabilities
from bayesdiff.progress import track
from bayesdiff.ttests import ttest_independent, ttest_paired

TESTS: dict[str, Callable[..., Any]] = {
    "two_groups": two_groups,
    "independent": ttest_independent,
    "paired": ttest_paired,
    "averaged": ttest_averaged,
}
MAX_COMPARISONS = 100_000
_WORTH_PROCESSES = 16  # fewer comparisons finish before new processes have imported SciPy
_CLUSTER_WINDOW = 256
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


class _Comparison(NamedTuple):
    metric: Any
    segment: tuple[Any, ...]
    arm: Any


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
    read: Callable[[Any, str], Any] | None = None,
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
        id: The column that matches pairs, for "paired", or "averaged" with `paired=True`.
        executor: Where to run, such as Dask's `Client.get_executor()`. By default, `workers` local
            processes, one for each core.
        rng: With a comparison's metric, segment and arm, this alone sets its seed.
        read: Gets a metric's numbers from some rows, as `read(rows, metric)`.
        **options: Passed to the test.

    Returns:
        A DataFrame with a row for each comparison. `estimate` is the mean of arm − control.
        `probability` is that of H1 from even odds; `adjusted_probability` learns those odds from
        the whole batch, whose estimated share of true effects is `attrs["share_of_effects"]`.
    """
    import pandas as pd

    frame = frame.to_pandas() if hasattr(frame, "to_pandas") else pd.DataFrame(frame)
    metrics, segments = (
        [*dict.fromkeys([n] if isinstance(n, str) else n)] for n in (metrics, segments)
    )
    options = _checked_options(test, id, options)
    table = _Table(frame, metrics, by, control, segments, id, read)
    seed, comparisons = seed_from(rng), table.comparisons()
    workers = cores() if workers is None else require_whole("workers", workers, least=1)
    in_turn = executor is None and (workers == 1 or len(comparisons) < _WORTH_PROCESSES)

    def tasks() -> Iterator[tuple[int, Callable[[], Any]]]:
        for index, comparison in enumerate(comparisons):
            names = json.dumps(
                [seed, comparison.metric, comparison.segment, str(comparison.arm), str(control)],
                default=str,
            )
            own_seed = int.from_bytes(hashlib.sha256(names.encode()).digest()[:4])
            try:
                x, y = table.samples(comparison)
            except InputError as error:
                rows[index] = {"problems": str(error)}
                advance()
                continue
            yield (
                index,
                partial(_row, test, x, y, options | {"rng": own_seed}),
            )

    rows: dict[int, dict[str, Any]] = {}
    try:
        with ExitStack() as stack, track("Comparing", len(comparisons), progress) as advance:
            finished: Any = ((index, task()) for index, task in tasks())
            if not in_turn:
                window = _CLUSTER_WINDOW if executor else 3 * workers
                executor = executor or stack.enter_context(local_pool(workers))
                finished = stack.enter_context(closing(outcomes(tasks(), executor, window)))
            for index, row in finished:
                rows[index] = row if isinstance(row, dict) else {"problems": f"Failed: {row!r}"}
                advance()
    except KeyboardInterrupt:
        warnings.warn(
            f"Interrupted after {len(rows)} of {len(comparisons)} comparisons.", stacklevel=2
        )
        interrupted = True
    else:
        interrupted = False
    about = {"seed": seed, "ci_prob": options.get("ci_prob", 0.95), "interrupted": interrupted}
    return _tidy(table, comparisons, rows, about)


def _checked_options(test: str, id: str | None, options: dict[str, Any]) -> dict[str, Any]:
    """Refuse now what would fail every row, and fix the engine so that all workers agree."""
    require_choice("test", test, TESTS)
    legal = {*inspect.signature(TESTS[test]).parameters, *FitOptions.__annotations__}
    if unknown := sorted(set(options) - (legal - {"x", "y", "counts", "options"})):
        raise InputError(f"{unknown[0]} is not an option of test={test!r} in a batch.")
    if (test == "paired" or bool(options.get("paired"))) != (id is not None):
        raise InputError("id names the column that matches pairs; give it for paired tests only.")
    sampling = {k: options.get(k) for k in ("engine", "draws", "warmup", "chains", "target_accept")}
    return (
        {"nan_policy": "omit"} | options | {"engine": settle(**sampling).engine, "progress": False}
    )


class _Table:
    """The frame's rows, sorted once into segments and arms."""

    def __init__(
        self,
        frame: Any,
        metrics: list[str],
        by: str,
        control: Any,
        segments: list[str],
        id: str | None,
        read: Callable[[Any, str], Any] | None,
    ) -> None:
        self.frame, self.metrics, self.control, self.segments = frame, metrics, control, segments
        self.id, self.read = id, read or (lambda rows, metric: rows[metric])
        if not metrics:
            raise InputError("metrics is empty; name the columns to compare.")
        for name in [*metrics, by, *segments, *([id] if id else [])]:
            if list(frame.columns).count(name) != 1:
                known = ", ".join(map(repr, frame.columns))
                raise InputError(f"The table needs one column {name!r}; its columns are {known}.")
        if clash := {*segments} & {"metric", "arm", "control", by, *_COLUMNS}:
            raise InputError(f"A segment cannot be the column {clash.pop()!r}; rename it.")
        # A missing segment is a segment of its own, but a row with no arm belongs nowhere.
        grouped = frame.groupby([*segments, by], dropna=False, observed=True, sort=False)
        cells, keys = grouped.ngroup().to_numpy(), frame[[*segments, by]]
        self.rows: dict[tuple[Any, ...], Any] = {}
        for rows in np.split(np.argsort(cells, kind="stable"), np.bincount(cells).cumsum()[:-1]):
            labels = keys.iloc[rows[:1]].astype(object)
            for key in labels.where(labels.notna(), None).itertuples(index=False, name=None):
                self.rows[key] = rows
        self.arms = sorted({key[-1] for key in self.rows} - {None}, key=str)
        if control not in self.arms or len(self.arms) < 2:
            raise InputError(
                f"control is {control!r}; give one of two or more arms of {by!r}, "
                f"which has {', '.join(map(repr, self.arms[:20]))}."
            )

    def comparisons(self) -> list[_Comparison]:
        segments = sorted({key[:-1] for key in self.rows}, key=str)
        arms = [arm for arm in self.arms if arm != self.control]
        if (count := len(self.metrics) * len(segments) * len(arms)) > MAX_COMPARISONS:
            raise InputError(f"That is {count:,} comparisons; the limit is {MAX_COMPARISONS:,}.")
        return [_Comparison(m, s, arm) for m in self.metrics for s in segments for arm in arms]

    def samples(self, comparison: _Comparison) -> list[Any]:
        """Only the values that this comparison needs."""
        metric, columns = comparison.metric, []
        for arm in (comparison.arm, self.control):
            rows = self.rows.get((*comparison.segment, arm), [])
            values = self.read(self.frame[metric].iloc[rows].to_frame(), metric).rename(str(arm))
            if self.id is None:
                columns.append(values.reset_index(drop=True))
                continue
            ids = self.frame[self.id].iloc[rows]
            if ids.isna().any() or ids.duplicated().any():
                raise InputError(f"{self.id!r} is empty or repeated within the arm {arm!r}.")
            columns.append(values.set_axis(ids))
        return columns if self.id is None else list(columns[0].align(columns[1]))


def _row(test: str, x: Any, y: Any, options: dict[str, Any]) -> dict[str, Any]:
    try:
        outcome = TESTS[test](x, y, **options)
    except Exception as error:
        return {"seed": options["rng"], "problems": str(error) or repr(error)}
    averaged = isinstance(outcome, Averaged)
    result = outcome.results[0] if averaged else outcome
    posterior = outcome.given_effect if averaged else outcome
    factor = outcome.bayes_factor if averaged else outcome.fit.bayes_factor
    difference, samples = posterior.table()["mean_diff"], result.fit.model.samples
    row = {"n_x": samples[0].n, "n_y": samples[-1].n, "omitted": result.omitted}
    row |= {"estimate": difference["mean"], "prob_positive": posterior.probability(above=0)}
    row |= {name: difference[name] for name in ("sd", "hdi_low", "hdi_high")}
    if factor:
        row |= {
            "log_bf10": factor.log_bf10,
            "error": factor.error,
            "probability": factor.probability(),
        }
    family = "averaged" if averaged else result.family
    return row | {"family": family, "seed": outcome.seed, "problems": " ".join(outcome.problems)}


def _tidy(
    table: _Table,
    comparisons: list[_Comparison],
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
    names = [(c.metric, *c.segment, c.arm, table.control) for c in comparisons]
    tidy = pd.DataFrame(names, columns=["metric", *table.segments, "arm", "control"]).join(found)
    tidy.attrs = about | {"share_of_effects": share}
    return tidy
