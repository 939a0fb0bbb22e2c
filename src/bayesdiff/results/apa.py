"""A result as one sentence for a paper."""

import math
from collections.abc import Mapping, Sequence

from bayesdiff.core.console import legible
from bayesdiff.core.evidence import BayesFactor, format_from_log
from bayesdiff.core.samples import Sample
from bayesdiff.models.base import Model
from bayesdiff.models.quantities import DIFFERENCE
from bayesdiff.models.words import Words, listed
from bayesdiff.results import sources, wording
from bayesdiff.results.summaries import Posterior

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_PHRASES = {
    "ratio": "{}",
    "delta": "δ =",
    DIFFERENCE: "{}",
    "risk_ratio": "a risk ratio of",
    "odds_ratio": "an odds ratio of",
    "prob_superiority": "a probability of superiority of",
}


def _for_a_journal(log_value: float) -> str:
    mantissa, _, exponent = format_from_log(log_value, 3).partition("e")
    if not exponent:
        value = math.exp(log_value)
        return f"{value:,.0f}" if value >= 100 else f"{value:.2f}" if value >= 1 else f"{value:.2g}"
    power = exponent.translate(_SUPERSCRIPTS)
    return f"{mantissa} × 10{power if legible('−') == '−' else f'^{exponent}'}"


def _group(sample: Sample, model: Model) -> str:
    if model.is_rate:
        share = wording.number(100 * sample.mean, 100 * min(sample.mean, 1 - sample.mean, 0.1))
        return f"{sample.label} ({sample.mean * sample.n:,.0f} of {sample.n:,}, {share}%)"
    figures = model.study.figures(sample).items()
    facts = "".join(f", {name} = {wording.number(*figure)}" for name, figure in figures)
    return f"{sample.label} (n = {sample.n:,}{facts})"


def _compared(model: Model) -> str:
    study = model.study
    groups = [_group(sample, model) for sample in study.groups]
    if not groups:
        return f"{study.contrast} (N = {sum(study.sizes):,})" if study.sizes else study.contrast
    outcome = study.source.outcome + f" per {study.source.per}" * bool(study.source.per)
    columns = f"{outcome} by {study.source.by}, " * bool(study.source.by)
    return columns + " against ".join([*groups, f"{study.measured(study.reference):g}"][:2])


def _evidence(model: Model, words: Words, factor: BayesFactor) -> str:
    under = words.test_prior or "; ".join(f"{k} ~ {v}" for k, v in words.priors.items())
    if margin := model.margin:
        change = wording.change_in_odds(words, margin, factor, _for_a_journal)
        return f"{change.replace(' multiply ', ' multiplied ')} ({under})"
    name = wording.factor_name(words, for_h1=factor.log_bf10 >= 0)
    claim = wording.claim(words, factor)
    if not words.reported:
        claim = claim.replace("delta", "δ").replace(DIFFERENCE, "difference").replace("_", " ")
    sizes = words.sizes
    if factor.log_bf10 < 0 and sizes and words.is_any_difference and not model.leads_with_evidence:
        claim += f" of about {sizes}"
    value = _for_a_journal(abs(factor.log_bf10))
    return f"{factor.grade} evidence {claim}, {name} = {value} ({under})"


def _estimate(model: Model, posterior: Posterior, name: str) -> str:
    ci, row = posterior.ci, posterior.table([name])[name]
    in_points = model.is_rate and name == DIFFERENCE
    factor, unit = (100, " percentage points") if in_points else (1, "")
    low, high = ci.ends(row)
    centre, low_end, high_end = (
        wording.number(factor * value, factor * min((high - low) * 2, _size(row, model, name)))
        for value in (wording.centre_of(row, model.quantities[name]), low, high)
    )
    return f"{centre}{unit}, {ci.name} [{low_end}, {high_end}]"


def _size(row: Mapping[str, float], model: Model, name: str) -> float:
    """A ratio's interval can be far wider than the ratio, which still needs its digits."""
    return 5 * row["median"] if model.quantities[name].is_one_if_equal else math.inf


def _estimates(model: Model, words: Words, posterior: Posterior) -> str:
    if words.reported:
        return listed([f"{name} = {_estimate(model, posterior, name)}" for name in words.reported])
    centre = "" if model.is_rate and not model.study.adjustment else f"{words.centre} "
    noun = words.centre if words.is_of_difference else f"{centre}difference"
    names = [name for name in _PHRASES if name in posterior.quantities]
    if "risk_ratio" in names:
        names.remove("odds_ratio")
    return ", and ".join(
        f"{_PHRASES[name].format(f'an estimated {noun} of')} {_estimate(model, posterior, name)}"
        for name in names
    )


def _heterogeneity(model: Model, posterior: Posterior) -> list[str]:
    if not (factor := model.heterogeneity):
        return []
    return [
        f"there was {wording.heterogeneity_clause(factor, _for_a_journal)}",
        f"if they differ, τ = {_estimate(model, posterior, 'tau')}",
        f"the effect in a new study was predicted at {_estimate(model, posterior, 'delta_new')}",
    ]


def sentence(
    model: Model,
    words: Words,
    factor: BayesFactor | None,
    posterior: Posterior,
    problems: Sequence[str],
) -> str:
    opening = f"A Bayesian {words.name} ({words.likelihood}) of {_compared(model)} gave"
    estimates = _estimates(model, words, posterior)
    evidence = factor and _evidence(model, words, factor)
    remarks, lead = [], f"{evidence}, with " if evidence else ""
    if pull := wording.pull_on(model, posterior):
        remarks.append(f"the estimates rest on the prior, and {pull}")
    if margin := model.margin:
        chance = wording.percent(wording.chance_within(margin, posterior))
        effect = "δ" if margin.quantity == "delta" and not words.reported else f"the {margin.noun}"
        within = wording.margin_in_words(model, margin)
        lead = f"a probability of {chance} that {effect} is {within}, with "
        remarks += [evidence] if evidence else []
    remarks += [*_heterogeneity(model, posterior), *words.clauses, *sources.clauses(model.study)]
    remarks += ["the Bayes factor was withheld"] * bool(words.h1 and not factor)
    remarks += ["the analysis did not pass all of its checks"] * bool(problems)
    return legible("; ".join([f"{opening} {lead}{estimates}", *remarks]) + ".")
