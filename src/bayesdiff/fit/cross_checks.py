"""Checks on a program's own Bayes factor, by routes that share little with the bridge."""

from dataclasses import replace

import numpy as np

from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.evidence import BayesFactor
from bayesdiff.core.hypotheses import EVERYWHERE
from bayesdiff.engines import EMBEDDED, engine_of
from bayesdiff.engines.base import POINTS
from bayesdiff.fit.hypotheses import Runs
from bayesdiff.fit.pipeline import Run, Target
from bayesdiff.fit.replication import Replicator
from bayesdiff.models.program import LOG_EFFECT_PRIOR, Part, column
from bayesdiff.numerics import savage_dickey

_DRAWS = {"nuts": 2000, "importance": 400}  # Savage-Dickey is a check, and must stay cheap
_STARTS = 4  # draws to climb from, so that a second peak is likely to show
_ROUNDING = 1e-3  # in a log density that Stan has written out
_QUICK = replace(EMBEDDED, sampler="importance")


def by_savage_dickey(runs: Runs, effect: str, h1: Run) -> BayesFactor:
    assert runs.null_density and runs.program.own
    all_draws = Replicator(runs.program, runs.alternative.parts, h1.draws)
    table = all_draws.some(_DRAWS[runs.sampling.sampler]).table
    shared = runs.null_density.model.param_unc_names()
    tested = next(i for i, name in enumerate(runs.h1_dimensions) if name not in shared)
    offsets = column(table, effect) - runs.program.own.point
    found = savage_dickey.log_bayes_factor(
        table[POINTS], table["lp__"], tested, offsets, runs.null_density
    )
    if found is None:
        raise EvidenceError("the null lies too far out in the posterior's tail")
    return BayesFactor(*found, "savage_dickey")


def by_pinning(runs: Runs, effect: str, h1: Run, seed: int) -> BayesFactor:
    """Chib's (1995) identity: at any effect, the evidence is likelihood × prior / posterior.

    The likelihood comes from the program with its effect pinned there, and the prior is the one
    that the result states. So it works wherever the null lies, and owes nothing to the bridge.
    """
    program, effects = runs.program, column(h1.draws, effect)
    assert runs.null and program.own
    size = h1.convergence.ess_bulk[h1.convergence.names.index(effect)]
    at, log_posterior, error = savage_dickey.densest_point(effects, size)
    data = program.data(Part(None, fixed_effect=at), program.rows)
    density = engine_of(EMBEDDED).density(program.source, data)
    values = np.unique(effects, return_index=True)
    nearest = values[1][np.abs(values[0] - at).argsort()[:_STARTS]]
    guesses = [
        {name.removesuffix(".1"): h1.draws[name].item(draw) for name in density.names}
        for draw in nearest
    ]
    target = Target(program.source, data, density, guesses)
    if not (run := target.weigh(_QUICK, np.random.default_rng(seed), draws=False)):
        raise EvidenceError("its importance weights failed their checks")
    pinned, null = run.evidence(), runs.null.evidence()
    log_bf10 = pinned.log_value - null.log_value + float(program.own.log_pdf(at)) - log_posterior
    return BayesFactor(log_bf10, float(np.linalg.norm([error, pinned.error, null.error])), "pinned")


def prior_problems(runs: Runs, effect: str) -> list[str]:
    """Whether the prior that the program says it has is the one that the result states."""
    table, own = runs.alternative.runs[0].draws, runs.program.own
    if own is None or LOG_EFFECT_PRIOR not in table or runs.program.users:
        return []
    some = slice(None, None, 100)
    region = runs.alternative.parts[0].region or EVERYWHERE
    stated = own.prior.log_pdf(column(table, effect)[:, some]) - own.prior.log_mass(*region)
    if np.allclose(table[LOG_EFFECT_PRIOR][:, some], stated, _ROUNDING, _ROUNDING):
        return []
    return [
        f"The prior on {effect} in {runs.program.name}.stan is not the one that is stated here."
    ]
