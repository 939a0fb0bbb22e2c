"""Names and labels: how they are shown, compared and listed."""

import re
import unicodedata
from collections.abc import Iterable

_INVISIBLE = re.compile("[\x00\u200b\u2060\ufeff]")
_MOST_LISTED = 40
_LONGEST_QUOTED = 80


def as_text(cell: object) -> str:
    """The cell as a person would type it: 1.0 is "1", and stray spaces are gone."""
    text = " ".join(_INVISIBLE.sub("", str(cell)).split())
    if text.endswith(".0") and text[:-2].removeprefix("-").isdigit():
        return text[:-2]
    return unicodedata.normalize("NFC", text)


def spelling_key(cell: object) -> str:
    """Equal for spellings that differ only in case, spacing or character width."""
    return unicodedata.normalize("NFKC", as_text(cell)).casefold()


def quoted(cell: object) -> str:
    text = str(cell)
    return repr(text if len(text) <= _LONGEST_QUOTED else text[:_LONGEST_QUOTED] + "...")


def listed(names: Iterable[object]) -> str:
    names = list(names)
    shown = ", ".join(map(quoted, names[:_MOST_LISTED])) or "none"
    hidden = len(names) - _MOST_LISTED
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def has_digit(cell: object) -> bool:
    return re.search(r"\d", str(cell)) is not None
