"""A fit in words: the pieces that the printed result and the report share."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from bayesdiff.core.classical import Classical
from bayesdiff.core.console import legible
from bayesdiff.core.evidence import ROUTE_NAMES, BayesFactor, format_from_log
from bayesdiff.fit.model_fit import Fit
from bayesdiff.models.base import DIFFERENCE, Model, Words
from bayesdiff.results.summaries import Table

_WIDTH = 100
Rows = list[list[str]]


def number(value: float, precision: float) -> str:
    """The value, down to the third digit of `precision`, which is its uncertainty."""
    if not math.isfinite(value):
        return "–"
    if not 0 < precision < math.inf:
        return f"{value:.4g}"
    decimals = 2 - math.floor(math.log10(precision))
    if -6 <= decimals <= 7:
        return f"{value:z.{max(decimals, 0)}f}"
    return f"{value:.{max(decimals + math.floor(math.log10(abs(value) or precision)), 0)}e}"


def percent(share: float) -> str:
    """For a share of draws, which cannot show that anything is certain."""
    return "over 99.9%" if share > 0.999 else "under 0.1%" if share < 0.001 else f"{share:.1%}"


def _spread(row: Mapping[str, float]) -> float:
    return (row["hdi_high"] - row["hdi_low"]) / 4


def _interval(row: Mapping[str, float], ci_prob: float, factor: float = 1) -> str:
    low, high = (
        number(factor * row[end], factor * _spread(row)) for end in ("hdi_low", "hdi_high")
    )
    return f"{100 * ci_prob:g}% HDI {low} to {high}"


def estimate_sentence(model: Model, words: Words, table: Table, ci_prob: float) -> str:
    row = table[DIFFERENCE]
    if not model.is_rate:
        centre = number(row["mean"], _spread(row))
        return f"The {words.centre} of {model.contrast} is {centre} ({_interval(row, ci_prob)})"
    x, y = model.samples
    rates = " → ".join(f"{number(100 * s.mean, 100 * max(x.mean, y.mean))}%" for s in (y, x))
    lift = (
        f", a {'lift' if x.mean >= y.mean else 'drop'} of {abs(x.mean / y.mean - 1):.1%}"
        if y.mean
        else ""
    )
    return (
        f"From {y.label} to {x.label} the rate went {rates}{lift}; the estimated difference is "
        f"{number(100 * row['mean'], 100 * _spread(row))} points ({_interval(row, ci_prob, 100)})"
    )


def factor_name(words: Words, *, for_h1: bool = True) -> str:
    return f"BF{words.subscript}0" if for_h1 else f"BF0{words.subscript}"


def _odds(words: Words, factor: BayesFactor) -> str:
    name = factor_name(words, for_h1=factor.log_bf10 >= 0)
    return f"{name} = {format_from_log(abs(factor.log_bf10))}"


def _is_at_odds(factor: BayesFactor | None, table: Table) -> bool:
    """Whether the verdict is for H0 while the interval excludes 0."""
    row = table[DIFFERENCE]
    return factor is not None and factor.log_bf10 < 0 and not row["hdi_low"] <= 0 <= row["hdi_high"]


def test_headline(
    model: Model, words: Words, factor: BayesFactor | None, table: Table, ci_prob: float
) -> str:
    estimate = estimate_sentence(model, words, table, ci_prob)
    alone, end, h1 = model.classical, ".", words.h1
    if words.is_informed and alone:
        value, error = (
            number(v, alone.standard_error) for v in (alone.difference, alone.standard_error)
        )
        end = f". That rests on the prior: the data alone give {value} (standard error {error})."
        h1 = "the informed H1"
    if factor is None:
        return f"The Bayes factor is withheld. {estimate}{end}"
    for_h1 = factor.log_bf10 >= 0
    claim = f"for {h1} over {words.h0}" if for_h1 else f"for {words.h0} over {h1}"
    if words.is_any_difference and not words.is_informed:
        claim = "for a difference" if for_h1 else "against a difference"
    evidence = f"The data are {factor.grade} evidence {claim} ({_odds(words, factor)})"
    if _is_at_odds(factor, table):
        return f"{evidence}, but {estimate[0].lower()}{estimate[1:]}, which excludes 0{end}"
    return f"{evidence}. {estimate}{end}"


def headline(fit: Fit, table: Table, ci_prob: float) -> str:
    """The conclusion. A test leads with its Bayes factor, and an estimate with its difference."""
    model, words, factor = fit.model, fit.model.words, fit.bayes_factor
    if model.leads_with_evidence:
        return test_headline(model, words, factor, table, ci_prob)
    above = (fit.posterior.quantities[DIFFERENCE] > 0).mean()
    side, share = ("above", above) if above >= 0.5 else ("below", 1 - above)
    sentence = estimate_sentence(model, words, table, ci_prob)
    sentence += f", and is {side} 0 with probability {percent(share)}"
    if factor and _is_at_odds(factor, table):
        sentence += f", although the Bayes factor favours {words.h0} ({_odds(words, factor)})"
    return f"{sentence}."


def setting(model: Model) -> list[str]:
    """The model, the data and the priors, a sentence each."""
    words = model.words
    sizes = " and ".join(f"{sample.n:,}" for sample in model.samples)
    lines = [f"{words.title[0].upper()}{words.title[1:]}; n = {sizes}."]
    if words.h1:
        lines[0] += f" H1: {words.h1}. H0: {words.h0}."
    priors = "; ".join(f"{name} ~ {prior}" for name, prior in words.priors.items())
    return [*lines, f"Priors: {priors}."]


def factor_cells(factor: BayesFactor) -> list[str]:
    return [format_from_log(factor.log_bf10, 5), f"{factor.log_bf10:.4f}", f"{factor.error:.2g}"]


def evidence_rows(fit: Fit) -> Rows:
    rows = [[ROUTE_NAMES[name], *factor_cells(factor)] for name, factor in fit.routes.items()]
    name = factor_name(fit.model.words)
    return [["Bayes factor", name, f"log {name}", "error"], *rows] if rows else []


def verdict(fit: Fit) -> list[str]:
    lines = []
    if reason := fit.withheld.get("savage_dickey"):
        lines.append(f"Savage-Dickey is withheld, as {reason}.")
    if factor := fit.bayes_factor:
        chance = factor.probability()
        stated = f"= {chance:.4g}" if chance < 0.9999 else "> 0.9999"
        lines.append(f"That is {factor.label}: P(H1 | data) {stated} from even prior odds.")
    elif fit.null:
        lines.append(f"The Bayes factor is withheld, as {fit.withheld['bridge']}.")
    elif fit.marginal:
        lines.append(f"This model has no null; its {fit.marginal}.")
    return lines


def estimate_rows(
    table: Table, names: Iterable[str], ci_prob: float, model: Model | None = None
) -> Rows:
    """A ratio shows its median, as its mean is at the mercy of the divisor's tail."""
    ratios = [name for name, each in model.quantities.items() if each.divisor] if model else []
    rows = [["", "mean", "sd", f"{100 * ci_prob:g}% HDI", "MCSE"]]
    for name in filter(table.__contains__, names):
        row = table[name]
        centre, name = ("median", f"{name} (median)") if name in ratios else ("mean", name)
        cells = [number(row[key], _spread(row)) for key in (centre, "sd", "hdi_low", "hdi_high")]
        error = f"{row['mcse_mean']:.2g}" if math.isfinite(row["mcse_mean"]) else "–"
        rows.append([name, *cells[:2], " to ".join(cells[2:]), error])
    return rows


def classical_sentence(test: Classical) -> str:
    if not test.standard_error:
        return "There is no t-test to compare with, as both groups are constant."
    low, high = (number(end, test.standard_error) for end in test.ci)
    p = f"= {test.p:.2g}" if test.p > 1e-300 else "< 1e-300"
    df = f"{test.df:.1f}".removesuffix(".0")
    return f"For comparison, {test.test} t({df}) = {test.t:.2f}, p {p}, 95% CI {low} to {high}."


def checks_sentence(fit: Fit) -> str:
    checks, sampling = fit.convergence, fit.sampling
    ess = min(checks.ess_bulk.min(), checks.ess_tail.min())
    return (
        f"{'Checks' if fit.problems else 'All checks passed'}: R-hat {checks.r_hat.max():.3f}, "
        f"ESS {ess:.0f}, {checks.divergences} divergences "
        f"({sampling.chains} × {sampling.draws} draws, {sampling.engine}, seed {fit.seed})."
    )


def aligned(rows: Rows) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]


def remarks(notes: Iterable[str], problems: Iterable[str]) -> list[str]:
    return [*(f"Note: {note}" for note in notes), *(f"PROBLEM: {text}" for text in problems)]


def page(*paragraphs: Sequence[str]) -> str:
    """Lines wrapped to a screen, with a blank line between paragraphs."""
    return "\n\n".join(
        "\n".join(textwrap.fill(legible(line), _WIDTH, subsequent_indent="  ") for line in lines)
        for lines in paragraphs
        if lines
    )
