"""The commands, and the flags of those that run one analysis."""

import argparse
import re
from typing import Any, NoReturn

import bayesdiff
from bayesdiff.cli.bulk_flags import add_batch, add_design
from bayesdiff.cli.flags import (
    ID,
    NAMED_PRIORS,
    SWITCH,
    add_covariates,
    add_estimation,
    add_file,
    add_hypotheses,
    add_output,
    add_sampling,
    add_summaries,
    parse_prior,
)
from bayesdiff.core.errors import InputError
from bayesdiff.core.hypotheses import ALTERNATIVES
from bayesdiff.engines.base import SAMPLERS
from bayesdiff.models import choice
from bayesdiff.models.meta import MODELS


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # argparse would take -1e-3 and -inf for flags.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'.")


def _add_columns(command: argparse.ArgumentParser, *, paired: bool) -> Any:
    add_file(command)
    command.add_argument("x", metavar="X", help="the treatment's column; with --by, the values'")
    command.add_argument("y", metavar="Y", nargs="?", help="the control's column")
    group = command.add_argument_group("a long table, with one value a row")
    group.add_argument("--by", metavar="COLUMN", help="the column that names each row's group")
    group.add_argument("--control", metavar="LABEL", help="the group to subtract")
    group.add_argument("--treatment", metavar="LABEL", help="the other, if there are over two")
    group.add_argument("--id", **ID)
    if not paired:
        group.add_argument("--counts", metavar="COLUMN", help="how often each row occurred")
        add_covariates(group, "adjust for these")
    return group


def _add_test(
    command: argparse.ArgumentParser, families: tuple[str, ...], *, two_columns: bool
) -> Any:
    group = add_hypotheses(command)
    group.add_argument("--family", choices=families)
    group.add_argument("--sigma-prior", choices=choice.SIGMA_PRIORS)
    if two_columns:
        group.add_argument("--averaged", **SWITCH, help="average over variances and outliers")
    return group


def _add_studies(command: argparse.ArgumentParser) -> None:
    command.add_argument("--t", nargs="+", type=float, help="each study's t")
    command.add_argument("--n1", nargs="+", type=int, help="its n, or that of group x")
    command.add_argument("--n2", nargs="+", type=int, help="that of group y")
    command.add_argument("--estimate", nargs="+", type=float, help="or its standardised effect")
    command.add_argument("--se", nargs="+", type=float, help="the standard error of that")
    command.add_argument("--labels", nargs="+", metavar="NAME", help="the studies' names")
    add_hypotheses(command, has_data=False).add_argument("--model", choices=MODELS)


def _add_program(command: argparse.ArgumentParser) -> None:
    command.add_argument("program", metavar="MODEL.stan")
    command.add_argument("--data", metavar="DATA.json")
    command.add_argument("--inits", metavar="INITS.json", help="where chains start")
    command.add_argument("--max-depth", type=int, metavar="N", help="of NUTS's trees: 10")
    names: dict[str, Any] = {"nargs": "*", "metavar": "PARAMETER"}
    command.add_argument("--improper", **names, help="a missing or improper prior is meant")
    command.add_argument("--normalised", **names, help="these priors are right as written")
    command.add_argument(
        "--likelihood-bounds",
        nargs="+",
        metavar="PARAMETER",
        help="these bounds belong to the likelihood",
    )


def _add_effect(command: argparse.ArgumentParser) -> None:
    test = command.add_argument_group("the test")
    test.add_argument("--effect", metavar="PARAMETER", help="the one to test: 'b[2]'")
    test.add_argument("--prior", type=parse_prior, help="on the effect: 'normal(0, 0.5)'")
    test.add_argument("--alternative", choices=ALTERNATIVES)
    test.add_argument("--null", nargs="+", type=float, help="a value, or an interval's two ends")
    add_summaries(add_output(command))


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="bayesdiff", description="Compare two conditions the Bayesian way: x − y.")
    top.add_argument("--version", action="version", version=f"bayesdiff {bayesdiff.__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")

    paired = command("paired", "test paired values")
    _add_columns(paired, paired=True)
    _add_test(paired, choice.PAIRED_FAMILIES, two_columns=True)

    one_sample = command("one-sample", "test one column's mean against a value")
    add_file(one_sample)
    one_sample.add_argument("x", metavar="X", help="the column")
    one_sample.add_argument("--mu", type=float, help="the value to test against: 0")
    one_sample.add_argument("--id", **ID)
    _add_test(one_sample, choice.T_TEST_FAMILIES, two_columns=False)

    independent = command("independent", "test two independent groups")
    _add_columns(independent, paired=False)
    test = _add_test(independent, choice.T_TEST_FAMILIES, two_columns=True)
    test.add_argument("--equal-var", **SWITCH)

    two_groups = command("two-groups", "estimate the difference between two groups")
    long = _add_columns(two_groups, paired=False)
    long.add_argument("--per", metavar="COLUMN", help="compare ratios of sums, over this column")
    add_hypotheses(two_groups)
    add_estimation(two_groups)

    rates = command("proportions", "compare two rates, from their totals")
    for name in ("successes", "trials"):
        rates.add_argument(f"--{name}", nargs=2, type=int, required=True, metavar=("X", "Y"))
    add_hypotheses(rates).add_argument("--priors", **NAMED_PRIORS, help="'mu=beta(2, 30)'")

    rates.add_argument("--labels", nargs=2, metavar=("X", "Y"))

    meta = command("meta", "combine several studies")
    _add_studies(meta)

    own = command("fit-stan", "fit your own .stan program, and test one of its parameters")
    _add_program(own)
    _add_effect(own)

    program = command("marginal-likelihood", "find the evidence for your own .stan program")
    _add_program(program)
    program.add_argument("--fit", nargs="+", metavar="CSV", help="CmdStan's draws, if you have any")
    add_output(program)

    batch = command("batch", "compare many metrics, arms and segments")
    add_batch(batch)
    add_design(command("design", "plan a study's size"))
    for fit in (paired, one_sample, independent, two_groups, rates, meta):
        add_output(fit, posterior=True)
    for sampled in (paired, one_sample, independent, two_groups, rates, meta, batch):
        add_sampling(sampled).add_argument("--sampler", choices=SAMPLERS)
    add_sampling(program)
    add_sampling(own)
    return top
