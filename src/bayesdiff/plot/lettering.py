"""Text that shows as it was typed: never as TeX, in a font that has its glyphs, wrapped to fit."""

import textwrap
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

# Chinese fonts have most Japanese characters too, but in other shapes.
_PREFERRED = ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Meiryo", "DejaVu Sans")


def as_typed(text: Text) -> None:
    """Set on the text itself, so that it still holds when the figure is drawn later."""
    content = text.get_text()
    text.set_parse_math(False)
    text.set_usetex(False)
    if content.isascii():
        return
    own = _characters(font_manager.findfont(text.get_fontproperties()))
    missing = {ord(character) for character in content if character.isprintable()} - own
    if missing:
        fallbacks = dict.fromkeys(filter(None, map(_family_with, sorted(missing))))
        text.set_fontfamily([*text.get_fontfamily(), *fallbacks])


@cache
def _characters(font_file: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(font_file).get_charmap())
    except OSError, RuntimeError:  # removed since it was listed, or unreadable
        return frozenset()


@cache
def _family_with(code: int) -> str | None:
    return next((f.name for f in _installed() if code in _characters(f.fname)), None)


def _installed() -> Iterator[font_manager.FontEntry]:
    """The likeliest first. Matplotlib's list is a cache, which lacks fonts installed since."""

    def rank(font: font_manager.FontEntry) -> tuple[bool, ...]:
        return font.name not in _PREFERRED, font.weight != 400, "Sans" not in font.name

    manager = font_manager.fontManager
    listed = list(manager.ttflist)
    # Last Resort has every character, as an empty box.
    yield from sorted((f for f in listed if not f.name.startswith("Last")), key=rank)
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in listed}):
        with suppress(OSError, RuntimeError):
            manager.addfont(path)
    yield from sorted(manager.ttflist[len(listed) :], key=rank)


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%<>=+−≥":
        return 1.0
    return 0.38 if character in "fijlrt .,:;()" else 0.74 if character.isupper() else 0.64


def inches(text: str, size: float) -> float:
    """The longest line's width, erring wide. Measuring it would need a renderer."""
    return max(sum(map(_ems, line)) for line in text.split("\n")) * size / 72


def wrapped(text: str, room: float, size: float) -> str:
    """The text broken into lines of at most `room` inches."""
    lines = []
    for line in text.split("\n"):
        fitted, columns = line, min(len(line), int(room * 72 / size / 0.45))
        while inches(fitted, size) > room and columns > 1:
            fitted = textwrap.fill(line, columns, break_on_hyphens=False)
            columns -= 1
        lines.append(fitted)
    return "\n".join(lines)
