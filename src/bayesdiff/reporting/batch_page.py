"""The report of a batch of comparisons."""

import math
import re
from collections import Counter, defaultdict
from typing import Any

import pandas as pd

from bayesdiff.analyses.batch.learning import BETTER, SURE, UNCLEAR, UNTRUSTED, WITHIN, WORSE
from bayesdiff.core.intervals import Interval
from bayesdiff.models.words import listed
from bayesdiff.reporting import batch_tables, methods
from bayesdiff.reporting.batch_tables import Row
from bayesdiff.reporting.document import Block, Facts, Finding, Page

COLUMNS = {
    *("metric", "arm", "control", "verdict", "better", "is_rate", "family", "problems"),
    *("n_x", "n_y", "omitted", "mean_x", "mean_y", "lift", "lift_low", "lift_high", "estimate"),
    *("shrunken_estimate", "prob_win", "prob_best", "expected_loss", "log_bf10"),
}
_MOST_ROWS, _MOST_NAMED, _MOST_REMARKS, _MOST_IN_A_REMARK = 2000, 12, 20, 4
_MEANINGS = {
    BETTER: f"At least {SURE:.0%} sure to beat the control, allowing for the rest of the batch.",
    WORSE: f"At least {SURE:.0%} sure to be worse, in the same way, and not within a margin.",
    WITHIN: f"Not shown to be better, but at least {SURE:.0%} sure to clear its margin.",
    UNCLEAR: "None of those. This does not show that there is no effect.",
    UNTRUSTED: "It has a problem, which is stated above. It is not counted.",
}


def of_batch(frame: pd.DataFrame) -> Page:
    ci = Interval(frame.attrs.get("ci_prob", 0.95), "eti" if "eti_low" in frame else "hdi")
    interval = ci.name if "ci_prob" in frame.attrs else ci.kind.upper()
    columns = list(frame.columns)
    segments = columns[columns.index("metric") + 1 : columns.index("arm")]
    rows = frame.rename(columns=dict(zip(ci.columns, ("low", "high"), strict=True)))
    rows = rows.to_dict("records")
    for row in rows:
        own = (f"{name} {_label(row[name])}" for name in segments)
        row["name"] = str(row["metric"]), *own, f"{row['arm']} − {row['control']}"
    shown = rows[:_MOST_ROWS]
    comparisons: list[Block] = [
        f"Each bar is the {interval} of the arm's change from the control: the range that is "
        "likely to hold the truth. The upright line is no change, and a dashed one is a margin. "
        "Some bars among many miss that line by luck, so the verdict and the chance of a gain "
        "allow for the rest of the batch. A low chance of a gain may mean no effect, or a harm.",
        *batch_tables.by_metric(shown, interval),
    ]
    if len(rows) > _MOST_ROWS:
        comparisons.append(f"These are the first {_MOST_ROWS:,} of {len(rows):,} comparisons.")
    sections: dict[str, list[Block]] = {
        "Comparisons": comparisons,
        "What the verdicts mean": [Facts({k.capitalize(): v for k, v in _MEANINGS.items()})],
        "Notes": [*_remarks(rows, "notes")],
        "Details": [
            "The shrunken difference allows for the rest of the batch. BF10, the chances to win "
            "and to be the best arm, and the expected loss of choosing the arm are the row's own.",
            batch_tables.details(shown, interval),
        ],
        "Methods": [_methods(frame)],
        "To repeat it": [methods.to_repeat(frame.attrs.get("seed"))],
    }
    problems = _remarks(rows, "problems")
    return Page("Batch of comparisons", _conclusion(rows), problems, sections, (), _findings(rows))


def _label(cell: Any) -> str:
    return "missing" if pd.isna(cell) else str(cell)


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def _conclusion(rows: list[Row]) -> str:
    counts = Counter(row["verdict"] for row in rows)
    untrusted = counts.pop(UNTRUSTED, 0)
    kinds = [BETTER, WORSE, *[WITHIN] * (WITHIN in counts), UNCLEAR]
    parts = [f"{_counted(counts[kind], 'is', 'are')} {kind}" for kind in kinds]
    text = f"Of {_counted(counts.total(), 'comparison', 'comparisons')}, {listed(parts)}."
    if not counts:
        text = "No comparison can be counted."
    chances = [
        row.get("prob_within_margin", math.nan) for row in rows if row["verdict"] != UNTRUSTED
    ]
    if known := [chance for chance in chances if not math.isnan(chance)]:
        text += (
            f" In {sum(chance >= SURE for chance in known):,} of {len(known):,} with an interval "
            f"null, the effect is within the margin with a probability of at least {SURE:.0%}."
        )
    if untrusted:
        text += f" {_counted(untrusted, 'with a problem is', 'with a problem are')} left out."
    return text


def _findings(rows: list[Row]) -> list[Finding]:
    found = []
    for verdict in (BETTER, WORSE):
        own = [row for row in rows if row["verdict"] == verdict]
        own.sort(key=lambda row: -abs(row["estimate"] / (row["high"] - row["low"])))
        items = [(", ".join(row["name"]), batch_tables.change(row)) for row in own[:_MOST_NAMED]]
        if own:
            found.append(Finding(verdict, items, len(own) - len(items)))
    return found


def _remarks(rows: list[Row], column: str) -> list[str]:
    """Each once, with the comparisons that it is about."""
    places = defaultdict(list)
    for index, row in enumerate(rows):
        if isinstance(text := row.get(column), str) and text:
            for sentence in dict.fromkeys(re.split(r"(?<=\.) (?=[A-Z])", text)):
                places[sentence].append(index)
    texts = defaultdict(list)
    for sentence, own in places.items():
        texts[tuple(own)].append(sentence)
    remarks = [
        f"{_which([rows[index] for index in own], rows)}: {' '.join(texts[own])}"
        for own in [*texts][:_MOST_REMARKS]
    ]
    if (more := len(texts) - _MOST_REMARKS) > 0:
        remarks.append(f"The batch's table has {more:,} more, under {column}.")
    return remarks


def _which(own: list[Row], rows: list[Row]) -> str:
    """By what they have in common, if no other row has that."""
    first = own[0]["name"]
    common = [at for at, part in enumerate(first) if all(row["name"][at] == part for row in own)]
    alike = sum(all(row["name"][at] == first[at] for at in common) for row in rows)
    if own[1:] and alike == len(own):
        of = f" of {', '.join(first[at] for at in common)}" if common else ""
        return f"{'Both' if len(own) == 2 else f'All {len(own):,}'} comparisons{of}"
    more = len(own) - _MOST_IN_A_REMARK
    named = "; ".join(", ".join(row["name"]) for row in own[:_MOST_IN_A_REMARK])
    return named + f"; and {more:,} more" * (more > 0)


def _methods(frame: pd.DataFrame) -> str:
    families = "; ".join(
        f"{family} for {listed([*map(str, own[:_MOST_NAMED])])}"
        + f", with {len(own) - _MOST_NAMED:,} more" * (len(own) > _MOST_NAMED)
        for family, own in frame.groupby("family")["metric"].unique().items()
    )
    share = frame.attrs.get("share_of_effects", math.nan)
    learnt = f" (estimated at {share:.2f})" if math.isfinite(share) else ""
    return (
        f"We made {len(frame):,} Bayesian comparisons of an arm with the control (likelihood "
        f"families: {families or 'none'}), using {methods.software()}. To allow for their number, "
        f"the share of true effects{learnt} was learnt from the comparisons that had no problem, "
        "as were the effects' sizes and signs where no prior was stated, as in adaptive shrinkage "
        "(Stephens 2017, False discovery rates: a new deal). An arm was called better or worse "
        f"if its local false sign rate was at most {1 - SURE:.0%}. Differences are posterior means "
        "and lifts are posterior medians, with credible intervals, and neither is shrunken."
    )
