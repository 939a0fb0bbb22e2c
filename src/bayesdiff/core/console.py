"""Symbols in plain letters, for streams that lack them: on Windows, any that is redirected."""

import codecs
import io
import locale
import sys
from typing import Any

_SPELLED = {"−": "-", "≠": "!=", "≤": "<=", "≥": ">=", "→": "->", "±": "+/-", "×": "x", "–": "-"}


def _spell_out(error: Any) -> tuple[str, int]:
    lacking = error.object[error.start : error.end].translate(str.maketrans(_SPELLED))
    return lacking.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error("bayesdiff", _spell_out)


def _has_symbols(encoding: str | None) -> bool:
    return (encoding or "utf").lower().startswith("utf")


def spare_the_console() -> None:
    """Where printing a symbol or a label would raise an error, have it spelled out instead."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not _has_symbols(stream.encoding):
            stream.reconfigure(errors="bayesdiff")


def legible(text: str) -> str:
    """The text as it can be printed, or written to a file that has the system's encoding."""
    encodings = getattr(sys.stdout, "encoding", None), locale.getpreferredencoding(False)
    return text if all(map(_has_symbols, encodings)) else text.translate(str.maketrans(_SPELLED))
