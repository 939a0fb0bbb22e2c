"""A fit in words: the pieces that the printed result and the report share."""

import math
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from bayesdiff.core.classical import Classical
from bayesdiff.core.console import legible
from bayesdiff.core.evidence import ROUTE_NAMES, BayesFactor, format_from_log
from bayesdiff.core.intervals import Interval
from bayesdiff.fit.model_fit import Fit
from bayesdiff.models.base import Model
from bayesdiff.models.quantities import DIFFERENCE, Quantity, exp_within_floats
from bayesdiff.models.words import Margin, Words, span
from bayesdiff.results.summaries import Posterior, Table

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


def centre_of(row: Mapping[str, float], quantity: Quantity) -> float:
    return row["median"] if quantity.is_ratio or math.isnan(row["mean"]) else row["mean"]


def _estimate(model: Model, table: Table, ci: Interval, name: str, in_points: bool = False) -> str:
    row, (factor, unit) = table[name], (100, " points") if in_points else (1, "")
    centre, low, high = (
        number(factor * value, factor * _spread(row, ci))
        for value in (centre_of(row, model.quantities[name]), *ci.ends(row))
    )
    return f"{centre}{unit} ({ci.name} {low} to {high})"


def estimate_sentence(model: Model, words: Words, table: Table, ci: Interval) -> str:
    estimate = _estimate(model, table, ci, model.estimand, model.is_rate)
    if not model.is_rate:
        joint = ", " if words.is_of_difference else " of "
        subject = f"{words.centre}{joint}{model.study.subject}{',' * words.is_of_difference}"
        return f"The {subject} is estimated at {estimate}"
    x, y = model.study.groups
    rates = " → ".join(f"{number(100 * s.mean, 100 * max(x.mean, y.mean))}%" for s in (y, x))
    lift = (
        f", a {'lift' if x.mean >= y.mean else 'drop'} of {abs(x.mean / y.mean - 1):.1%}"
        if y.mean
        else ""
    )
    return (
        f"From {y.label} to {x.label} the rate went {rates}{lift}; the "
        f"{'adjusted' if model.study.adjustment else 'estimated'} difference is {estimate}"
    )


def _observed_sentence(model: Model, table: Table, ci: Interval) -> str:
    """An estimate that differs from the sample's own would otherwise read as a slip."""
    if model.is_rate or not (observed := model.study.observed):
        return ""
    precision = _spread(table[model.estimand], ci)
    opening = "Observed, without adjusting" if model.study.adjustment else "Observed"
    if model.study.source.per:
        ratios = (number(sample.mean, precision) for sample in model.study.samples[::-1])
        return f" {opening}: {' → '.join(ratios)}."
    name = "Cohen's d_z" if model.study.pairs else "Cohen's d"
    size = f", {name} {observed.cohens_d:z.2f}" if math.isfinite(observed.cohens_d) else ""
    value = number(model.study.measured(observed.difference), precision)
    if model.quantities[model.estimand].is_ratio:
        return f" {opening}: a ratio of {value}{size and f'{size} of the logs'}."
    return f" {opening}: a mean difference of {value}{size}."


def heterogeneity_clause(factor: BayesFactor, figure: Callable[[float], str]) -> str:
    claim = "differ" if factor.log_bf10 >= 0 else "share one effect"
    return f"{factor.grade} evidence that the studies {claim}, BF = {figure(abs(factor.log_bf10))}"


def _heterogeneity_sentences(model: Model, posterior: Posterior) -> str:
    if not (factor := model.heterogeneity):
        return ""
    table, ci = posterior.table(), posterior.ci
    tau, new = (_estimate(model, table, ci, name) for name in ("tau", "delta_new"))
    return (
        f" There is {heterogeneity_clause(factor, format_from_log)}. If they differ, the SD of "
        f"their effects is {tau}. A new study's effect is expected at {new}."
    )


def factor_name(words: Words, *, for_h1: bool = True) -> str:
    return f"BF{words.subscript}0" if for_h1 else f"BF0{words.subscript}"


def _odds(
    words: Words, factor: BayesFactor, figure: Callable[[float], str] = format_from_log
) -> str:
    name = factor_name(words, for_h1=factor.log_bf10 >= 0)
    return f"{name} = {figure(abs(factor.log_bf10))}"


def claim(words: Words, factor: BayesFactor) -> str:
    for_h1, h1 = factor.log_bf10 >= 0, "the informed H1" if words.is_informed else words.h1
    if words.is_any_difference and not words.is_informed:
        if words.reported:  # a user's parameter need not be a difference
            return f"for {h1 if for_h1 else words.h0}"
        return "for a difference" if for_h1 else "against a difference"
    return f"for {h1} over {words.h0}" if for_h1 else f"for {words.h0} over {h1}"


def pull(model: Model, estimate: float) -> str | None:
    """What to say beside an estimate that the caller's prior has moved."""
    if not model.is_pulled(estimate):
        return None
    factor, unit = (100, " points") if model.is_rate else (1, "")
    value, error = (number(factor * v, factor * model.data_alone.error) for v in model.data_alone)
    return f"the data alone give {value}{unit} (standard error {error})"


def pull_on(model: Model, posterior: Posterior) -> str | None:
    return pull(model, posterior.interval(model.estimand)[0])


def pull_note(clause: str) -> str:
    return f"The estimates rest on your prior: {clause}."


def chance_within(margin: Margin, posterior: Posterior) -> float:
    return posterior.probability(margin.quantity, rope=margin.tested.margin)


def margin_in_words(model: Model, margin: Margin) -> str:
    assert margin.tested.margin
    kind = "non-inferiority margin" if margin.tested.is_non_inferiority else "margin"
    ends = margin.ends or span(margin.tested.margin)
    if model.is_rate:
        ends = f"{span(margin.tested.margin, 100)} points"
    return f"within the {kind}, {ends}" + (f" ({margin.otherwise})" if margin.otherwise else "")


def _margin_sentence(model: Model, posterior: Posterior) -> str:
    if not (margin := model.margin):
        return ""
    return (
        f"With probability {percent(chance_within(margin, posterior))}, the {margin.noun} for "
        f"{model.study.subject} is {margin_in_words(model, margin)}. "
    )


def _three_digits(log_value: float) -> str:
    return format_from_log(log_value, 3)


def change_in_odds(
    words: Words,
    margin: Margin,
    factor: BayesFactor,
    figure: Callable[[float], str] = _three_digits,
) -> str:
    """An interval null has odds of its own under the prior, which are seldom even."""
    sign = 1 if factor.log_bf10 >= 0 else -1
    sides = "H1 against H0" if sign > 0 else "H0 against H1"
    text = f"the data multiply the prior's odds of {sides} by {_odds(words, factor, figure)}"
    if not margin.tested.prior:
        return text
    before = sign * float(margin.tested.log_prior_odds())
    after = before + abs(factor.log_bf10)
    return f"{text}, from {figure(before)} to {figure(after)}"


def _qualified(model: Model, posterior: Posterior, table: Table) -> str:
    clause = pull_on(model, posterior)
    pulled = f" That rests on the prior: {clause}." if clause else ""
    observed = _observed_sentence(model, table, posterior.ci)
    return pulled + observed + _heterogeneity_sentences(model, posterior)


def headline(model: Model, factor: BayesFactor | None, posterior: Posterior) -> str:
    """The conclusion. A margin leads; else a test's Bayes factor, or an estimate's difference."""
    if conclusion := model.words.conclusion:
        return conclusion
    words, ci, table = model.words, posterior.ci, posterior.table([model.estimand])
    opening, estimate = (
        _margin_sentence(model, posterior),
        estimate_sentence(model, words, table, ci),
    )
    low, high = ci.ends(table[model.estimand])
    equal = 1 if model.quantities[model.estimand].is_one_if_equal else model.tested.point
    is_at_odds = not opening and factor and factor.log_bf10 < 0 and not low <= equal <= high
    end = f".{_qualified(model, posterior, table)}"
    if not model.leads_with_evidence:
        above = posterior.probability(DIFFERENCE, above=0)
        side, share = ("above", above) if above >= 0.5 else ("below", 1 - above)
        estimate += f", and is {side} 0 with probability {percent(share)}"
        if factor and is_at_odds:
            estimate += f", although the Bayes factor favours {words.h0} ({_odds(words, factor)})"
    elif factor is None:
        opening += "The Bayes factor is withheld. "
    elif not opening:
        evidence = f"The data are {factor.grade} evidence {claim(words, factor)}"
        opening = f"{evidence} ({_odds(words, factor)})"
        if is_at_odds:
            return (
                f"{opening}, but {estimate[0].lower()}{estimate[1:]}, which excludes {equal:g}{end}"
            )
        opening += ". "
    return opening + estimate + end


def setting(model: Model) -> list[str]:
    """The model, the data and the priors, a sentence each."""
    words = model.words
    size = f"; n = {model.study.size_in_words}" if model.study.sizes else ""
    lines = [f"{words.title[0].upper()}{words.title[1:]}{size}."]
    if words.h1:
        lines[0] += f" H1: {words.h1}. H0: {words.h0}."
    priors = "; ".join(f"{name} ~ {prior}" for name, prior in words.priors.items())
    return [*lines, f"{priors and f'Priors: {priors}.'} {words.in_sds}".strip()]


def factor_cells(factor: BayesFactor) -> list[str]:
    return [format_from_log(factor.log_bf10, 5), f"{factor.log_bf10:.4f}", f"{factor.error:.2g}"]


def evidence_rows(fit: Fit) -> Rows:
    routes = fit.evidence.routes
    rows = [[ROUTE_NAMES[name], *factor_cells(factor)] for name, factor in routes.items()]
    name = factor_name(fit.model.words)
    return [["Bayes factor", name, f"log {name}", "error"], *rows] if rows else []


def withheld_sentence(fit: Fit) -> str:
    return f"The Bayes factor is withheld, as {fit.evidence.withheld['bridge']}."


def reading(model: Model, factor: BayesFactor) -> str:
    if margin := model.margin:
        return f"So {change_in_odds(model.words, margin, factor)}."
    chance = factor.probability()
    stated = f"= {chance:.4g}" if chance < 0.9999 else "> 0.9999"
    text = f"That is {factor.label}: P(H1 | data) {stated} from even prior odds."
    if factor.log_bf10 >= 0 or not (sizes := model.words.sizes):
        return text
    return f"{text} It speaks against effects of about {sizes}, and not against much smaller ones."


def verdict(fit: Fit) -> list[str]:
    lines = []
    if reason := fit.evidence.withheld.get("savage_dickey"):
        lines.append(f"Savage-Dickey is withheld, as {reason}.")
    if reason := fit.evidence.withheld.get("pinned"):
        lines.append(f"The check by a pinned effect is withheld, as {reason}.")
    if factor := fit.bayes_factor:
        lines.append(reading(fit.model, factor))
    elif fit.has_null:
        lines.append(withheld_sentence(fit))
    elif fit.marginal:
        lines.append(
            f"This model has no null; its log marginal likelihood is {fit.marginal.with_error()}."
        )
    return lines


def estimate_rows(
    posterior: Posterior, names: Iterable[str] | None = None, model: Model | None = None
) -> Rows:
    """A ratio shows its median, as its mean is at the mercy of the divisor's tail."""
    ratios = [name for name, each in model.quantities.items() if each.is_ratio] if model else []
    ci = posterior.ci
    rows = [["", "mean", "sd", ci.name, "MCSE"]]
    for name, row in posterior.table(names).items():
        is_exact = posterior.distribution(name).is_exact
        by_median = name in ratios or math.isnan(row["mean"])
        centre, name = ("median", f"{name} (median)") if by_median else ("mean", name)
        cells = [number(row[key], _spread(row, ci)) for key in (centre, "sd", *ci.columns)]
        error = f"{row['mcse_mean']:.2g}" if math.isfinite(row["mcse_mean"]) else "–"
        rows.append([name, *cells[:2], " to ".join(cells[2:]), "exact" if is_exact else error])
    return rows


def classical_sentence(test: Classical | None) -> str:
    if test is None:
        return ""
    if not test.standard_error:
        return "There is no classical test to compare with, as both groups are constant."
    low, high = (number(end, test.standard_error) for end in test.ci)
    p = f"= {test.p:.2g}" if test.p > 1e-300 else "< 1e-300"
    if test.is_of_rates:
        low, high = (number(100 * end, 100 * test.standard_error) for end in test.ci)
        return f"For comparison, {test.test} p {p}, Newcombe's 95% CI {low} to {high} points."
    if math.isinf(test.df):
        return f"For comparison, {test.test} z = {test.t:.2f}, p {p}."
    df, name = f"{test.df:.1f}".removesuffix(".0"), "95% CI"
    if test.is_of_logs:
        precision, name = math.exp(test.difference) * test.standard_error, "95% CI of the ratio"
        low, high = (number(end, precision) for end in exp_within_floats(np.array(test.ci)))
    return f"For comparison, {test.test} t({df}) = {test.t:.2f}, p {p}, {name} {low} to {high}."


def checks_sentence(fit: Fit) -> str:
    checks, sampling = fit.convergence, fit.sampling
    if not fit.sampled:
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
        "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        for row in rows
    ]


def remarks(notes: Iterable[str], problems: Iterable[str]) -> list[str]:
    return [*(f"Note: {note}" for note in notes), *(f"PROBLEM: {text}" for text in problems)]


def page(*paragraphs: Sequence[str]) -> str:
    """Lines wrapped to a screen, with a blank line between paragraphs."""
    return "\n\n".join(
        "\n".join(
            textwrap.fill(legible(line), _WIDTH, subsequent_indent="  ") for line in lines if line
        )
        for lines in paragraphs
        if lines
    )
