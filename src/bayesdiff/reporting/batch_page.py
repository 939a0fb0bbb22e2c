"""The report of a batch of comparisons."""

import math
from typing import Any

import pandas as pd

from bayesdiff.core.evidence import format_from_log
from bayesdiff.core.intervals import Interval
from bayesdiff.plot import labels
from bayesdiff.plot.intervals import Row, draw_forest
from bayesdiff.reporting import methods
from bayesdiff.reporting.document import Block, Page, Table
from bayesdiff.reporting.pictures import picture
from bayesdiff.results import wording

COLUMNS = {"metric", "arm", "control", "estimate", "log_bf10", "adjusted_probability", "problems"}
_MOST_ROWS, _MOST_PROBLEMS = 2000, 20
_MOST_PLOTS, _MOST_ROWS_IN_A_PLOT = 12, 40
_LIKELY = 0.95


def of_batch(frame: pd.DataFrame) -> Page:
    ci = Interval(frame.attrs.get("ci_prob", 0.95), "eti" if "eti_low" in frame else "hdi")
    hdi = ci.name if "ci_prob" in frame.attrs else ci.kind.upper()
    frame = frame.rename(columns=dict(zip(ci.columns, Interval().columns, strict=True)))
    columns = list(frame.columns)
    keys = columns[columns.index("metric") : columns.index("arm")]
    rows, count = frame.head(_MOST_ROWS).to_dict("records"), len(frame)
    likely = int((frame["adjusted_probability"] > _LIKELY).sum())
    conclusion = (
        f"In {likely:,} of {count:,} comparisons H1 has a probability above {_LIKELY}, after "
        "allowing for how many were made."
    )
    troubled = frame[frame["problems"].fillna("") != ""]
    problems = [
        f"{_name(row, keys)}: {row['problems']}"
        for row in troubled.head(_MOST_PROBLEMS).to_dict("records")
    ]
    if len(troubled) > _MOST_PROBLEMS:
        problems.append(f"{len(troubled) - _MOST_PROBLEMS:,} more comparisons have problems.")
    header = ["Comparison", "n", "difference", hdi, "BF10", "P(H1)", "adjusted", "family"]
    comparisons: list[Block] = [
        "P(H1) starts from even prior odds. The adjusted probability learns those odds from the "
        "whole batch. A star marks a comparison with a problem.",
        Table([header, *([_name(row, keys), *_cells(row)] for row in rows)]),
    ]
    if count > _MOST_ROWS:
        comparisons.append(f"These are the first {_MOST_ROWS:,} of {count:,} comparisons.")
    sections: dict[str, list[Block]] = {
        "Comparisons": comparisons,
        "Estimates": _forests(rows, keys[1:], hdi),
        "Methods": [_methods(frame)],
        "To repeat it": [methods.to_repeat(frame.attrs.get("seed"))],
    }
    return Page("Batch of comparisons", conclusion, problems, sections)


def _name(row: Any, keys: list[str]) -> str:
    return ", ".join([*(str(row[key]) for key in keys), f"{row['arm']} − {row['control']}"])


def _cells(row: Any) -> list[str]:
    if math.isnan(row["estimate"]):
        return [*"––––––", "*"]
    estimate, low, high = labels.rounded(row["estimate"], row["hdi_low"], row["hdi_high"])
    factor = "–" if math.isnan(row["log_bf10"]) else format_from_log(row["log_bf10"])
    chances = (wording.number(row[name], 0.1) for name in ("probability", "adjusted_probability"))
    family = row["family"] + (" *" if row["problems"] else "")
    return [
        f"{row['n_x']:,} / {row['n_y']:,}",
        estimate,
        f"{low} to {high}",
        factor,
        *chances,
        family,
    ]


def _forests(rows: list[Any], segments: list[str], hdi: str) -> list[Block]:
    by_metric: dict[str, list[Row]] = {}
    for row in rows:
        if not math.isnan(row["estimate"]):
            interval = Row(_name(row, segments), row["estimate"], row["hdi_low"], row["hdi_high"])
            by_metric.setdefault(str(row["metric"]), []).append(interval)
    blocks: list[Block] = []
    for metric, own in list(by_metric.items())[:_MOST_PLOTS]:
        shown = own[:_MOST_ROWS_IN_A_PLOT]
        caption = f"Posterior mean and {hdi}"
        caption += f", for the first {len(shown)} of {len(own):,}." if shown != own else "."
        blocks.append(picture(caption, draw_forest, {"Mean difference": shown}, metric))
    if len(by_metric) > _MOST_PLOTS:
        blocks.append(f"Only the first {_MOST_PLOTS} metrics are drawn.")
    return blocks


def _methods(frame: pd.DataFrame) -> str:
    families = ", ".join(sorted(frame["family"].dropna().unique())) or "none"
    share = frame.attrs.get("share_of_effects", math.nan)
    learnt = f" (estimated at {share:.2f})" if math.isfinite(share) else ""
    return (
        f"We made {len(frame):,} Bayesian comparisons of an arm with the control (likelihood "
        f"families: {families}), using {methods.software()} and Stan. To allow for their number, "
        f"the prior probability of an effect was learnt from all the Bayes factors{learnt}. "
        "Estimates are posterior means with credible intervals."
    )
