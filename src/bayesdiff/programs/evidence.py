"""A user's program, or draws of it, put through the pipeline."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Draws
from bayesdiff.core.errors import EvidenceError, InputError
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.engines import ready_density
from bayesdiff.engines.base import POINTS
from bayesdiff.engines.density import Density
from bayesdiff.engines.stan_csv import read_fit
from bayesdiff.fit.peak_search import UserTarget, held_to_search
from bayesdiff.fit.pipeline import Run, judged, without_parameters
from bayesdiff.programs.audit.verdict import Audit
from bayesdiff.programs.rounding import restore_constraints
from bayesdiff.programs.syntax import Declaration
from bayesdiff.programs.user_program import UserProgram

_POINTS_MEASURED = 12


def of_program(
    own: UserProgram, audit: Audit, fit: Any, rng: np.random.Generator
) -> MarginalLikelihood:
    if own.density.size == 0:
        return without_parameters(own.density)
    if fit is None:
        own.edit(list(audit.bounds.narrowings()))
        run = UserTarget(own.program, own.data, own.density, inits=own.inits).run(own.sampling, rng)
    else:
        run = _of_given(fit, own.density, own.parameters, rng)
    # A faulty prior is named even where sampling failed, as it may be the cause.
    corrected = corrected_at(audit, run.draws)
    advice = "" if fit is None else " Leave out fit, to let bayesdiff draw more."
    return corrected(_evidence(run, advice))


def corrected_at(audit: Audit, table: Draws) -> Callable[[MarginalLikelihood], MarginalLikelihood]:
    """What corrects an evidence, with the priors measured at some of these draws."""
    names = [name for name in table if name.partition(".")[0] in audit.trace.parameters]
    spaced = np.linspace(0, table["lp__"].size - 1, _POINTS_MEASURED, dtype=int)
    return audit.settled(names, np.column_stack([table[name].flat[spaced] for name in names]))


def of_ready_model(
    model: Any, fit: Any, rng: np.random.Generator, vouched: bool
) -> MarginalLikelihood:
    if (density := ready_density(model)).size == 0:
        return without_parameters(density)
    if fit is None:
        raise InputError("A StanModel cannot be sampled; give fit= too, or the .stan file instead.")
    found = _evidence(_of_given(fit, density, [], rng))
    caution = "A StanModel hides its source, so its priors were taken to be proper and normalised."
    return found if vouched else replace(found, problems=(*found.problems, caution))


def _evidence(run: Run, advice: str = "") -> MarginalLikelihood:
    if run.marginal is None:
        raise EvidenceError(f"The marginal likelihood is withheld, as {run.failure}.{advice}")
    return replace(run.marginal, problems=run.problems)


def _of_given(
    fit: Any, density: Density, parameters: list[Declaration], rng: np.random.Generator
) -> Run:
    return held_to_search(judged(_given(fit, density, parameters), density, rng), density, rng)


def _given(fit: Any, density: Density, parameters: list[Declaration]) -> Draws:
    """The user's draws, with their points and the log density that has all its constants."""
    table = read_fit(fit)
    if lacking := [name for name in density.names if name not in table]:
        raise InputError(f"The draws lack {lacking[0]}, so they are not of this program and data.")
    rows, sampler = np.column_stack([table[name].ravel() for name in density.names]), table["lp__"]
    points = density.unconstrain_draws(restore_constraints(rows, density.names, parameters))
    if not np.isfinite(points).all():
        raise InputError(
            "Some draws lie on or outside the program's constraints. They are of another program, "
            "or were rounded: sample again with sig_figs=17."
        )
    # lp__ may lack constants, so it is the difference's spread that tells.
    log_density = density(points).reshape(sampler.shape)
    with np.errstate(invalid="ignore"):
        spread = np.std(log_density - sampler)
    if not spread < 0.002 + 5e-6 * np.abs(sampler).max():
        raise InputError(
            f"The draws are not of this program and data: their lp__ strays by {spread:.2g} from "
            "its log density. If they are, they were rounded: sample again with sig_figs=17."
        )
    return table | {"lp__": log_density, POINTS: points.reshape(*sampler.shape, -1)}
