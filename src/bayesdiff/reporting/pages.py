"""Which page each kind of result gets, and the two that are short."""

from typing import Any

from bayesdiff import plot
from bayesdiff.analyses import accumulation
from bayesdiff.analyses.accumulation import Sequential
from bayesdiff.analyses.averaging import Averaged
from bayesdiff.analyses.design.outcome import Design
from bayesdiff.core.errors import InputError
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.reporting import fit_pages, methods
from bayesdiff.reporting.document import Block, Page, Table
from bayesdiff.reporting.pictures import picture
from bayesdiff.results.decisions import Decision
from bayesdiff.results.result import Result


def page_of(result: Any, decision: Decision | None, looks: bool | Sequential) -> Page:
    contrast = result.contrast if isinstance(result, Result) else None
    if decision is not None and not (
        isinstance(decision, Decision) and decision.contrast == contrast
    ):
        raise InputError("decision is not of this result; give what result.decide() returns.")
    if looks is True:
        looks = accumulation.sequential(result, steps=accumulation.steps_to_draw(result))
    if looks and not (isinstance(looks, Sequential) and looks.result is result):
        raise InputError("sequential is not of this result; give True, or bayesdiff.sequential's.")
    if isinstance(result, Result):
        return fit_pages.of_result(result, decision, looks or None)
    if isinstance(result, Averaged):
        return fit_pages.of_average(result)
    if isinstance(result, Design):
        return _of_design(result)
    if isinstance(result, MarginalLikelihood):
        return _of_marginal_likelihood(result)
    from bayesdiff.reporting import batch_page  # imports pandas

    if set(getattr(result, "columns", ())) >= batch_page.COLUMNS:
        return batch_page.of_batch(result)
    raise InputError(
        f"result is a {type(result).__name__}; give a Result, an Averaged, a Design, a "
        "MarginalLikelihood or the DataFrame of bayesdiff.batch."
    )


def _of_design(design: Design) -> Page:
    kind, plan = "sequential" if design.stopping_n else "fixed-n", design.plan
    sections: dict[str, list[Block]] = {
        "Chances": [
            f"The thresholds are BF10 = {plan.threshold:g} and BF01 = {plan.threshold_h0:g}. "
            "Evidence is compelling if it reaches that of the true hypothesis, misleading if it "
            "reaches the other, and otherwise inconclusive.",
            Table(design.rows()),
            picture("The chances at each sample size.", plot.design, design),
        ],
        "Methods": [
            f"We planned a {kind} design for a Bayesian {plan.test.replace('_', '-')} test by "
            f"Bayes factor design analysis (Schönbrodt and Wagenmakers 2018), using "
            f"{methods.software()}. {design.setting()} {design.headline()}"
        ],
        "To repeat it": [methods.to_repeat(design.seed)],
    }
    return Page("Design analysis", design.headline(), (), sections)


def _of_marginal_likelihood(evidence: MarginalLikelihood) -> Page:
    value, error = f"{evidence.log_value:.4f}", f"{evidence.error:.2g}"
    route = methods.ROUTES[evidence.method]
    sections: dict[str, list[Block]] = {
        "Evidence": [
            "The marginal likelihood is the probability density of the data under the model. It "
            "means little alone: the difference between two models' logs is a log Bayes factor.",
            Table([["Method", "log marginal likelihood", "error"], [route, value, error]]),
        ],
        "Methods": [
            f"The log marginal likelihood, {value} (standard error {error}), was computed by "
            f"{route}, using {methods.software()}."
        ],
        "To repeat it": [methods.to_repeat(evidence.seed, evidence.engine)],
    }
    conclusion = f"The log marginal likelihood is {evidence.with_error()}."
    return Page("Marginal likelihood", conclusion, evidence.problems, sections)
