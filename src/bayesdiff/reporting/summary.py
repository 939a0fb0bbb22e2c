"""The parts of a result that the report and a notebook both show. Nothing here draws."""

from typing import Any

from bayesdiff.analyses.averaging import Averaged
from bayesdiff.analyses.design.outcome import Design
from bayesdiff.models.quantities import printed
from bayesdiff.reporting.document import Block, Page, Table
from bayesdiff.results import wording
from bayesdiff.results.decisions import Decision
from bayesdiff.results.result import Result


def evidence(result: Result) -> list[Block]:
    """The Bayes factor by each route, and which routes are withheld, and why."""
    rows = wording.evidence_rows(result.fit)
    blocks: list[Block] = [Table(rows)] if rows else []
    if result.fit.bayes_factor and (reason := result.withheld.get("bridge")):
        blocks.append(f"Bridge sampling is withheld, as {reason}.")
    return [*blocks, *wording.verdict(result.fit)[::-1]]


def page(result: Result, sections: dict[str, list[Block]]) -> Page:
    return Page(result.contrast, result.headline(), result.problems, sections, result.notes)


def in_brief(result: Any) -> Page:
    if isinstance(result, Result):
        return _of_result(result)
    if isinstance(result, Averaged):
        tables = Table(result.inclusion_rows()), Table(result.estimate_rows())
        sections: dict[str, list[Block]] = {"": [result.setting(), *tables]}
        return Page(result.contrast, result.headline(), result.problems, sections, result.notes)
    if isinstance(result, Design):
        return Page("", result.headline(), (), {"": [result.setting(), Table(result.rows())]})
    is_decision = isinstance(result, Decision)
    rows = result.rows() if is_decision else wording.estimate_rows(result)
    return Page("", "", (), {"": [Table(rows)]}, result.notes if is_decision else ())


def _of_result(result: Result) -> Page:
    fit = result.fit
    blocks = [
        *wording.setting(fit.model),
        *evidence(result),
        Table(wording.estimate_rows(result, printed(fit.model.quantities), fit.model)),
        *filter(None, [wording.classical_sentence(result.classical)]),
        wording.checks_sentence(fit),
    ]
    return page(result, {"": blocks})
