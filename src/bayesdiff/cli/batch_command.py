"""The `batch` command."""

from contextlib import ExitStack
from typing import Any

import bayesdiff as bd
from bayesdiff.cli.given import Flags, read, take, unwrap_labels
from bayesdiff.cli.output import Output
from bayesdiff.core.errors import InputError


class FailedRows(Exception):
    """A batch was shown and written, but some of its comparisons could not be made."""


def _by_metric(entries: list[str], several: bool) -> Any:
    """Columns for every metric, or for each its own: revenue=revenue_before."""
    pairs = [entry.partition("=") for entry in entries]
    if not any(equals for _, equals, _ in pairs) and (several or len(entries) == 1):
        return entries if several else entries[0]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(f"Write each of {' '.join(entries)} with its metric: METRIC=....")
    found = {metric: [name for own, _, name in pairs if own == metric] for metric, _, _ in pairs}
    return found if several else {metric: names[-1] for metric, names in found.items()}


def run(flags: Flags, output: Output) -> None:
    labels = [*flags.get("id", []), *flags.get("segments", []), *flags.pop("categorical", [])]
    run: Any = bd.batch_from_stats if flags.pop("from_stats", False) else bd.batch
    frame = read(flags, flags["by"], *labels, text_if_any=[] if run is bd.batch else ["metric"])
    flags["control"] = None if flags.pop("all_pairs", False) else flags["control"]
    unwrap_labels(flags)
    flags |= {
        k: _by_metric(v, k == "covariates") for k, v in take(flags, "covariates", "per").items()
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
