"""What a page is made of. A plain string is a paragraph."""

from collections.abc import Sequence
from typing import NamedTuple


class Table(NamedTuple):
    """The first row is the header. The first `words` columns hold words, and the rest numbers."""

    rows: Sequence[Sequence[str]]
    words: int = 1


class Facts(NamedTuple):
    by_name: dict[str, str]


class Picture(NamedTuple):
    svg: str
    caption: str


Block = str | Table | Facts | Picture


class Page(NamedTuple):
    title: str
    conclusion: str
    problems: Sequence[str]
    sections: dict[str, list[Block]]
    notes: Sequence[str] = ()
