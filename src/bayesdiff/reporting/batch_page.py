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

COLUMNS = {
    "metric",
    "arm",
    "control",
    "estimate",
    "log_bf10",
    "adjusted_probability",
    "lift",
    "problems",
}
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
    problems, notes = (_remarks(frame, keys, column) for column in ("problems", "notes"))
    if "prob_within_margin" in frame:
        within = int((frame["prob_within_margin"] > _LIKELY).sum())
        conclusion = (
            f"In {within:,} of {count:,} comparisons the effect is within the margin, with a "
            f"probability above {_LIKELY}."
        )
    lead = [
        "Comparison",
        "control",
        "arm",
        "lift",
        hdi,
        "BF10",
        "wins",
        "expected loss",
        "best arm",
    ]
    header = ["Comparison", "n", "difference", hdi, "shrunken", "P(H1)", "adjusted", "family"]
    comparisons: list[Block] = [
        "Each arm's mean, and its lift over the control. The last three columns are the arm's "
        "chance of beating the control, what choosing it is expected to lose, and its chance of "
        "being the best of all arms. A star marks a comparison with a problem.",
        Table(
            [
                lead,
                *([_name(row, keys) + "*" * bool(row["problems"]), *_lead(row)] for row in rows),
            ]
        ),
    ]
    details: list[Block] = [
        "P(H1) starts from even prior odds. The adjusted probability and the shrunken difference "
        "learn from the whole batch how common and how large effects are.",
        Table([header, *([_name(row, keys), *_cells(row)] for row in rows)]),
    ]
    if count > _MOST_ROWS:
        comparisons.append(f"These are the first {_MOST_ROWS:,} of {count:,} comparisons.")
    sections: dict[str, list[Block]] = {
        "Comparisons": comparisons,
        "Differences": details,
        "Estimates": _forests(rows, keys[1:], hdi),
        "Methods": [_methods(frame)],
        "To repeat it": [methods.to_repeat(frame.attrs.get("seed"))],
    }
    return Page("Batch of comparisons", conclusion, problems, sections, notes)


def _remarks(frame: pd.DataFrame, keys: list[str], column: str) -> list[str]:
    rows = frame[frame[column].fillna("") != ""] if column in frame else frame.head(0)
    shown = rows.head(_MOST_PROBLEMS).to_dict("records")
    remarks = [f"{_name(row, keys)}: {row[column]}" for row in shown]
    if len(rows) > _MOST_PROBLEMS:
        remarks.append(f"{len(rows) - _MOST_PROBLEMS:,} more comparisons have {column}.")
    return remarks


def _name(row: Any, keys: list[str]) -> str:
    return ", ".join([*(str(row[key]) for key in keys), f"{row['arm']} − {row['control']}"])


def _lead(row: Any) -> list[str]:
    if math.isnan(row["estimate"]):
        return [*"––––––––"]
    precision = (row["hdi_high"] - row["hdi_low"]) * 2
    means = (wording.number(row[name], precision) for name in ("mean_y", "mean_x"))
    lift, low, high = (
        "–" if math.isnan(row[k]) else f"{row[k]:+.1%}" for k in ("lift", "lift_low", "lift_high")
    )
    factor = "–" if math.isnan(row["log_bf10"]) else format_from_log(row["log_bf10"], 3)
    win, best = (
        "–" if math.isnan(row[k]) else wording.percent(row[k]) for k in ("prob_win", "prob_best")
    )
    loss = wording.number(row["expected_loss"], precision / 10)
    return [*means, lift, f"{low} to {high}", factor, win, loss, best]


def _cells(row: Any) -> list[str]:
    if math.isnan(row["estimate"]):
        return [*"–––––––"]
    estimate, low, high = labels.rounded(row["estimate"], row["hdi_low"], row["hdi_high"])
    shrunken = labels.rounded(row["shrunken_estimate"], row["hdi_low"], row["hdi_high"])[0]
    chances = (wording.number(row[name], 0.1) for name in ("probability", "adjusted_probability"))
    sizes = f"{row['n_x']:,} / {row['n_y']:,}"
    return [sizes, estimate, f"{low} to {high}", shrunken, *chances, row["family"]]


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
    omitted = frame["omitted"].max() if "omitted" in frame else 0
    omissions = ""
    if pd.notna(omitted) and omitted:
        omissions = f" A comparison left out up to {omitted:,} rows that had a missing value."
    return (
        f"We made {len(frame):,} Bayesian comparisons of an arm with the control (likelihood "
        f"families: {families}), using {methods.software()}.{omissions} To allow for their number, "
        f"the prior probability of an effect was learnt from the whole batch{learnt}, as "
        "in adaptive shrinkage (Stephens 2017, False discovery rates: a new deal). "
        "Estimates are posterior means with credible intervals."
    )
