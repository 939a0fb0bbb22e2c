"""Any Stan program: its whole analysis, or its marginal likelihood alone."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from bayesdiff.api.options import Null, SamplingOptions, refuse_others
from bayesdiff.core.errors import InputError, require_whole, seed_from
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.core.intervals import Interval
from bayesdiff.core.priors import EffectPrior
from bayesdiff.core.progress import track
from bayesdiff.engines import settle
from bayesdiff.engines.base import Sampling
from bayesdiff.models.choice import Question
from bayesdiff.programs.evidence import of_program, of_ready_model
from bayesdiff.programs.fitting import fit_program
from bayesdiff.programs.user_program import UserProgram, audit_of
from bayesdiff.results.result import Result

_OF_THE_SAMPLER = {"draws", "warmup", "chains", "target_accept", "inits", "max_depth"}


def fit_stan(
    program: str | os.PathLike[str],
    data: Any = None,
    *,
    effect: str | None = None,
    prior: EffectPrior | None = None,
    alternative: str = "two-sided",
    null: Null = 0,
    improper: bool | list[str] = False,
    normalised: bool | list[str] = False,
    likelihood_bounds: Collection[str] = (),
    inits: Any = None,
    max_depth: int | None = None,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    **options: Unpack[SamplingOptions],
) -> Result:
    """Fit your own Stan program, and with `effect`, test one of its parameters.

    H0 is the program with that parameter fixed at `null`, and its prior left out. Priors that do
    not depend on the effect may be improper. The result has LOO if the program has `log_lik`.

    Args:
        program: The path of a `.stan` file.
        data: A dict, or the path of a Stan JSON file.
        effect: A real parameter, or one element of one, such as "b[2]".
        prior: A `Normal`, `Cauchy` or `StudentT` that supplies or replaces the effect's prior.
        alternative: "two-sided", "greater" or "less". One side keeps that side of the prior.
        null: A value, or an interval (low, high). H0 is then the prior inside it.
        ci_prob: The intervals' probability; 0.95.
        ci_kind: "hdi" for the shortest, which is the default, or "eti" for equal tails.

    The other arguments are those of `marginal_likelihood`.

    Raises:
        InputError: If the program, the data or the effect's prior cannot be used.

    Examples:
        >>> text = "parameters { real<lower=0, upper=1> p; } model { 41 ~ binomial(60, p); }"
        >>> _ = pathlib.Path("coin.stan").write_text(text)
        >>> bd.fit_stan("coin.stan", effect="p", null=0.5).bayes_factor.label
        'moderate evidence for H1'
    """
    refuse_others(options, SamplingOptions.__annotations__)
    rest: dict[str, Any] = dict(options)
    ci, seed = Interval().but(ci_prob, ci_kind), seed_from(rest.pop("rng", None))
    own = UserProgram(_path(program), data, _sampling(rest, max_depth), inits)
    told = own.overrules(improper, normalised, likelihood_bounds)
    return Result(
        fit_program(own, effect, Question(prior, alternative, null, "data"), told, seed), ci
    )


def marginal_likelihood(
    program: Any,
    data: Any = None,
    fit: Any = None,
    *,
    improper: bool | list[str] = False,
    normalised: bool | list[str] = False,
    likelihood_bounds: Collection[str] = (),
    inits: Any = None,
    max_depth: int | None = None,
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
        inits: Where chains start: a dict of some parameters' values, or a JSON file of them.
        max_depth: NUTS's greatest tree depth; 10.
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
    given = {k for k, v in {**options, "inits": inits, "max_depth": max_depth}.items() if v}
    if fit is not None and (idle := sorted(_OF_THE_SAMPLER & given)):
        raise InputError(f"{idle[0]} has no effect on the draws in fit; leave one of them out.")
    rest: dict[str, Any] = dict(options)
    seed = seed_from(rest.pop("rng", None))
    sampling, rng = _sampling(rest, max_depth), np.random.default_rng(seed)
    with track("Marginal likelihood", 1, sampling.progress):
        if hasattr(program, "param_unc_num"):
            found = of_ready_model(program, fit, rng, bool(normalised))
        else:
            own = UserProgram(_path(program), data, sampling, inits)
            told = own.overrules(improper, normalised, likelihood_bounds)
            found = of_program(own, audit_of(own.source, own.data, told, rng), fit, rng)
    return replace(found, seed=seed, engine=sampling.engine)


def _path(program: Any) -> Path:
    if not isinstance(program, str | os.PathLike):
        raise InputError(f"program is a {type(program).__name__}; give a .stan file's path.")
    return Path(program)


def _sampling(options: dict[str, Any], max_depth: int | None) -> Sampling:
    sampling = settle(**options)
    if max_depth is None:
        return sampling
    return replace(sampling, max_depth=require_whole("max_depth", max_depth, least=1, most=20))
