"""Flags that several commands share. One that is left out takes the Python function's default."""

import argparse
import re
from typing import Any

from bayesdiff.core import intervals, priors
from bayesdiff.core.errors import InputError
from bayesdiff.core.hypotheses import ALTERNATIVES, UNITS
from bayesdiff.engines.base import ENGINES
from bayesdiff.models import choice

_PRIORS: dict[str, Any] = {
    "anysize": priors.AnySize,
    "cauchy": priors.Cauchy,
    "normal": priors.Normal,
    "studentt": priors.StudentT,
    "uniform": priors.Uniform,
    "lognormal": priors.LogNormal,
    "exponential": priors.Exponential,
    "beta": priors.Beta,
}
INTERVAL: dict[str, Any] = {"nargs": 2, "type": float, "metavar": ("LOW", "HIGH")}
_LABELS: dict[str, Any] = {"nargs": "+", "metavar": "NAME"}
COLUMNS: dict[str, Any] = {"nargs": "+", "metavar": "COLUMN"}
ID: dict[str, Any] = {
    **COLUMNS,
    "help": "each row's unit: matches pairs, averages repeats",
}
SWITCH: dict[str, Any] = {"action": "store_true", "default": None}


class _SkipRows(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, flag: Any = None) -> None:
        ranges = [re.fullmatch(r"(\d{1,9})-(\d{1,9})", value) for value in values]
        spans = [range(int(each[1]), int(each[2]) + 1) for each in ranges if each]
        if len(values) == 1 and values[0].isdecimal():
            namespace.skip_rows = int(values[0])
        elif all(ranges) and all(0 < len(span) <= 1_000_000 for span in spans):
            namespace.skip_rows = [row for span in spans for row in span]
        else:
            parser.error(f"{flag} takes one number, or ranges such as 2-3 of up to a million rows")


def parse_prior(text: str) -> priors.Prior:
    try:
        name, _, numbers = text.strip().removesuffix(")").partition("(")
        kind = _PRIORS[re.sub(r"[-_ ]", "", name).lower()]
        return kind(*(float(number) for number in numbers.split(",") if number.strip()))
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None
    except KeyError, TypeError, ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a prior; write one like 'cauchy(0, 0.707)', 'normal(0.5, 0.2)' or "
            "'student_t(3, 0.35, 0.1)'"
        ) from None


def _effect_prior(text: str) -> priors.Prior | str:
    return text if text == "family" else parse_prior(text)


def _named_prior(text: str) -> tuple[str, priors.Prior]:
    name, equals, prior = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} names no parameter; write 'mu=normal(0, 10)'")
    return name.strip(), parse_prior(prior)


NAMED_PRIORS: dict[str, Any] = {"type": _named_prior, "nargs": "+", "metavar": "NAME=PRIOR"}


def add_file(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "file", metavar="FILE", help="CSV, TSV, xlsx, xls, ods, Parquet, .sav or .dta; - for stdin"
    )
    group = command.add_argument_group("reading the file")
    group.add_argument("--sheet", help="a workbook's sheet, by name or number")
    group.add_argument("--encoding", help="the text's encoding, if the guess is wrong")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")
    group.add_argument("--missing", nargs="*", metavar="CODE", help="codes for no value, like 999")
    group.add_argument(
        "--skip-rows",
        nargs="+",
        action=_SkipRows,
        metavar="ROWS",
        help="N: the first N rows, above the names; or ranges to leave out: 2-3 41-41",
    )
    group.add_argument(
        "--nan-policy", choices=("omit", "raise"), help="keep to complete rows, or refuse any other"
    )
    group.add_argument("--levels", nargs="+", metavar="WORD", help="an outcome's, lowest first")
    group.add_argument("--keep-all-rows", **SWITCH, help="no row is a total or a mean")
    group.add_argument("--labels", **_LABELS, help="names, X Y; or for case twins, exact or merge")


def add_covariates(group: Any, purpose: str) -> None:
    group.add_argument("--covariates", **COLUMNS, help=purpose)
    group.add_argument("--categorical", **COLUMNS, help="those whose numbers are only codes")


def add_hypotheses(command: argparse.ArgumentParser, *, has_data: bool = True) -> Any:
    group = command.add_argument_group("the test")
    group.add_argument("--prior", type=_effect_prior, help="on the effect: 'cauchy(0, 0.707)'")
    group.add_argument("--alternative", choices=ALTERNATIVES)
    group.add_argument("--null", **INTERVAL, help="an interval null")
    if has_data:
        group.add_argument(
            "--units", choices=UNITS, help="of --prior, --null, --rope and --at-least"
        )
    return group


def add_estimation(command: argparse.ArgumentParser, *others: str) -> None:
    group = command.add_argument_group("the two-group model")
    group.add_argument("--family", choices=(*choice.FAMILIES, *others))
    group.add_argument("--expected-diff", type=float, metavar="DIFF")
    group.add_argument("--lower", type=float, help="a bound below which neither mean can lie")
    group.add_argument("--priors", **NAMED_PRIORS, help="'mu=normal(450, 50)'")


def add_output(command: argparse.ArgumentParser, *, posterior: bool = False) -> Any:
    group = command.add_argument_group("output")
    group.add_argument("--json", **SWITCH, help="print JSON instead of text")
    group.add_argument("--report", metavar="FILE", help="also write a page of HTML")
    group.add_argument("--force", **SWITCH, help="overwrite files that are not our own output")
    if posterior:
        group.add_argument("--export", metavar="FOLDER", help="also write the fit for R")
        add_summaries(group)
        group.add_argument("--decide", **SWITCH, help="also give chances and expected losses")
        group.add_argument("--rope", **INTERVAL, help="differences that count as none")
        group.add_argument("--at-least", type=float, metavar="DIFF", help="one that would matter")
        group.add_argument("--better", choices=("higher", "lower"), help="which values are")
        group.add_argument("--sequential", **SWITCH, help="also follow the evidence row by row")
    return group


def add_summaries(group: Any) -> None:
    group.add_argument("--ci-prob", type=float, metavar="P", help="of the intervals: 0.95")
    group.add_argument("--ci-kind", choices=intervals.KINDS, help="shortest, or equal tails")
    group.add_argument("--apa", **SWITCH, help="also give a sentence for a paper")
    group.add_argument("--sensitivity", **SWITCH, help="also vary the prior's scale")


def add_sampling(command: argparse.ArgumentParser) -> Any:
    group = command.add_argument_group("sampling")
    group.add_argument("--seed", type=int, dest="rng", metavar="SEED")
    group.add_argument("--engine", choices=ENGINES)
    for name in ("draws", "warmup", "chains"):
        group.add_argument(f"--{name}", type=int, metavar="N")
    group.add_argument("--target-accept", type=float, metavar="P")
    return group
