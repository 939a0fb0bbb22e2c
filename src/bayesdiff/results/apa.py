"""A result as one sentence for a paper."""

from collections.abc import Sequence

from bayesdiff.core.console import legible
from bayesdiff.core.evidence import BayesFactor, format_from_log
from bayesdiff.core.intervals import Interval
from bayesdiff.core.samples import Sample
from bayesdiff.models.base import DIFFERENCE, Model, Words
from bayesdiff.results import wording
from bayesdiff.results.summaries import Table

REPORTED = ("delta", DIFFERENCE, "prob_superiority")


def _group(sample: Sample, is_rate: bool) -> str:
    error = sample.sd / sample.n**0.5 * 10
    mean, sd = (wording.number(value, min(error, sample.sd)) for value in (sample.mean, sample.sd))
    facts = f"ratio = {mean}" if sample.source.per else f"M = {mean}, SD = {sd}"
    if is_rate:
        facts = f"{sample.mean * sample.n:,.0f} events, {facts}"
    return f"{sample.label} (n = {sample.n:,}, {facts})"


def _compared(model: Model) -> str:
    groups = [_group(sample, model.is_rate) for sample in model.pairs or model.samples]
    if not groups:
        return f"{model.contrast} (N = {sum(model.sizes):,})"
    columns = f"{model.source.outcome} by {model.source.by}, " * bool(model.source.by)
    return columns + " against ".join([*groups, f"{model.reference:g}"][:2])


def _evidence(words: Words, factor: BayesFactor) -> str:
    prior = words.priors.get("delta") or words.priors.get(f"{DIFFERENCE} in the test")
    on = "δ" if "delta" in words.priors else "the difference"
    under = (
        f"{prior} prior on {on}"
        if prior
        else "; ".join(f"{k} ~ {v}" for k, v in words.priors.items())
    )
    name = wording.factor_name(words, for_h1=factor.log_bf10 >= 0)
    claim = wording.claim(words, factor).replace("delta", "δ").replace(DIFFERENCE, "difference")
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
    table: Table,
    ci: Interval,
    problems: Sequence[str],
) -> str:
    opening = f"A Bayesian {words.name} ({words.likelihood}) of {_compared(model)} gave"
    evidence = f"{_evidence(words, factor)}, with " if factor else ""
    remarks = ["; the Bayes factor was withheld"] * bool(words.h1 and not factor)
    remarks += ["; the analysis did not pass all of its checks"] * bool(problems)
    return legible(f"{opening} {evidence}{_estimates(words, table, ci)}{''.join(remarks)}.")
