"""How a spreadsheet shows a batch's numbers. Its cells keep every digit."""

import math
from typing import Any

_AMOUNTS = ("mean_x", "mean_y", "estimate", "sd", "shrunken_estimate", "expected_loss", "at_least")
_FIXED = {
    **dict.fromkeys(("n_x", "n_y", "omitted"), "#,##0"),
    **dict.fromkeys(("lift", "lift_low", "lift_high"), "+0.00%;-0.00%;0.00%"),
    "bf10": "[>=10000]0.0E+00;[<0.01]0.0E+00;0.00",
    "log_bf10": "0.00",
    "error": "0E+00",
}
_MOST_DECIMALS = 9


def number_formats(table: Any) -> dict[str, list[str]]:
    names = list(table.columns[table.columns.get_loc("verdict") :])
    ends = [name for name in names if name.endswith(("_low", "_high")) and name not in _FIXED]
    fixed = _FIXED | {name: "0.0%" for name in names if "prob" in name and name != "problems"}
    amounts = list(map(_of_amount, table[ends[1]] - table[ends[0]], table["is_rate"], strict=True))
    formats = {name: [text] * len(table) for name, text in fixed.items()}
    return formats | dict.fromkeys([*_AMOUNTS, *ends], amounts)


def _of_amount(width: float, is_rate: bool) -> str:
    """Down to the third digit of the interval's width. A rate is a percentage."""
    if not 0 < width < math.inf:
        return "General"
    if (decimals := 2 - math.floor(math.log10(width)) - 2 * is_rate) > _MOST_DECIMALS:
        return "0.000E+00"
    return f"#,##0.{'0' * decimals}".rstrip(".") + "%" * is_rate
