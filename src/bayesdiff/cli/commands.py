"""What each command does. Each takes the flags that it needs; the rest go to the Python API."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import bayesdiff as bd
from bayesdiff.cli import idle_flags
from bayesdiff.cli.output import Output
from bayesdiff.core.errors import InputError

Flags = dict[str, Any]


class FailedRows(Exception):
    """A batch was shown and written, but some of its comparisons could not be made."""


def run(arguments: Namespace) -> None:
    flags = {name: value for name, value in vars(arguments).items() if value is not None}
    idle_flags.refuse(flags)
    flags |= {name: dict(pairs) for name, pairs in _take(flags, "priors", "split").items()}
    inputs = [flags[name] for name in ("file", "program", "data") if name in flags]
    output = Output(**_take(flags, "json", "report", "export", "output", "force"))
    output.check_targets([*inputs, *flags.get("fit", [])])
    _COMMANDS[flags.pop("command")](flags, output)


def _take(flags: Flags, *names: str) -> Flags:
    return {name: flags.pop(name) for name in names if name in flags}


def _read(flags: Flags, *label_columns: str | None, **more: Any) -> Any:
    from bayesdiff.tables.reading import load_table

    how = _take(flags, "sheet", "encoding", "decimal", "missing", "skip_rows", "keep_all_rows")
    return load_table(
        flags.pop("file"), text=[name for name in label_columns if name], **how, **more
    )


def _labels(flags: Flags) -> None:
    if len(flags.get("labels", ())) == 1:
        flags["labels"] = flags["labels"][0]


def _compare(test: Callable[..., Any], flags: Flags, output: Output) -> None:
    _labels(flags)
    categorical = flags.pop("categorical", [])
    flags["data"] = _read(flags, flags.get("by"), *flags.get("id", []), *categorical)
    if flags.pop("averaged", False):
        test = partial(bd.ttest_averaged, paired=test is bd.ttest_paired)
    _fit(test, flags, output)


def _fit(test: Callable[..., Any], flags: Flags, output: Output) -> None:
    asked = _take(flags, "sensitivity", "sequential", "apa")
    stakes = _take(flags, "rope", "at_least", "better")
    deciding = flags.pop("decide", False) or bool(stakes)
    stakes |= {"units": flags["units"]} if "units" in flags else {}
    result = test(**flags)
    if isinstance(result, bd.Result) and not result.fit.sampled:
        idle_flags.refuse_without_stan(flags)
    extras = {name: result.apa() if name == "apa" else getattr(bd, name)(result) for name in asked}
    output.show(result, extras | ({"decision": result.decide(**stakes)} if deciding else {}))


def _by_metric(entries: list[str], several: bool) -> Any:
    """Columns for every metric, or for each its own: revenue=revenue_before."""
    pairs = [entry.partition("=") for entry in entries]
    if not any(equals for _, equals, _ in pairs) and (several or len(entries) == 1):
        return entries if several else entries[0]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(f"Write each of {' '.join(entries)} with its metric: METRIC=....")
    found = {metric: [name for own, _, name in pairs if own == metric] for metric, _, _ in pairs}
    return found if several else {metric: names[-1] for metric, names in found.items()}


def _marginal_likelihood(flags: Flags, output: Output) -> None:
    flags |= {name: names or True for name, names in _take(flags, "improper", "normalised").items()}
    output.show(bd.marginal_likelihood(**flags))


def _batch(flags: Flags, output: Output) -> None:
    labels = [*flags.get("id", []), *flags.get("segments", []), *flags.pop("categorical", [])]
    run: Any = bd.batch_from_stats if flags.pop("from_stats", False) else bd.batch
    frame = _read(flags, flags["by"], *labels, text_if_any=[] if run is bd.batch else ["metric"])
    flags["control"] = None if flags.pop("all_pairs", False) else flags["control"]
    _labels(flags)
    flags |= {
        k: _by_metric(v, k == "covariates")
        for k, v in _take(flags, "covariates", "per", "better").items()
    }
    if flags.get("test") == "averaged" and "id" in flags:
        flags["paired"] = True
    with ExitStack() as stack:
        if address := flags.pop("scheduler", None):
            flags["executor"] = stack.enter_context(_dask_client(address)).get_executor()
        table = run(frame, **flags)
    _finish_batch(table, output)


def _finish_batch(table: Any, output: Output) -> None:
    failures = table["problems"][table["estimate"].isna()]
    is_partial = table.attrs["interrupted"] or len(failures) == len(table)
    output.show_batch(table, is_partial)
    if table.attrs["interrupted"]:
        raise KeyboardInterrupt
    if is_partial:
        raise InputError(f"No comparison could be made. The first: {failures.iloc[0]}")
    if len(failures):
        raise FailedRows(
            f"{len(failures):,} of {len(table):,} comparisons failed. The first: {failures.iloc[0]}"
        )


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask; install bayesdiff with its [dask] extra."
        ) from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler {address}: {error}.") from None


_COMMANDS: dict[str, Callable[[Flags, Output], None]] = {
    "paired": partial(_compare, bd.ttest_paired),
    "one-sample": partial(_compare, bd.ttest_one_sample),
    "independent": partial(_compare, bd.ttest_independent),
    "two-groups": partial(_compare, bd.two_groups),
    "proportions": partial(_fit, bd.proportions),
    "meta": partial(_fit, bd.meta),
    "marginal-likelihood": _marginal_likelihood,
    "batch": _batch,
    "design": lambda flags, output: output.show(bd.design(**flags)),
}
