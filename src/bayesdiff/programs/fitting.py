"""A user's program, made into a model and fitted as ours are."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.core.errors import EngineError, EvidenceError, InputError
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.core.hypotheses import Hypotheses
from bayesdiff.core.priors import EffectPrior
from bayesdiff.engines import embedded, engine_of
from bayesdiff.engines.base import Program
from bayesdiff.fit.model_fit import Fit, fit_model
from bayesdiff.models.choice import Question
from bayesdiff.models.own import OwnData, OwnModel, OwnProgram
from bayesdiff.models.two_group import UNTESTED
from bayesdiff.programs import splitting
from bayesdiff.programs.audit.settlement import Overrules
from bayesdiff.programs.densities import with_constants
from bayesdiff.programs.effect_audit import EffectAudit
from bayesdiff.programs.evidence import corrected_at
from bayesdiff.programs.parser import parse
from bayesdiff.programs.splitting import EFFECT, REST, Effect
from bayesdiff.programs.syntax import Source
from bayesdiff.programs.tracing.statements import traced
from bayesdiff.programs.user_program import ANY, BLOCKS, UserProgram, audit_of

MOST_ELEMENTS = 1000
"""Of a variable that is no parameter. A longer one has a value for each row, and is left out."""
_POINTWISE = ("log_lik", "y_rep")
_PROBES = np.array([-30, -3, -1, 0, 1, 3, 30])  # in scales of a prior that replaces the program's


class _Tested(NamedTuple):
    """A model; the program whose marginal likelihood it has; and what takes ours to that one's."""

    model: OwnModel
    audited: Source
    log_mass: float = 0.0


def fit_program(
    own: UserProgram, effect: str | None, question: Question, told: Overrules, seed: int
) -> Fit:
    rng = np.random.default_rng(seed)
    if not own.density.size:
        raise InputError(f"{own.name}.stan has no parameters; use marginal_likelihood.")
    named = None if effect is None else splitting.effect_named(effect, own.whole, own.density.names)
    source = _narrowed(own, told, named if question.prior else None, rng)
    if named:
        tested = _with_effect(own, source, named, question, told, rng)
    elif question != Question(None, "two-sided", 0, "data"):
        raise InputError("prior, alternative and null are about one parameter; name it as effect=.")
    else:
        program, notes = _program(own, source.text, None, inits=own.inits)
        tested = _Tested(
            OwnModel(program.study, "stan", UNTESTED, program, remarks=notes), own.source
        )
    fit = fit_model(tested.model, own.sampling, seed)
    return replace(fit, audited=_marginal(fit, tested, own.data, told, rng))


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
    own: UserProgram,
    source: Source,
    effect: Effect,
    question: Question,
    told: Overrules,
    rng: np.random.Generator,
) -> _Tested:
    name = effect.declaration.name
    effect = splitting.effect_named(str(effect), source, own.density.names)
    told = Overrules(*(names | {REST} if name in names else names for names in told))
    try:
        split = parse(parse(splitting.split(source, effect)).only(*BLOCKS))
        audit = EffectAudit(traced(split, own.data), told, rng)
        tested = _hypotheses(audit, question)
        regions = (
            []
            if tested.prior
            else [audit.bounds, *tested.regions, *filter(None, [tested.interval])]
        )
        log_masses = {region: audit.log_mass(region) for region in regions}
        whole = (
            float(tested.prior.log_mass(*audit.bounds))
            if audit.is_missing
            else audit.log_mass(audit.bounds)
        )
    except InputError as error:
        message = str(error).replace(f"{EFFECT}[1]", str(effect)).replace(EFFECT, str(effect))
        raise InputError(message.replace(REST, name)) from None
    except EngineError as error:
        raise InputError(
            f"{effect} cannot be taken out of `{source.declared(effect.declaration)}`; declare it "
            f"as a parameter of its own, or give its variable single numbers as bounds. {error}"
        ) from None
    listing = audit.listing()
    program, notes = _program(
        own,
        splitting.switchable(source, effect, listing),
        tested,
        more_data=listing.data,
        log_masses=log_masses,
        alone=audit.alone(),
        inits=effect.new_columns(own.inits),
    )
    own_prior = f"the prior in `{audit.prior.statement}`" if audit.prior.terms else "Uniform"
    model = OwnModel(
        program.study, "stan", tested, program, str(effect), own_prior, (*audit.cautions(),), notes
    )
    audited = _with_prior(own.source, effect, tested.prior) if audit.is_missing else own.source
    return _Tested(model, audited, whole)


def _hypotheses(audit: EffectAudit, question: Question) -> Hypotheses:
    prior, alternative, null, _ = question
    if prior is None and audit.is_missing:
        raise InputError(
            f"{EFFECT} has no prior, and a Bayes factor depends on one. Write one in the program, "
            "or pass prior= (--prior)."
        )
    if prior is not None and not audit.has_fixed_bounds:
        raise InputError(f"The bounds of {EFFECT} depend on parameters, so prior= cannot be used.")
    tested = Hypotheses.within(audit.bounds, prior or audit.as_effect_prior(), alternative, null)
    if not tested.interval:
        audit.require_density_at([tested.point])
    if prior is not None:
        probes = prior.loc + prior.scale * _PROBES
        audit.require_density_at(probes[(audit.bounds[0] < probes) & (probes < audit.bounds[1])])
    return replace(tested, is_stated=prior is not None)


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
    try:
        columns = embedded.density(full, data).columns
    except EngineError as error:
        program = replace(program, texts=(lean, lean))
        notes.append(f"The generated quantities are left out. {error}")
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
    fit: Fit, tested: _Tested, data: str, told: Overrules, rng: np.random.Generator
) -> MarginalLikelihood | str:
    """That of H1, with every prior audited; or why there is none."""
    assert fit.sampled
    try:
        found, audit = (
            fit.sampled.runs.alternative.evidence(),
            audit_of(tested.audited, data, told, rng),
        )
        found = corrected_at(audit, fit.sampled.posterior.table)(found)
    except EvidenceError as failure:
        return str(failure)
    except InputError as refusal:
        return f"its priors are not all shown to integrate to 1. {str(refusal).rstrip('.')}"
    log_value = found.log_value + tested.log_mass
    return replace(found, log_value=log_value, seed=fit.seed, engine=fit.sampling.engine)
