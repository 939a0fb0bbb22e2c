"""The marginal likelihood of any Stan program."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from bayesdiff.api.options import SamplingOptions, refuse_others
from bayesdiff.core.errors import InputError, seed_from
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.core.progress import track
from bayesdiff.engines import settle
from bayesdiff.programs.evidence import of_program, of_ready_model
from bayesdiff.programs.user_program import UserProgram

_OF_THE_SAMPLER = {"draws", "warmup", "chains", "target_accept"}


def marginal_likelihood(
    program: Any,
    data: Any = None,
    fit: Any = None,
    *,
    improper: bool | list[str] = False,
    normalised: bool | list[str] = False,
    likelihood_bounds: Collection[str] = (),
    **options: Unpack[SamplingOptions],
) -> MarginalLikelihood:
    """The log marginal likelihood of a Stan program, by bridge sampling, with its error.

    The constants that `~` drops are restored. Each prior is shown to integrate to 1, or is
    corrected for the mass that a constraint cuts from it, and listed in the result's
    `corrections`. Anything else is refused.

    Args:
        program: The path of a `.stan` file. A `bridgestan.StanModel` works too, given `fit`, but
            its priors cannot be checked.
        data: A dict, or the path of a Stan JSON file.
        fit: Draws already made: a `CmdStanMCMC`, or CmdStan's CSV files as a list, folder or
            pattern. By default the program is sampled, and for longer if that is needed.
        improper: True, or the parameters' names, if a missing or improper prior is meant. The
            value then compares only with those of programs whose same parameters share it.
        normalised: True, or the names of parameters, whose priors you vouch for as written. It
            is heeded only where they would otherwise be refused.
        likelihood_bounds: The parameters whose bounds belong to the likelihood and not to the
            prior, as with `lower=max(y)` or censored values. No correction is made for them.
        **options: rng, engine, draws, warmup, chains, target_accept and progress.

    Raises:
        InputError: If the program, its priors, the data or the draws cannot be used.
        EvidenceError: If sampling or the bridge fails its checks.

    Examples:
        >>> program = "parameters { real m; } model { m ~ normal(0, 5); 1 ~ normal(m, 1); }"
        >>> _ = pathlib.Path("mean.stan").write_text(program)
        >>> round(bd.marginal_likelihood("mean.stan").log_value, 2)
        -2.57
    """
    refuse_others(options, SamplingOptions.__annotations__)
    if fit is not None and (idle := sorted(_OF_THE_SAMPLER & {k for k, v in options.items() if v})):
        raise InputError(f"{idle[0]} has no effect on the draws in fit; leave one of them out.")
    rest: dict[str, Any] = dict(options)
    seed = seed_from(rest.pop("rng", None))
    sampling, rng = settle(**rest), np.random.default_rng(seed)
    with track("Marginal likelihood", 1, sampling.progress):
        if hasattr(program, "param_unc_num"):
            found = of_ready_model(program, fit, rng, bool(normalised))
        elif isinstance(program, str | os.PathLike):
            own = UserProgram(Path(program), data, sampling)
            audit = own.audit(improper, normalised, likelihood_bounds, rng)
            found = of_program(own, audit, fit, rng)
        else:
            raise InputError(f"program is a {type(program).__name__}; give a .stan file's path.")
    return replace(found, seed=seed, engine=sampling.engine)
