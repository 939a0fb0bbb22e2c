"""The two ways to run a Stan program. Nothing else imports cmdstanpy, bridgestan or stanli."""

from dataclasses import replace
from typing import Any

from bayesdiff.engines import cmdstan, embedded
from bayesdiff.engines.base import Engine, Sampling


def settle(**options: Any) -> Sampling:
    """Check the public sampling options, and decide what "auto" means on this machine."""
    sampling = Sampling.of(**options)
    if sampling.engine != "auto":
        return sampling
    return replace(sampling, engine="cmdstan" if cmdstan.installation() else "embedded")


def engine_of(sampling: Sampling) -> Engine:
    return cmdstan if sampling.engine == "cmdstan" else embedded
