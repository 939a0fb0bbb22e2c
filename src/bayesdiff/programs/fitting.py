"""A user's program, made into a model and fitted as ours are."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bayesdiff.core.errors import EngineError, EvidenceError, InputError
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.core.hypotheses import Hypotheses
from bayesdiff.core.priors import EffectPrior
from bayesdiff.engines import embedded, engine_of
from bayesdiff.engines.base import POINTS, Program
from bayesdiff.fit.model_fit import Fit, fit_model
from bayesdiff.models.choice import Question
from bayesdiff.models.own import OwnData, OwnModel, OwnProgram
from bayesdiff.models.program import Part
from bayesdiff.models.two_group import UNTESTED
from bayesdiff.programs import splitting
from bayesdiff.programs.audit.settlement import Overrules
from bayesdiff.programs.densities import with_constants
from bayesdiff.programs.effect_test import EffectTest
from bayesdiff.programs.evidence import corrected_at
from bayesdiff.programs.parser import parse
from bayesdiff.programs.splitting import Effect
from bayesdiff.programs.syntax import Source
from bayesdiff.programs.user_program import ANY, BLOCKS, UserProgram, audit_of

MOST_ELEMENTS = 1000
"""Of a variable that is no parameter. A longer one has a value for each row, and is left out."""
_POINTWISE = ("log_lik", "y_rep")


def fit_program(
    own: UserProgram, effect: str | None, question: Question, told: Overrules, seed: int
) -> Fit:
    rng = np.random.default_rng(seed)
    if not own.density.size:
        raise InputError(f"{own.name}.stan has no parameters; use marginal_likelihood.")
    if effect is not None:
        return _with_effect(own, effect, question, told, seed)
    if question != Question(None, "two-sided", 0, "data"):
        raise InputError("prior, alternative and null are about one parameter; name it as effect=.")
    program, notes = _program(own, _narrowed(own, told, None, rng).text, None, inits=own.inits)
    model = OwnModel(program.study, "stan", UNTESTED, program, remarks=notes)
    fit = fit_model(model, own.sampling, seed)
    return replace(fit, audited=_marginal(fit, own.source, own.data, told, 0))


def _narrowed(
    own: UserProgram, told: Overrules, replaced: Effect | None, rng: np.random.Generator
) -> Source:
    """With bounds drawn in to each prior's support, but for a prior that will be replaced."""
    with suppress(InputError):
        audit = audit_of(own.source, own.data, told._replace(improper=told.improper | {ANY}), rng)
        kept = replaced.declaration.limits if replaced else None
        return parse(own.whole.edited(e for e in audit.bounds.narrowings() if e[0] != kept))
    return own.whole


def _with_effect(
    own: UserProgram, name: str, question: Question, told: Overrules, seed: int
) -> Fit:
    rng = np.random.default_rng(seed)
    written = splitting.effect_named(name, own.whole, own.density.names)
    source = _narrowed(own, told, written if question.prior else None, rng)
    effect = splitting.effect_named(name, source, own.density.names)
    test = EffectTest(source, own.data, effect, question, told, rng)
    listing = test.audit.listing()
    program, notes = _program(
        own,
        splitting.switchable(source, effect, listing),
        test.tested,
        more_data=listing.data,
        log_masses=test.log_masses,
        alone=test.audit.alone(),
        inits=effect.new_columns(own.inits),
    )
    _require_possible_null(own, program, effect, rng)
    described = test.prior_in_words, (*test.audit.cautions(),), (*test.notes, *notes)
    model = OwnModel(program.study, "stan", test.tested, program, str(effect), *described)
    fit = fit_model(model, own.sampling, seed)
    assert fit.sampled
    test.check_again(np.concatenate(fit.sampled.posterior.table[POINTS]))
    audited = own.source
    if test.audit.is_missing:
        audited = _with_prior(audited, effect, test.tested.prior)
    marginal = _marginal(fit, audited, own.data, told, test.log_mass)
    return _in_users_words(replace(fit, audited=marginal), effect)


def _require_possible_null(
    own: UserProgram, program: OwnProgram, effect: Effect, rng: np.random.Generator
) -> None:
    def is_possible(part: Part) -> bool:
        density = engine_of(own.sampling).density(program.source, program.data(part, ()))
        return bool(np.isfinite(density(rng.uniform(-2, 2, (100, density.size)))).any())

    assert program.own and program.null_part
    if not is_possible(program.null_part) and is_possible(program.estimates_part):
        raise InputError(
            f"Under H0, {program.own.describe_null(str(effect))}, the program gives the data no "
            "probability. Give another null; or if it is the SD of other parameters, declare "
            "those as standard normals, and multiply them by it."
        )


def _in_users_words(fit: Fit, effect: Effect) -> Fit:
    withheld = {route: effect.restored(why) for route, why in fit.evidence.withheld.items()}
    return replace(
        fit,
        evidence=replace(fit.evidence, withheld=withheld),
        problems=tuple(map(effect.restored, fit.problems)),
        audited=effect.restored(fit.audited) if isinstance(fit.audited, str) else fit.audited,
    )


def _with_prior(source: Source, effect: Effect, prior: EffectPrior) -> Source:
    shape = "normal(" if np.isinf(prior.df) else f"student_t({prior.df!r}, "
    blocks = splitting.insides(source)
    blocks["model"] += f"\n{effect} ~ {shape}{prior.loc!r}, {prior.scale!r});"
    return parse(splitting.joined(blocks))


def _program(
    own: UserProgram, text: str, tested: Hypotheses | None, **more: Any
) -> tuple[OwnProgram, tuple[str, ...]]:
    """With notes on what it leaves out."""
    whole = parse(with_constants(text))
    lean, full = Program(own.name, whole.only(*BLOCKS)), Program(own.name, whole.text)
    study = OwnData((), name=f"{own.name}.stan", data=own.data)
    program, notes = OwnProgram(study, (), tested, (lean, full), **more), []
    data = program.data(program.estimates_part, ())
    columns = engine_of(own.sampling).density(lean, data).columns
    whole_columns = []
    with suppress(EngineError):
        whole_columns = embedded.density(full, data).columns
    # stanli may also drop all that it derives, with no error, if a part of that cannot run.
    if {*whole_columns} >= {*columns}:
        columns = whole_columns
    else:
        program = replace(program, texts=(lean, lean))
        notes.append("Left out the generated quantities, which the embedded engine cannot run.")
    parameters = [each.name for each in own.parameters]
    sizes = Counter(column.partition(".")[0] for column in columns)
    names = [n for n in dict.fromkeys([*parameters, *sizes]) if not n.startswith("bayesdiff_")]
    names = [name for name in names if name in parameters or name not in _POINTWISE]
    if long := [name for name in names if sizes[name] > MOST_ELEMENTS and name not in parameters]:
        notes.append(f"Left out {', '.join(long)}, which have over {MOST_ELEMENTS:,} elements.")
    rank = {name: place for place, name in enumerate(names) if name not in long}
    kept = sorted(
        (column.split(".") for column in columns if column.partition(".")[0] in rank),
        key=lambda parts: rank[parts[0]],
    )
    outputs = tuple(f"{name}[{','.join(index)}]" if index else name for name, *index in kept)
    return replace(program, outputs=outputs), tuple(notes)


def _marginal(
    fit: Fit, source: Source, data: str, told: Overrules, log_mass: float
) -> MarginalLikelihood | str:
    """That of H1, with every prior audited; or why there is none.

    The audit corrects for the mass of the effect's prior, which H1's run has divided out already.
    """
    assert fit.sampled
    try:
        found = fit.sampled.runs.alternative.evidence()
        audit = audit_of(source, data, told, np.random.default_rng(fit.seed))
        found = corrected_at(audit, fit.sampled.posterior.table)(found)
    except EvidenceError as failure:
        return str(failure)
    except InputError as refusal:
        return f"its priors are not all shown to integrate to 1. {str(refusal).rstrip('.')}"
    log_value = found.log_value + log_mass
    return replace(found, log_value=log_value, seed=fit.seed, engine=fit.sampling.engine)
