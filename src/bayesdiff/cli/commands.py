"""What each command does. Each takes the flags that it needs; the rest go to the Python API."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import bayesdiff as bd
from bayesdiff.cli import batch_command, idle_flags
from bayesdiff.cli.given import Flags, read, take, unwrap_labels
from bayesdiff.cli.output import Output


def run(arguments: Namespace) -> None:
    flags = {name: value for name, value in vars(arguments).items() if value is not None}
    idle_flags.refuse(flags)
    flags |= {name: dict(pairs) for name, pairs in take(flags, "priors", "split").items()}
    inputs = [flags[name] for name in ("file", "program", "data", "inits") if name in flags]
    output = Output(**take(flags, "json", "report", "export", "output", "force"))
    output.check_targets([*inputs, *flags.get("fit", [])])
    _COMMANDS[flags.pop("command")](flags, output)


def _compare(test: Callable[..., Any], flags: Flags, output: Output) -> None:
    unwrap_labels(flags)
    categorical = flags.pop("categorical", [])
    flags["data"] = read(flags, flags.get("by"), *flags.get("id", []), *categorical)
    if flags.pop("averaged", False):
        test = partial(bd.ttest_averaged, paired=test is bd.ttest_paired)
    _fit(test, flags, output)


def _fit(test: Callable[..., Any], flags: Flags, output: Output) -> None:
    asked = take(flags, "sensitivity", "sequential", "apa")
    stakes = take(flags, "rope", "at_least", "better")
    deciding = flags.pop("decide", False) or bool(stakes)
    stakes |= {"units": flags["units"]} if "units" in flags else {}
    result = test(**flags)
    if isinstance(result, bd.Result) and not result.fit.sampled:
        idle_flags.refuse_without_stan(flags)
    extras = {name: result.apa() if name == "apa" else getattr(bd, name)(result) for name in asked}
    output.show(result, extras | ({"decision": result.decide(**stakes)} if deciding else {}))


def _with_overrules(flags: Flags) -> Flags:
    """A flag that names no parameter is about all of them."""
    named = take(flags, "improper", "normalised")
    return flags | {name: parameters or True for name, parameters in named.items()}


def _marginal_likelihood(flags: Flags, output: Output) -> None:
    output.show(bd.marginal_likelihood(**_with_overrules(flags)))


def _fit_stan(flags: Flags, output: Output) -> None:
    if len(flags.get("null", ())) == 1:
        (flags["null"],) = flags["null"]
    _fit(bd.fit_stan, _with_overrules(flags), output)


_COMMANDS: dict[str, Callable[[Flags, Output], None]] = {
    "paired": partial(_compare, bd.ttest_paired),
    "one-sample": partial(_compare, bd.ttest_one_sample),
    "independent": partial(_compare, bd.ttest_independent),
    "two-groups": partial(_compare, bd.two_groups),
    "proportions": partial(_fit, bd.proportions),
    "meta": partial(_fit, bd.meta),
    "fit-stan": _fit_stan,
    "marginal-likelihood": _marginal_likelihood,
    "batch": batch_command.run,
    "design": lambda flags, output: output.show(bd.design(**flags)),
}
