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


def estimate_sentence(contrast: str, table: Table, ci_prob: float) -> str:
    row = table[DIFFERENCE]
    mean, low, high = (number(row[key], _spread(row)) for key in ("mean", "hdi_low", "hdi_high"))
    return f"The mean of {contrast} is {mean} ({100 * ci_prob:g}% HDI {low} to {high})"


def evidence_sentence(words: Words, factor: BayesFactor) -> str:
    for_h1 = factor.log_bf10 >= 0
    winner, loser = (words.h1, words.h0) if for_h1 else (words.h0, words.h1)
    claim = f"for {winner} over {loser}"
    if words.is_any_difference:
        claim = "for a difference" if for_h1 else "against a difference"
    odds = format_from_log(abs(factor.log_bf10))
    return (
        f"The data are {factor.grade} evidence {claim} ({'BF10' if for_h1 else 'BF01'} = {odds})."
    )


def headline(fit: Fit, table: Table, ci_prob: float) -> str:
    """The conclusion. A test leads with its Bayes factor, and an estimate with its difference."""
    model = fit.model
    estimate = estimate_sentence(model.contrast, table, ci_prob)
    if model.leads_with_evidence:
        if fit.bayes_factor is None:
            return f"The Bayes factor is withheld. {estimate} under H1."
        return f"{evidence_sentence(model.words, fit.bayes_factor)} {estimate} under H1."
    above = (fit.posterior.quantities[DIFFERENCE] > 0).mean()
    side, share = ("above", above) if above >= 0.5 else ("below", 1 - above)
    return f"{estimate}, and is {side} 0 with probability {percent(share)}."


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
    return [["Bayes factor", "BF10", "log BF10", "error"], *rows] if rows else []


def verdict(fit: Fit) -> list[str]:
    lines = []
    if reason := fit.withheld.get("savage_dickey"):
        lines.append(f"Savage-Dickey is withheld, as {reason}.")
    if factor := fit.bayes_factor:
        chance = factor.probability()
        stated = f"= {chance:.4g}" if chance < 0.9999 else "> 0.9999"
        lines.append(f"That is {factor.label}: P(H1 | data) {stated} from even prior odds.")
    elif fit.null is None and fit.marginal:
        lines.append(f"This model has no null; its {fit.marginal}.")
    return lines


def estimate_rows(table: Table, names: Iterable[str], ci_prob: float) -> Rows:
    rows = [["", "mean", "sd", f"{100 * ci_prob:g}% HDI", "MCSE"]]
    for name in filter(table.__contains__, names):
        row = table[name]
        cells = [number(row[key], _spread(row)) for key in ("mean", "sd", "hdi_low", "hdi_high")]
        error = f"{row['mcse_mean']:.2g}" if math.isfinite(row["mcse_mean"]) else "–"
        rows.append([name, *cells[:2], " to ".join(cells[2:]), error])
    return rows


def classical_sentence(test: Classical) -> str:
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
