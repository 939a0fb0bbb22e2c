"""The commands and their flags. A flag that is left out takes the Python function's default."""

import argparse
import re
from typing import Any, NoReturn

import bayesdiff
from bayesdiff.analyses.batch import comparing
from bayesdiff.analyses.design import planning
from bayesdiff.core import intervals, priors
from bayesdiff.core.errors import InputError
from bayesdiff.core.hypotheses import ALTERNATIVES, UNITS
from bayesdiff.engines.base import ENGINES, SAMPLERS
from bayesdiff.models import choice, rank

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
_INTERVAL: dict[str, Any] = {"nargs": 2, "type": float, "metavar": ("LOW", "HIGH")}
_LABELS: dict[str, Any] = {"nargs": "+", "metavar": "NAME"}
_COLUMNS: dict[str, Any] = {"nargs": "+", "metavar": "COLUMN"}
_ID: dict[str, Any] = {
    **_COLUMNS,
    "help": "each row's unit: matches pairs, averages repeats",
}
_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # argparse would take -1e-3 and -inf for flags.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'.")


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


def _prior(text: str) -> priors.Prior:
    try:
        name, _, numbers = text.strip().removesuffix(")").partition("(")
        kind = _PRIORS[re.sub(r"[-_ ]", "", name).lower()]
        return kind(*(float(number) for number in numbers.split(",") if number.strip()))
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None
    except (KeyError, TypeError, ValueError):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a prior; write one like 'cauchy(0, 0.707)', 'normal(0.5, 0.2)' or "
            "'student_t(3, 0.35, 0.1)'"
        ) from None


def _effect_prior(text: str) -> priors.Prior | str:
    return text if text == "family" else _prior(text)


def _named_prior(text: str) -> tuple[str, priors.Prior]:
    name, equals, prior = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} names no parameter; write 'mu=normal(0, 10)'")
    return name.strip(), _prior(prior)


_NAMED_PRIORS: dict[str, Any] = {"type": _named_prior, "nargs": "+", "metavar": "NAME=PRIOR"}


def _share(text: str) -> tuple[str, float]:
    arm, _, share = text.rpartition("=")
    if not arm:
        raise argparse.ArgumentTypeError(f"{text!r} names no arm; write 'A=0.5'")
    return arm, float(share)


def _effect(text: str) -> float | priors.Prior:
    return _prior(text) if "(" in text else float(text)


def _add_file(command: argparse.ArgumentParser) -> None:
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
    group.add_argument("--keep-all-rows", **_SWITCH, help="no row is a total or a mean")
    group.add_argument("--labels", **_LABELS, help="names, X Y; or for case twins, exact or merge")


def _add_columns(command: argparse.ArgumentParser, *, paired: bool) -> Any:
    _add_file(command)
    command.add_argument("x", metavar="X", help="the treatment's column; with --by, the values'")
    command.add_argument("y", metavar="Y", nargs="?", help="the control's column")
    group = command.add_argument_group("a long table, with one value a row")
    group.add_argument("--by", metavar="COLUMN", help="the column that names each row's group")
    group.add_argument("--control", metavar="LABEL", help="the group to subtract")
    group.add_argument("--treatment", metavar="LABEL", help="the other, if there are over two")
    group.add_argument("--id", **_ID)
    if not paired:
        group.add_argument("--counts", metavar="COLUMN", help="how often each row occurred")
        _add_covariates(group, "adjust for these")
    return group


def _add_covariates(group: Any, purpose: str) -> None:
    group.add_argument("--covariates", **_COLUMNS, help=purpose)
    group.add_argument("--categorical", **_COLUMNS, help="those whose numbers are only codes")


def _add_hypotheses(command: argparse.ArgumentParser, *, has_data: bool = True) -> Any:
    group = command.add_argument_group("the test")
    group.add_argument("--prior", type=_effect_prior, help="on the effect: 'cauchy(0, 0.707)'")
    group.add_argument("--alternative", choices=ALTERNATIVES)
    group.add_argument("--null", **_INTERVAL, help="an interval null")
    if has_data:
        group.add_argument(
            "--units", choices=UNITS, help="of --prior, --null, --rope and --at-least"
        )
    return group


def _add_test(command: argparse.ArgumentParser, *, two_columns: bool) -> Any:
    group = _add_hypotheses(command)
    group.add_argument("--family", choices=choice.T_TEST_FAMILIES)
    group.add_argument("--sigma-prior", choices=choice.SIGMA_PRIORS)
    if two_columns:
        group.add_argument("--averaged", **_SWITCH, help="average over variances and outliers")
    return group


def _add_estimation(command: argparse.ArgumentParser, *others: str) -> None:
    group = command.add_argument_group("the two-group model")
    group.add_argument("--family", choices=(*choice.FAMILIES, *others))
    group.add_argument("--expected-diff", type=float, metavar="DIFF")
    group.add_argument("--lower", type=float, help="a bound below which neither mean can lie")
    group.add_argument("--priors", **_NAMED_PRIORS, help="'mu=normal(450, 50)'")


def _add_output(command: argparse.ArgumentParser, *, posterior: bool = False) -> Any:
    group = command.add_argument_group("output")
    group.add_argument("--json", **_SWITCH, help="print JSON instead of text")
    group.add_argument("--report", metavar="FILE", help="also write a page of HTML")
    group.add_argument("--force", **_SWITCH, help="overwrite files that are not our own output")
    if posterior:
        group.add_argument("--export", metavar="FOLDER", help="also write the fit for R")
        group.add_argument("--ci-prob", type=float, metavar="P", help="of the intervals: 0.95")
        group.add_argument("--ci-kind", choices=intervals.KINDS, help="shortest, or equal tails")
        group.add_argument("--apa", **_SWITCH, help="also give a sentence for a paper")
        group.add_argument("--decide", **_SWITCH, help="also give chances and expected losses")
        group.add_argument("--rope", **_INTERVAL, help="differences that count as none")
        group.add_argument("--at-least", type=float, metavar="DIFF", help="one that would matter")
        group.add_argument("--better", choices=("higher", "lower"), help="which values are")
        group.add_argument("--sensitivity", **_SWITCH, help="also vary the prior's scale")
        group.add_argument("--sequential", **_SWITCH, help="also follow the evidence row by row")
    return group


def _add_sampling(command: argparse.ArgumentParser) -> Any:
    group = command.add_argument_group("sampling")
    group.add_argument("--seed", type=int, dest="rng", metavar="SEED")
    group.add_argument("--engine", choices=ENGINES)
    for name in ("draws", "warmup", "chains"):
        group.add_argument(f"--{name}", type=int, metavar="N")
    group.add_argument("--target-accept", type=float, metavar="P")
    return group


def _add_program(command: argparse.ArgumentParser) -> None:
    command.add_argument("program", metavar="MODEL.stan")
    command.add_argument("--data", metavar="DATA.json")
    command.add_argument(
        "--fit", nargs="+", metavar="CSV", help="CmdStan's draws, if you have them"
    )
    names: dict[str, Any] = {"nargs": "*", "metavar": "PARAMETER"}
    command.add_argument("--improper", **names, help="a missing or improper prior is meant")
    command.add_argument("--normalised", **names, help="these priors are right as written")
    command.add_argument(
        "--likelihood-bounds",
        nargs="+",
        metavar="PARAMETER",
        help="these bounds belong to the likelihood",
    )


def _add_batch(command: argparse.ArgumentParser) -> None:
    _add_file(command)
    values = command.add_mutually_exclusive_group(required=True)
    values.add_argument("--metrics", **_COLUMNS)
    values.add_argument("--from-stats", **_SWITCH, help="a row for each metric and arm")
    command.add_argument("--by", required=True, metavar="COLUMN", help="names each row's arm")
    against = command.add_mutually_exclusive_group(required=True)
    against.add_argument("--control", metavar="LABEL")
    against.add_argument("--all-pairs", **_SWITCH)
    command.add_argument("--split", nargs="+", type=_share, metavar="ARM=SHARE", help="as planned")
    command.add_argument("--better", nargs="+", metavar="SIDE", help="higher, or METRIC=lower")
    command.add_argument("--counts", metavar="COLUMN", help="how often each row occurred")
    command.add_argument("--segments", nargs="+", metavar="COLUMN")
    command.add_argument("--test", choices=comparing.TESTS, type=_underscored)
    command.add_argument("--id", **_ID)
    _add_covariates(command, "for every metric, or as METRIC=COLUMN")
    command.add_argument("--per", **_COLUMNS, help="a denominator, or METRIC=COLUMN for each")
    command.add_argument("--workers", type=int, metavar="N", help="local processes")
    command.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    test = _add_hypotheses(command)
    test.add_argument("--sigma-prior", choices=choice.SIGMA_PRIORS)
    test.add_argument("--equal-var", **_SWITCH)
    _add_estimation(command, rank.FAMILY)
    output = _add_output(command)
    output.add_argument("--output", metavar="FILE", help="write the table: .csv, .tsv or .xlsx")
    output.add_argument("--ci-prob", type=float, metavar="P")
    output.add_argument("--ci-kind", choices=intervals.KINDS)


def _add_design(command: argparse.ArgumentParser) -> None:
    command.add_argument("--effect", type=_effect, help="for a t-test: 0.5, or 'normal(0.5, 0.1)'")
    command.add_argument(
        "--baseline", type=float, help="for two-groups: the control's rate or mean"
    )
    command.add_argument("--lift", type=float, help="as a share of the baseline: 0.05")
    command.add_argument("--sd", type=float, help="of a metric that is not a rate")
    command.add_argument("--ratio", type=float, help="the treatment's size over the control's")
    command.add_argument("--looks", type=int, metavar="N", help="even looks, up to --n")
    command.add_argument("--n", type=int, help="leave it out to find the n for --probability")
    command.add_argument(
        "--probability", type=float, metavar="P", help="of compelling evidence: 0.8"
    )
    command.add_argument("--threshold", type=float, metavar="BF", help="what is compelling: 10")
    command.add_argument("--threshold-h0", type=float, metavar="BF", help="the same for H0")
    command.add_argument("--test", choices=planning.TESTS, type=_underscored)
    command.add_argument("--sequential", **_SWITCH, help="stop at the threshold, or at --n")
    command.add_argument("--n-min", type=int, metavar="N", help="the first look: 10")
    command.add_argument("--simulations", type=int, metavar="N")
    command.add_argument("--seed", type=int, dest="rng", metavar="SEED")
    _add_hypotheses(command)
    _add_output(command)


def _underscored(text: str) -> str:
    return text.replace("-", "_")


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="bayesdiff", description="Compare two conditions the Bayesian way: x − y.")
    top.add_argument("--version", action="version", version=f"bayesdiff {bayesdiff.__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")

    paired = command("paired", "test paired values")
    _add_columns(paired, paired=True)
    _add_test(paired, two_columns=True)

    one_sample = command("one-sample", "test one column's mean against a value")
    _add_file(one_sample)
    one_sample.add_argument("x", metavar="X", help="the column")
    one_sample.add_argument("--mu", type=float, help="the value to test against: 0")
    one_sample.add_argument("--id", **_ID)
    _add_test(one_sample, two_columns=False)

    independent = command("independent", "test two independent groups")
    _add_columns(independent, paired=False)
    _add_test(independent, two_columns=True).add_argument("--equal-var", **_SWITCH)

    two_groups = command("two-groups", "estimate the difference between two groups")
    long = _add_columns(two_groups, paired=False)
    long.add_argument("--per", metavar="COLUMN", help="compare ratios of sums, over this column")
    _add_hypotheses(two_groups)
    _add_estimation(two_groups)

    rates = command("proportions", "compare two rates, from their totals")
    for name in ("successes", "trials"):
        rates.add_argument(f"--{name}", nargs=2, type=int, required=True, metavar=("X", "Y"))
    _add_hypotheses(rates).add_argument("--priors", **_NAMED_PRIORS, help="'mu=beta(2, 30)'")

    rates.add_argument("--labels", nargs=2, metavar=("X", "Y"))

    meta = command("meta", "test one effect across several studies")
    meta.add_argument("--t", nargs="+", type=float, required=True, help="each study's t")
    meta.add_argument("--n1", nargs="+", type=int, required=True, help="its n, or that of group x")
    meta.add_argument("--n2", nargs="+", type=int, help="that of group y")
    _add_hypotheses(meta, has_data=False)

    program = command("marginal-likelihood", "find the evidence for your own .stan program")
    _add_program(program)
    _add_output(program)

    batch = command("batch", "compare many metrics, arms and segments")
    _add_batch(batch)
    _add_design(command("design", "plan a study's size"))
    for fit in (paired, one_sample, independent, two_groups, rates, meta):
        _add_output(fit, posterior=True)
    for sampled in (paired, one_sample, independent, two_groups, rates, meta, batch):
        _add_sampling(sampled).add_argument("--sampler", choices=SAMPLERS)
    _add_sampling(program)
    return top
