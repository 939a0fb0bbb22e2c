"""A result as one sentence for a paper."""

from collections.abc import Sequence

from bayesdiff.core.console import legible
from bayesdiff.core.evidence import BayesFactor, format_from_log
from bayesdiff.core.intervals import Interval
from bayesdiff.core.samples import Sample
from bayesdiff.models.base import Model
from bayesdiff.models.quantities import DIFFERENCE
from bayesdiff.models.words import Words
from bayesdiff.results import sources, wording
from bayesdiff.results.summaries import Posterior, Table

REPORTED = ("delta", DIFFERENCE, "prob_superiority")


def _group(sample: Sample, is_rate: bool) -> str:
    error = sample.sd / sample.n**0.5 * 10
    mean, sd = (wording.number(value, min(error, sample.sd)) for value in (sample.mean, sample.sd))
    facts = f"ratio = {mean}" if sample.source.per else f"M = {mean}, SD = {sd}"
    if is_rate:
        facts = f"{sample.mean * sample.n:,.0f} events, {facts}"
    return f"{sample.label} (n = {sample.n:,}, {facts})"


def _compared(model: Model) -> str:
    groups = [_group(sample, model.is_rate) for sample in model.study.groups]
    if not groups:
        return f"{model.study.contrast} (N = {sum(model.study.sizes):,})"
    columns = f"{model.study.source.outcome} by {model.study.source.by}, " * bool(
        model.study.source.by
    )
    return columns + " against ".join([*groups, f"{model.study.reference:g}"][:2])


def _evidence(model: Model, words: Words, factor: BayesFactor) -> str:
    under = words.test_prior or "; ".join(f"{k} ~ {v}" for k, v in words.priors.items())
    if margin := model.margin:
        change = wording.change_in_odds(words, margin, factor).replace(" multiply ", " multiplied ")
        return f"{change} ({under})"
    name = wording.factor_name(words, for_h1=factor.log_bf10 >= 0)
    claim = wording.claim(words, factor).replace("delta", "δ").replace(DIFFERENCE, "difference")
    sizes = words.sizes
    if factor.log_bf10 < 0 and sizes and words.is_any_difference and not model.leads_with_evidence:
        claim += f" of about {sizes}"
    value = format_from_log(abs(factor.log_bf10))
    return f"{factor.grade} evidence {claim}, {name} = {value} ({under})"


def _estimates(words: Words, table: Table, ci: Interval) -> str:
    names = {
        "delta": "δ =",
        DIFFERENCE: f"an estimated {words.centre}{' difference' * (not words.is_of_difference)} of",
        "prob_superiority": "a probability of superiority of",
    }
    parts = []
    for name in filter(table.__contains__, REPORTED):
        low, high = ci.ends(row := table[name])
        centre, low_end, high_end = (
            wording.number(value, (high - low) * 2) for value in (wording.centre_of(row), low, high)
        )
        parts.append(f"{names[name]} {centre}, {ci.name} [{low_end}, {high_end}]")
    return ", and ".join(parts)


def sentence(
    model: Model,
    words: Words,
    factor: BayesFactor | None,
    posterior: Posterior,
    problems: Sequence[str],
) -> str:
    opening = f"A Bayesian {words.name} ({words.likelihood}) of {_compared(model)} gave"
    estimates = _estimates(words, posterior.table(REPORTED), posterior.ci)
    evidence = factor and _evidence(model, words, factor)
    remarks, lead = [], f"{evidence}, with " if evidence else ""
    if pull := wording.pull_on(model, posterior):
        remarks.append(f"the estimates rest on the prior, and {pull}")
    if margin := model.margin:
        chance = wording.percent(wording.chance_within(margin, posterior))
        effect = "the difference" if margin.quantity == DIFFERENCE else "δ"
        within = wording.margin_in_words(model, margin)
        lead = f"a probability of {chance} that {effect} is {within}, with "
        remarks += [evidence] if evidence else []
    remarks += sources.clauses(model.study)
    remarks += ["the Bayes factor was withheld"] * bool(words.h1 and not factor)
    remarks += ["the analysis did not pass all of its checks"] * bool(problems)
    return legible("; ".join([f"{opening} {lead}{estimates}", *remarks]) + ".")
