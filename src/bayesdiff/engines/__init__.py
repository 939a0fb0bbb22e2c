"""The two ways to run a Stan program. Nothing else imports cmdstanpy, bridgestan or stanli."""

from dataclasses import replace
from importlib import metadata
from typing import Any

from bayesdiff.core.errors import InputError
from bayesdiff.engines import cmdstan, embedded
from bayesdiff.engines.base import Engine, Sampling
from bayesdiff.engines.density import Density

EMBEDDED = Sampling("embedded")
"""For small jobs, which starting CmdStan would not repay."""


def settle(**options: Any) -> Sampling:
    """Check the public sampling options, and decide what "auto" means on this machine."""
    sampling = Sampling.of(**options)
    if sampling.engine != "auto":
        return sampling
    return replace(sampling, engine="cmdstan" if cmdstan.installation() else "embedded")


def versions(engine: str | None) -> dict[str, str]:
    """Those of the Stan tools that an engine runs on."""
    found = {name: metadata.version(name) for name in ("stanli", "bridgestan")}
    if engine == "cmdstan" and (installed := cmdstan.installation()):
        found["cmdstanpy"] = metadata.version("cmdstanpy")
        found["CmdStan"] = ".".join(map(str, installed[1]))
    return found


def engine_of(sampling: Sampling) -> Engine:
    return cmdstan if sampling.engine == "cmdstan" else embedded


def ready_density(model: Any) -> Density:
    """The density of a `bridgestan.StanModel` that the user built."""
    drops = embedded.drops_constants(model)
    if drops:
        raise InputError(
            "This StanModel comes from stanli, which drops the constants of `~` and `_lupdf`; "
            "give the path of the .stan file instead."
        )
    return Density(model, propto=drops is not None)
