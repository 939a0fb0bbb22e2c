"""The marginal likelihood of any Stan program."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from bayesdiff.arrays import Array, Draws
from bayesdiff.diagnostics import Convergence, require_same_density
from bayesdiff.engines import ready_density, settle
from bayesdiff.engines.base import MAX_DRAWS, Chains, Sampling
from bayesdiff.engines.density import Density
from bayesdiff.engines.stan_csv import read_fit
from bayesdiff.errors import EvidenceError, InputError
from bayesdiff.evidence import MarginalLikelihood
from bayesdiff.fitting import SamplingOptions
from bayesdiff.inference import seed_from
from bayesdiff.numerics.bridge import bridge_sample
from bayesdiff.progress import track
from bayesdiff.stan_text.rounding import restore_constraints
from bayesdiff.stan_text.syntax import Declaration
from bayesdiff.user_program import UserProgram

MAX_PARAMETERS = 5000
_TOLERATED_DIVERGENCES = 0.001
_MORE_DRAWS = 4


class _Posterior(NamedTuple):
    """Draws on the unconstrained scale, with the normalised log density at each."""

    stats: Draws
    points: Array
    log_density: Array


def marginal_likelihood(
    program: Any,
    data: Any = None,
    fit: Any = None,
    *,
    improper: bool | list[str] = False,
    normalised: bool | list[str] = False,
    **options: Unpack[SamplingOptions],
) -> MarginalLikelihood:
    """The log marginal likelihood of a Stan program, by bridge sampling, with its error.

    The constants that `~` drops are restored, and so is the mass that a declared bound cuts from a
    prior. What cannot be put right is refused.

    Args:
        program: The path of a `.stan` file. A `bridgestan.StanModel` works too, given `fit`, but
            its priors cannot be checked.
        data: A dict, or the path of a Stan JSON file.
        fit: Draws already made: a `CmdStanMCMC`, or CmdStan's CSV files as a list, folder or
            pattern. By default the program is sampled, and for longer if that is needed.
        improper: True, or the parameters' names, if a missing or improper prior is meant. The
            value then compares only with those of programs whose same parameters share it.
        normalised: True, or the names of parameters, whose priors you vouch for as written.
        **options: rng, engine, draws, warmup, chains, target_accept and progress.

    Raises:
        InputError: If the program, its priors, the data or the draws cannot be used.
        EvidenceError: If sampling or the bridge fails its checks.
    """
    rest: dict[str, Any] = dict(options)
    seed = seed_from(rest.pop("rng", None))
    sampling, rng = settle(**rest), np.random.default_rng(seed)
    with track("Marginal likelihood", 1, sampling.progress):
        if hasattr(program, "param_unc_num"):
            found = _of_ready_model(program, fit, rng, bool(normalised))
        elif isinstance(program, str | os.PathLike):
            own = UserProgram(Path(program), data, sampling, improper, normalised)
            found = _of_program(own, fit, rng)
        else:
            raise InputError(f"program is a {type(program).__name__}; give a .stan file's path.")
    return replace(found, seed=seed, engine=sampling.engine)


def _of_program(own: UserProgram, fit: Any, rng: np.random.Generator) -> MarginalLikelihood:
    if (size := own.density.size) > MAX_PARAMETERS:
        raise InputError(f"The program has {size:,} parameters; the limit is {MAX_PARAMETERS:,}.")
    if size == 0:
        return _without_parameters(own.density)
    if fit is None:
        posterior = _sampled(own, own.sampling, rng)
    else:
        posterior = _given(fit, own.density, own.parameters)
    correction = own.log_correction(posterior.points[0, :: -len(posterior.points[0]) // 4])
    try:
        found = _bridged(posterior, own.density, rng)
    except EvidenceError as failure:
        if fit is not None:
            raise EvidenceError(f"{failure} Leave out fit, to let bayesdiff draw more.") from None
        found = _bridged(_sampled(own, _longer(own.sampling), rng), own.density, rng)
    return replace(found, log_value=found.log_value + correction, improper=own.improper)


def _longer(sampling: Sampling) -> Sampling:
    draws = min(
        _MORE_DRAWS * max(sampling.draws, Sampling.draws // 2), MAX_DRAWS // sampling.chains
    )
    return replace(sampling.more_careful(), draws=draws, thin=1)


def _of_ready_model(
    model: Any, fit: Any, rng: np.random.Generator, vouched: bool
) -> MarginalLikelihood:
    density = ready_density(model)
    if density.size == 0:
        return _without_parameters(density)
    if fit is None:
        raise InputError("A StanModel cannot be sampled; give fit= too, or the .stan file instead.")
    found = _bridged(_given(fit, density, []), density, rng)
    caution = "A StanModel hides its source, so its priors were taken to be proper and normalised."
    return found if vouched else replace(found, problems=(*found.problems, caution))


def _without_parameters(density: Density) -> MarginalLikelihood:
    log_value = float(density(np.empty((1, 0)))[0])
    if not np.isfinite(log_value):
        raise InputError("The program gives these data no probability.")
    return MarginalLikelihood(log_value, 0.0, "exact")


def _is_boxed(parameters: list[Declaration]) -> bool:
    names = {parameter.name for parameter in parameters}
    return bool(parameters) and all(
        p.type in ("real", "vector", "row_vector", "matrix") and not p.constrained_by & names
        for p in parameters
    )


def _posterior(chains: Chains, density: Density, parameters: list[Declaration]) -> _Posterior:
    shape = chains.stats["lp__"].shape
    rows = np.column_stack([chains.draws[name].ravel() for name in density.names])
    rows = restore_constraints(rows, density.names, parameters)
    points = density.unconstrain_boxed(rows) if _is_boxed(parameters) else density.unconstrain(rows)
    return _Posterior(chains.stats, points.reshape(*shape, -1), density(points).reshape(shape))


def _sampled(own: UserProgram, sampling: Sampling, rng: np.random.Generator) -> _Posterior:
    posterior = _posterior(
        own.sample(sampling, int(rng.integers(2**31))), own.density, own.parameters
    )
    advice = "Random numbers in transformed data can cause this."
    require_same_density(posterior.stats["lp__"], posterior.log_density, advice)
    return posterior


def _given(fit: Any, density: Density, parameters: list[Declaration]) -> _Posterior:
    chains = read_fit(fit)
    if lacking := [name for name in density.names if name not in chains.draws]:
        raise InputError(f"The draws lack {lacking[0]}, so they are not of this program and data.")
    posterior = _posterior(chains, density, parameters)
    if not np.isfinite(posterior.points).all():
        raise InputError(
            "Some draws lie on or outside the program's constraints. They are of another program, "
            "or were rounded: sample again with sig_figs=17."
        )
    # lp__ may lack constants, so it is the difference's spread that tells.
    sampler = chains.stats["lp__"]
    with np.errstate(invalid="ignore"):
        spread = np.std(posterior.log_density - sampler)
    if not spread < 0.002 + 5e-6 * np.abs(sampler).max():
        raise InputError(
            f"The draws are not of this program and data: their lp__ strays by {spread:.2g} from "
            "its log density. If they are, they were rounded: sample again with sig_figs=17."
        )
    return posterior


def _bridged(
    posterior: _Posterior, density: Density, rng: np.random.Generator
) -> MarginalLikelihood:
    names = density.model.param_unc_names()
    columns = dict(zip(names, np.moveaxis(posterior.points, -1, 0), strict=True))
    convergence = Convergence.of(columns | {"lp__": posterior.log_density}, posterior.stats)
    if problems := convergence.problems(_TOLERATED_DIVERGENCES):
        raise EvidenceError(f"Sampling failed its checks: {'; '.join(problems)}.")
    bridge = bridge_sample(posterior.points, posterior.log_density, density, rng)
    if bridge.failure:
        raise EvidenceError(f"Bridge sampling failed its checks: {bridge.failure}.")
    return MarginalLikelihood(
        bridge.log_value, bridge.error, problems=tuple(convergence.problems())
    )
