"""The flags of `batch` and `design`."""

import argparse
from typing import Any

from bayesdiff.analyses.batch import comparing
from bayesdiff.analyses.design import planning
from bayesdiff.cli.flags import (
    COLUMNS,
    ID,
    SWITCH,
    add_covariates,
    add_estimation,
    add_file,
    add_hypotheses,
    add_output,
    parse_prior,
)
from bayesdiff.core import intervals, priors
from bayesdiff.core.hypotheses import ALTERNATIVES, UNITS
from bayesdiff.models import choice, rank


def _share(text: str) -> tuple[str, float]:
    arm, _, share = text.rpartition("=")
    if not arm:
        raise argparse.ArgumentTypeError(f"{text!r} names no arm; write 'A=0.5'")
    return arm, float(share)


def _effect(text: str) -> float | priors.Prior:
    return parse_prior(text) if "(" in text else float(text)


def _interval(text: str) -> tuple[float, float]:
    low, high = map(float, text.split(","))
    return low, high


def _prior(text: str) -> priors.Prior | str:
    return text if text == "family" else parse_prior(text)


class _ByMetric(argparse.Action):
    """One value for every metric, or METRIC=VALUE for each. `const` reads a value."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: Any = None) -> None:
        pairs = [entry.rpartition("=") for entry in values]
        try:
            if all(metric for metric, _, _ in pairs):
                found = {metric: self.const(text) for metric, _, text in pairs}
            else:
                found = self.const(",".join(values))
        except argparse.ArgumentTypeError as error:
            parser.error(f"{flag}: {error}")
        except ValueError:
            parser.error(f"{flag} takes {self.metavar}, or METRIC={self.metavar} for each metric")
        setattr(namespace, self.dest, found)


def _add_by_metric(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("for every metric, or as METRIC=VALUE for each")
    for flag, read, value, purpose in (
        ("--better", str, "SIDE", "higher or lower"),
        ("--at-least", float, "GAIN", "the least that would do; negative for a guardrail"),
        ("--units", str, "UNITS", f"of --prior, --null and --at-least: {', '.join(UNITS)}"),
        ("--prior", _prior, "PRIOR", "on the effect: 'normal(0, 0.05)'"),
        ("--alternative", str, "SIDE", ", ".join(ALTERNATIVES)),
        ("--null", _interval, "LOW,HIGH", "an interval null"),
        ("--family", str, "FAMILY", ", ".join((*choice.FAMILIES, rank.FAMILY))),
    ):
        group.add_argument(
            flag, nargs="+", action=_ByMetric, const=read, metavar=value, help=purpose
        )


def add_batch(command: argparse.ArgumentParser) -> None:
    add_file(command)
    values = command.add_mutually_exclusive_group(required=True)
    values.add_argument("--metrics", **COLUMNS)
    values.add_argument("--from-stats", **SWITCH, help="a row for each metric and arm")
    command.add_argument("--by", required=True, metavar="COLUMN", help="names each row's arm")
    against = command.add_mutually_exclusive_group(required=True)
    against.add_argument("--control", metavar="LABEL")
    against.add_argument("--all-pairs", **SWITCH)
    command.add_argument("--split", nargs="+", type=_share, metavar="ARM=SHARE", help="as planned")
    command.add_argument("--counts", metavar="COLUMN", help="how often each row occurred")
    command.add_argument("--segments", nargs="+", metavar="COLUMN")
    command.add_argument("--test", choices=comparing.TESTS, type=_underscored)
    command.add_argument("--id", **ID)
    add_covariates(command, "for every metric, or as METRIC=COLUMN")
    command.add_argument("--per", **COLUMNS, help="a denominator, or METRIC=COLUMN for each")
    command.add_argument("--workers", type=int, metavar="N", help="local processes")
    command.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    command.conflict_handler = "resolve"  # as --family is replaced below
    test = command.add_argument_group("a t-test")
    test.add_argument("--sigma-prior", choices=choice.SIGMA_PRIORS)
    test.add_argument("--equal-var", **SWITCH)
    add_estimation(command)
    _add_by_metric(command)
    output = add_output(command)
    output.add_argument("--output", metavar="FILE", help="write the table: .csv, .tsv or .xlsx")
    output.add_argument("--ci-prob", type=float, metavar="P")
    output.add_argument("--ci-kind", choices=intervals.KINDS)


def add_design(command: argparse.ArgumentParser) -> None:
    command.add_argument("--effect", type=_effect, help="for a t-test: 0.5, or 'normal(0.5, 0.1)'")
    command.add_argument(
        "--baseline", type=float, help="for two-groups: the control's rate or mean"
    )
    command.add_argument("--lift", type=float, help="0.05 for 5%%; leave it out to find it for --n")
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
    command.add_argument("--sequential", **SWITCH, help="stop at the threshold, or at --n")
    command.add_argument("--n-min", type=int, metavar="N", help="the first look: 10")
    command.add_argument("--simulations", type=int, metavar="N")
    command.add_argument("--seed", type=int, dest="rng", metavar="SEED")
    add_hypotheses(command)
    add_output(command)


def _underscored(text: str) -> str:
    return text.replace("-", "_")
