"""A fit in words: the pieces that the printed result and the report share."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from bayesdiff.core.classical import Classical
from bayesdiff.core.console import legible
from bayesdiff.core.evidence import ROUTE_NAMES, BayesFactor, format_from_log
from bayesdiff.core.intervals import Interval
from bayesdiff.fit.model_fit import Fit
from bayesdiff.models.base import DIFFERENCE, Model, Words
from bayesdiff.numerics.marginal import ACCURACY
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


def _spread(row: Mapping[str, float], ci: Interval) -> float:
    low, high = ci.ends(row)
    return (high - low) / 4


def centre_of(row: Mapping[str, float]) -> float:
    return row["mean"] if math.isfinite(row["mean"]) else row["median"]


def _estimate(row: Mapping[str, float], ci: Interval, factor: float = 1, unit: str = "") -> str:
    centre, low, high = (
        number(factor * value, factor * _spread(row, ci))
        for value in (centre_of(row), *ci.ends(row))
    )
    return f"{centre}{unit} ({ci.name} {low} to {high})"


def estimate_sentence(model: Model, words: Words, table: Table, ci: Interval) -> str:
    row = table[model.estimand]
    if not model.is_rate:
        joint = ", " if words.is_of_difference else " of "
        subject = f"{words.centre}{joint}{model.subject}{',' * words.is_of_difference}"
        return f"The {subject} is estimated at {_estimate(row, ci)}"
    x, y = model.samples
    rates = " → ".join(f"{number(100 * s.mean, 100 * max(x.mean, y.mean))}%" for s in (y, x))
    lift = (
        f", a {'lift' if x.mean >= y.mean else 'drop'} of {abs(x.mean / y.mean - 1):.1%}"
        if y.mean
        else ""
    )
    return (
        f"From {y.label} to {x.label} the rate went {rates}{lift}; the "
        f"{'estimated' if model.variance_removed is None else 'adjusted'} difference is "
        f"{_estimate(row, ci, 100, ' points')}"
    )


def _observed_sentence(model: Model, table: Table, ci: Interval) -> str:
    """An estimate that differs from the sample's own would otherwise read as a slip."""
    if model.is_rate or not (observed := model.observed):
        return ""
    precision = _spread(table[model.estimand], ci)
    opening = "Observed" if model.variance_removed is None else "Observed, without adjusting"
    if model.source.per:
        return f" {opening}: {' → '.join(number(s.mean, precision) for s in model.samples[::-1])}."
    name = "Cohen's d_z" if model.pairs else "Cohen's d"
    size = f", {name} {observed.cohens_d:z.2f}" if math.isfinite(observed.cohens_d) else ""
    return f" {opening}: a mean difference of {number(observed.difference, precision)}{size}."


def factor_name(words: Words, *, for_h1: bool = True) -> str:
    return f"BF{words.subscript}0" if for_h1 else f"BF0{words.subscript}"


def _odds(words: Words, factor: BayesFactor) -> str:
    name = factor_name(words, for_h1=factor.log_bf10 >= 0)
    return f"{name} = {format_from_log(abs(factor.log_bf10))}"


def _is_at_odds(factor: BayesFactor | None, row: Mapping[str, float], ci: Interval) -> bool:
    """Whether the verdict is for H0 while the interval excludes 0."""
    low, high = ci.ends(row)
    return factor is not None and factor.log_bf10 < 0 and not low <= 0 <= high


def claim(words: Words, factor: BayesFactor) -> str:
    for_h1, h1 = factor.log_bf10 >= 0, "the informed H1" if words.is_informed else words.h1
    if words.is_any_difference and not words.is_informed:
        return "for a difference" if for_h1 else "against a difference"
    return f"for {h1} over {words.h0}" if for_h1 else f"for {words.h0} over {h1}"


def test_headline(
    model: Model, words: Words, factor: BayesFactor | None, table: Table, ci: Interval
) -> str:
    estimate, end = estimate_sentence(model, words, table, ci), "."
    if words.is_informed:
        alone = model.classical
        value, error = (
            number(v, alone.standard_error) for v in (alone.difference, alone.standard_error)
        )
        end = f". That rests on the prior: the data alone give {value} (standard error {error})."
    end += _observed_sentence(model, table, ci)
    if factor is None:
        return f"The Bayes factor is withheld. {estimate}{end}"
    evidence = (
        f"The data are {factor.grade} evidence {claim(words, factor)} ({_odds(words, factor)})"
    )
    if _is_at_odds(factor, table[model.estimand], ci):
        return f"{evidence}, but {estimate[0].lower()}{estimate[1:]}, which excludes 0{end}"
    return f"{evidence}. {estimate}{end}"


def headline(fit: Fit, table: Table, ci: Interval) -> str:
    """The conclusion. A test leads with its Bayes factor, and an estimate with its difference."""
    model, words, factor = fit.model, fit.model.words, fit.bayes_factor
    if model.leads_with_evidence:
        return test_headline(model, words, factor, table, ci)
    above = (fit.posterior.quantities[DIFFERENCE] > 0).mean()
    side, share = ("above", above) if above >= 0.5 else ("below", 1 - above)
    sentence = estimate_sentence(model, words, table, ci)
    sentence += f", and is {side} 0 with probability {percent(share)}"
    if factor and _is_at_odds(factor, table[DIFFERENCE], ci):
        sentence += f", although the Bayes factor favours {words.h0} ({_odds(words, factor)})"
    return f"{sentence}.{_observed_sentence(model, table, ci)}"


def setting(model: Model) -> list[str]:
    """The model, the data and the priors, a sentence each."""
    words = model.words
    lines = [f"{words.title[0].upper()}{words.title[1:]}; n = {model.size_in_words}."]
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


def withheld_sentence(fit: Fit) -> str:
    return f"The Bayes factor is withheld, as {fit.withheld['bridge']}."


def verdict(fit: Fit) -> list[str]:
    lines = []
    if reason := fit.withheld.get("savage_dickey"):
        lines.append(f"Savage-Dickey is withheld, as {reason}.")
    if factor := fit.bayes_factor:
        chance = factor.probability()
        stated = f"= {chance:.4g}" if chance < 0.9999 else "> 0.9999"
        lines.append(f"That is {factor.label}: P(H1 | data) {stated} from even prior odds.")
    elif fit.null:
        lines.append(withheld_sentence(fit))
    elif fit.marginal:
        lines.append(f"This model has no null; its {fit.marginal}.")
    return lines


def estimate_rows(table: Table, ci: Interval, model: Model | None = None) -> Rows:
    """A ratio shows its median, as its mean is at the mercy of the divisor's tail."""
    ratios = [name for name, each in model.quantities.items() if each.divisor] if model else []
    rows = [["", "mean", "sd", ci.name, "MCSE"]]
    for name, row in table.items():
        by_median = name in ratios or math.isnan(row["mean"])
        centre, name = ("median", f"{name} (median)") if by_median else ("mean", name)
        cells = [number(row[key], _spread(row, ci)) for key in (centre, "sd", *ci.columns)]
        error = f"{row['mcse_mean']:.2g}" if math.isfinite(row["mcse_mean"]) else "–"
        is_exact = row["mcse_mean"] == ACCURACY * row["sd"]
        rows.append([name, *cells[:2], " to ".join(cells[2:]), "exact" if is_exact else error])
    return rows


def classical_sentence(test: Classical) -> str:
    if not test.standard_error:
        return "There is no t-test to compare with, as both groups are constant."
    low, high = (number(end, test.standard_error) for end in test.ci)
    p = f"= {test.p:.2g}" if test.p > 1e-300 else "< 1e-300"
    if math.isinf(test.df):
        return f"For comparison, {test.test} z = {test.t:.2f}, p {p}."
    df = f"{test.df:.1f}".removesuffix(".0")
    return f"For comparison, {test.test} t({df}) = {test.t:.2f}, p {p}, 95% CI {low} to {high}."


def checks_sentence(fit: Fit) -> str:
    checks, sampling = fit.convergence, fit.sampling
    if not fit.model.is_sampled:
        passed = "" if fit.problems else "All checks passed. "
        return f"{passed}The posterior was integrated, so no figure depends on the seed."
    ess = min(checks.ess_bulk.min(), checks.ess_tail.min())
    if fit.sampler == "importance":
        return (
            f"{'Checks' if fit.problems else 'All checks passed'}: importance weights pass PSIS, "
            f"ESS {ess:.0f} (seed {fit.seed})."
        )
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
