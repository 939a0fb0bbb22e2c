"""What each command does. Each takes the flags that it needs; the rest go to the Python API."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import bayesdiff as bd
from bayesdiff.cli.output import Output
from bayesdiff.core.errors import InputError

Flags = dict[str, Any]


def run(arguments: Namespace) -> None:
    flags = {name: value for name, value in vars(arguments).items() if value is not None}
    if "priors" in flags:
        flags["priors"] = dict(flags["priors"])
    inputs = [flags[name] for name in ("file", "program", "data") if name in flags]
    output = Output(**_take(flags, "json", "report", "export", "output", "force"))
    output.check_targets([*inputs, *flags.get("fit", [])])
    _COMMANDS[flags.pop("command")](flags, output)


def _take(flags: Flags, *names: str) -> Flags:
    return {name: flags.pop(name) for name in names if name in flags}


def _read(flags: Flags, *label_columns: str | None) -> Any:
    from bayesdiff.tables.reading import load_table

    how = _take(flags, "sheet", "encoding", "decimal", "missing", "skip_rows", "keep_all_rows")
    return load_table(flags.pop("file"), text=[name for name in label_columns if name], **how)


def _two_samples(flags: Flags, paired: bool) -> Any:
    from bayesdiff.tables.selection import from_long, from_wide

    x, y, labels = flags.pop("x"), flags.pop("y", None), flags.pop("labels", None)
    long = _take(flags, "by", "control", "treatment", "id", "counts")
    if (y is None) != ("by" in long) or (y is not None and long):
        raise InputError(
            "Name two columns, X Y; or for a long table one column, with --by and --control."
        )
    if paired and long and "id" not in long:
        raise InputError("A long table of pairs needs --id, the column that matches them.")
    frame = _read(flags, long.get("by"), long.get("id"))
    return (
        from_long(frame, x, labels=labels, **long)
        if long
        else from_wide(frame, x, y, paired=paired)
    )


def _compare(test: Callable[..., bd.Result], paired: bool, flags: Flags, output: Output) -> None:
    selection = _two_samples(flags, paired)
    x, y = selection.x, selection.y
    if selection.counts:
        flags["counts"] = selection.counts
    if not flags.pop("averaged", False):
        _fit(partial(test, x, y), selection.omitted, flags, output)
        return
    single = ("family", "equal_var", "counts", "sensitivity", "sequential", "decide", "rope")
    if clash := [*_take(flags, *single, "at_least", "better"), *["export"] * bool(output.export)]:
        raise InputError(f"--{min(clash).replace('_', '-')} cannot be used with --averaged.")
    averaged = bd.ttest_averaged(x, y, paired=paired, **flags)
    results = tuple(replace(result, rows_left_out=selection.omitted) for result in averaged.results)
    output.show(replace(averaged, results=results))


def _one_sample(flags: Flags, output: Output) -> None:
    from bayesdiff.tables.columns import numbers

    flags.pop("labels", None)
    column = numbers(_read(flags), flags.pop("x"))
    _fit(partial(bd.ttest_one_sample, column, nan_policy="omit"), 0, flags, output)


def _fit(test: Callable[..., bd.Result], omitted: int, flags: Flags, output: Output) -> None:
    curves = _take(flags, "sensitivity", "sequential")
    stakes = _take(flags, "rope", "at_least", "better")
    deciding = flags.pop("decide", False) or bool(stakes)
    stakes |= {"units": flags["units"]} if "units" in flags else {}
    result = replace(test(**flags), rows_left_out=omitted)
    extras = {name: getattr(bd, name)(result) for name in curves}
    output.show(result, extras | ({"decision": result.decide(**stakes)} if deciding else {}))


def _marginal_likelihood(flags: Flags, output: Output) -> None:
    flags |= {name: names or True for name, names in _take(flags, "improper", "normalised").items()}
    output.show(bd.marginal_likelihood(**flags))


def _batch(flags: Flags, output: Output) -> None:
    frame = _read(flags, flags["by"], flags.get("id"), *flags.get("segments", []))
    if flags.get("test") == "averaged" and "id" in flags:
        flags["paired"] = True
    with ExitStack() as stack:
        if address := flags.pop("scheduler", None):
            flags["executor"] = stack.enter_context(_dask_client(address)).get_executor()
        table = bd.batch(frame, **flags)
    output.show_batch(table)
    if table.attrs["interrupted"]:
        raise KeyboardInterrupt
    if table["estimate"].isna().all():
        raise InputError(f"No comparison could be made. The first: {table['problems'].iloc[0]}")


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
    "paired": partial(_compare, bd.ttest_paired, True),
    "one-sample": _one_sample,
    "independent": partial(_compare, bd.ttest_independent, False),
    "two-groups": partial(_compare, bd.two_groups, False),
    "proportions": lambda flags, output: _fit(bd.proportions, 0, flags, output),
    "marginal-likelihood": _marginal_likelihood,
    "batch": _batch,
    "design": lambda flags, output: output.show(bd.design(**flags)),
}
