"""What each command does. Each takes the flags that it needs; the rest go to the Python API."""

import json
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import bayesdiff as bd
from bayesdiff.errors import InputError
from bayesdiff.summaries import json_ready

Flags = dict[str, Any]


def run(arguments: Namespace) -> None:
    flags = {name: value for name, value in vars(arguments).items() if value is not None}
    inputs = {Path(flags[name]).resolve() for name in ("file", "program", "data") if name in flags}
    for name in filter(flags.__contains__, ("report", "output")):
        if (path := Path(flags[name]).resolve()) in inputs:
            raise InputError(f"--{name} would overwrite the input {path.name}; name another file.")
        if not path.parent.is_dir():
            raise InputError(f"--{name} is in {path.parent}, which is not a folder.")
    if "priors" in flags:
        flags["priors"] = dict(flags["priors"])
    output = _Output(flags.pop("json", False), flags.pop("report", None))
    _COMMANDS[flags.pop("command")](flags, output)


def _take(flags: Flags, *names: str) -> Flags:
    return {name: flags.pop(name) for name in names if name in flags}


class _Output:
    def __init__(self, as_json: bool, report: str | None) -> None:
        self.as_json, self.report = as_json, report

    def show(self, outcome: Any, extras: dict[str, Any] | None = None) -> None:
        """Print first, so that a report that fails loses nothing."""
        extras = extras or {}
        if self.as_json:
            content = outcome.to_dict() | {name: _plain(extra) for name, extra in extras.items()}
            print(json.dumps(json_ready(content), indent=2, allow_nan=False))
        else:
            print(outcome, *extras.values(), sep="\n\n")
        if self.report:
            bd.report(outcome, self.report, decision=extras.get("decision"))


def _plain(extra: Any) -> Any:
    return extra.to_frame().to_dict("list") if hasattr(extra, "to_frame") else asdict(extra)


def _read(flags: Flags) -> Any:
    return bd.read_table(flags.pop("file"), **_take(flags, "sheet", "encoding", "decimal"))


def _two_samples(flags: Flags, paired: bool) -> Any:
    from bayesdiff import tables

    x, y = flags.pop("x"), flags.pop("y", None)
    long = _take(flags, "by", "control", "treatment", "id", "counts")
    if (y is None) != ("by" in long) or (y is not None and long):
        raise InputError(
            "Name two columns, X Y; or for a long table one column, with --by and --control."
        )
    if paired and long and "id" not in long:
        raise InputError("A long table of pairs needs --id, the column that matches them.")
    if y is not None:
        return (tables.paired_columns if paired else tables.two_columns)(_read(flags), x, y)
    select: Any = tables.paired_rows if paired else tables.two_groups_of_rows
    return select(_read(flags), x, **{"control": None} | long)


def _compare(test: Callable[..., bd.Result], paired: bool, flags: Flags, output: _Output) -> None:
    selection = _two_samples(flags, paired)
    x, y = selection.x, selection.y
    if paired:  # matched by position, whatever rows they came from
        x, y = x.reset_index(drop=True), y.reset_index(drop=True)
    if selection.counts:
        flags["counts"] = selection.counts
    if not flags.pop("averaged", False):
        _fit(partial(test, x, y), selection.omitted, flags, output)
        return
    single = ("family", "equal_var", "counts", "sensitivity", "sequential", "export")
    if clash := _take(flags, *single, "decide", "rope", "at_least"):
        raise InputError(f"--{min(clash).replace('_', '-')} cannot be used with --averaged.")
    averaged = bd.ttest_averaged(x, y, paired=paired, **flags)
    results = tuple(replace(result, rows_left_out=selection.omitted) for result in averaged.results)
    output.show(replace(averaged, results=results))


def _one_sample(flags: Flags, output: _Output) -> None:
    from bayesdiff import tables

    selection = tables.one_column(_read(flags), flags.pop("x"))
    _fit(partial(bd.ttest_one_sample, selection.x), selection.omitted, flags, output)


def _fit(test: Callable[..., bd.Result], omitted: int, flags: Flags, output: _Output) -> None:
    curves, folder = _take(flags, "sensitivity", "sequential"), flags.pop("export", None)
    stakes = _take(flags, "rope", "at_least")
    deciding = flags.pop("decide", False) or stakes
    result = replace(test(**flags), rows_left_out=omitted)
    extras = {name: getattr(bd, name)(result) for name in curves}
    output.show(result, extras | ({"decision": result.decide(**stakes)} if deciding else {}))
    if folder:
        result.export(folder)


def _marginal_likelihood(flags: Flags, output: _Output) -> None:
    flags |= {name: names or True for name, names in _take(flags, "improper", "normalised").items()}
    output.show(bd.marginal_likelihood(**flags))


def _batch(flags: Flags, output: _Output) -> None:
    from bayesdiff import tables

    if path := flags.pop("output", None):
        tables.writable_suffix(path)  # refused now, and not after the whole batch has run
    frame = _read(flags)
    real = partial(tables.find_column, frame)
    flags |= {name: real(column) for name, column in _take(flags, "by", "id").items()}
    flags |= {
        name: list(map(real, many)) for name, many in _take(flags, "metrics", "segments").items()
    }
    for name in filter(None, [flags["by"], flags.get("id"), *flags.get("segments", [])]):
        frame[name] = tables.labels(frame, name)
    flags["control"] = tables.find_label(frame[flags["by"]], flags["control"])
    if flags.get("test") == "averaged" and "id" in flags:
        flags["paired"] = True
    with ExitStack() as stack:
        if address := flags.pop("scheduler", None):
            flags["executor"] = stack.enter_context(_dask_client(address)).get_executor()
        table = bd.batch(frame, read=tables.numbers, **flags)
    if output.as_json:
        content = table.attrs | {"rows": table.to_dict("records")}
        print(json.dumps(json_ready(content), indent=2, allow_nan=False))
    else:
        hidden = ["control", "omitted", "sd", "prob_positive", "error", "probability", "seed"]
        print(table.drop(columns=hidden).to_string(index=False, float_format="{:.4g}".format))
    if path:
        tables.write_table(table, path)
    if output.report:
        bd.report(table, output.report)
    if table.attrs["interrupted"]:
        raise KeyboardInterrupt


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


_COMMANDS: dict[str, Callable[[Flags, _Output], None]] = {
    "paired": partial(_compare, bd.ttest_paired, True),
    "one-sample": _one_sample,
    "independent": partial(_compare, bd.ttest_independent, False),
    "two-groups": partial(_compare, bd.two_groups, False),
    "marginal-likelihood": _marginal_likelihood,
    "batch": _batch,
    "design": lambda flags, output: output.show(bd.design(**flags)),
}
