"""Where a command's result goes: to standard output, and to the files that were asked for."""

import errno
import json
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import bayesdiff as bd
from bayesdiff.core.errors import InputError
from bayesdiff.core.files import require_replaceable, unused_beside
from bayesdiff.results.export import check_folder
from bayesdiff.results.summaries import json_ready

_PRINTED = [
    *("verdict", "n_x", "n_y", "omitted", "mean_x", "mean_y", "lift", "lift_low", "lift_high"),
    *("estimate", "hdi_low", "hdi_high", "eti_low", "eti_high", "bf10", "adjusted_prob_win"),
    *("prob_at_least", "prob_within_margin", "prob_win", "expected_loss", "prob_best", "problems"),
]
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # the second is Windows's word for it


@dataclass(frozen=True)
class Output:
    json: bool = False
    report: str | None = None
    export: str | None = None
    output: str | None = None
    force: bool = False

    def check_targets(self, inputs: list[str]) -> None:
        """Refuse now what would be refused after the analysis has run."""
        named = {"report": self.report, "output": self.output}
        targets = {flag: Path(name) for flag, name in named.items() if name}
        if len({path.resolve() for path in targets.values()}) < len(targets):
            raise InputError("--report and --output are the same file; name two.")
        for flag, path in targets.items():
            if any(_is_same_file(source, path) for source in inputs):
                raise InputError(f"--{flag} would overwrite the input {path}; name another file.")
            if not path.resolve().parent.is_dir():
                raise InputError(f"--{flag} is in {path.parent}, which is not a folder.")
            require_replaceable(path, self.force)
        if self.output:
            from bayesdiff.tables.writing import writable_suffix

            writable_suffix(self.output)
        if self.export:
            for path in check_folder(Path(self.export), self.force):
                if any(_is_same_file(source, path) for source in inputs):
                    raise InputError(f"--export would overwrite the input {path}; name another.")

    def show(self, outcome: Any, extras: dict[str, Any] | None = None) -> None:
        extras = extras or {}
        text = "\n\n".join(map(str, [outcome, *extras.values()]))
        if self.json:
            text = _json(outcome.to_dict() | {name: _plain(each) for name, each in extras.items()})
        with _printed(text):
            if self.report:
                shown = {
                    name: extras[name] for name in ("decision", "sequential") if name in extras
                }
                bd.report(outcome, self.report, force=self.force, **shown)
            if self.export:
                outcome.export(self.export, force=self.force)

    def show_batch(self, table: Any, is_partial: bool) -> None:
        from bayesdiff.reporting.batch_formats import number_formats
        from bayesdiff.tables.writing import write_table

        if self.json:
            text = _json(table.attrs | {"rows": table.to_dict("records")})
        else:
            names = [
                *table.columns[: table.columns.get_loc("control") + 1],
                *filter(table.__contains__, _PRINTED),
            ]
            shown = table[names].drop(columns=["omitted"] * (not table["omitted"].any()))
            text = shown.to_string(index=False, float_format="{:.4g}".format)
        with _printed(text):
            if self.output:
                with _target(self.output, is_partial) as path:
                    write_table(table, path, self.force, number_formats(table))
            if self.report:
                with _target(self.report, is_partial) as path:
                    bd.report(table, path, force=self.force)


@contextmanager
def _target(name: str, is_partial: bool) -> Iterator[Path]:
    """Partial rows neither take the place of a finished batch, nor pass for one."""
    path = unused_beside(Path(name), "partial") if is_partial else Path(name)
    yield path
    if is_partial:
        warnings.warn(f"The rows so far are in {path}; {name} was not touched.", stacklevel=2)


@contextmanager
def _printed(text: str) -> Iterator[None]:
    """Print, and then run the block, so that the failure of either loses nothing of the other."""
    failure = None
    try:
        print(text, flush=True)
    except OSError as error:
        failure = error
        # Python would try again at exit, with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    yield
    if failure and failure.errno not in _CLOSED_PIPE:
        raise InputError(f"Cannot print the result: {str(failure.strerror).lower()}.")


def _is_same_file(source: str, target: Path) -> bool:
    with suppress(OSError):
        read = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(source)
        return os.path.samestat(read, target.stat())
    return False


def _plain(extra: Any) -> Any:
    if hasattr(extra, "to_frame"):
        return extra.to_frame().to_dict("list")
    return extra if isinstance(extra, str) else asdict(extra)


def _json(content: dict[str, Any]) -> str:
    return json.dumps(json_ready(content), indent=2, allow_nan=False)
