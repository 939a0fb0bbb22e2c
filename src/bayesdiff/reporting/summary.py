"""The parts of a result that the report and a notebook both show. Nothing here draws."""

from bayesdiff.reporting.document import Block, Page, Table
from bayesdiff.results import summaries, wording
from bayesdiff.results.result import Result


def evidence(result: Result) -> list[Block]:
    """The Bayes factor by each route, and which routes are withheld, and why."""
    rows = wording.evidence_rows(result.fit)
    blocks: list[Block] = [Table(rows)] if rows else []
    if result.fit.bayes_factor and (reason := result.withheld.get("bridge")):
        blocks.append(f"Bridge sampling is withheld, as {reason}.")
    return [*blocks, *wording.verdict(result.fit)[::-1]]


def page(result: Result, table: summaries.Table, sections: dict[str, list[Block]]) -> Page:
    conclusion = wording.headline(result.fit, table, result.ci_prob)
    return Page(result.contrast, conclusion, result.problems, sections, result.notes)


def in_brief(result: Result) -> Page:
    fit, table = result.fit, result.table()
    blocks = [
        *wording.setting(fit.model),
        *evidence(result),
        Table(wording.estimate_rows(table, fit.model.printed, result.ci_prob, fit.model)),
        wording.classical_sentence(result.classical),
        wording.checks_sentence(fit),
    ]
    return page(result, table, {"": blocks})
