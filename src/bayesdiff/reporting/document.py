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


class Bar(NamedTuple):
    """Places from 0 to 100, with no change at 50. Any other is off the scale, as NaN is."""

    low: float
    centre: float
    high: float
    margin: float


class Line(NamedTuple):
    name: str
    verdict: str
    bar: Bar | None
    cells: Sequence[str]


class Metric(NamedTuple):
    """One metric's comparisons. `header` names their cells."""

    name: str
    about: str
    header: Sequence[str]
    lines: Sequence[Line]


class Finding(NamedTuple):
    """The comparisons that have one verdict, each with its change; and the number not named."""

    verdict: str
    named: Sequence[tuple[str, str]]
    more: int


Block = str | Table | Facts | Picture | Metric


class Page(NamedTuple):
    title: str
    conclusion: str
    problems: Sequence[str]
    sections: dict[str, list[Block]]
    notes: Sequence[str] = ()
    findings: Sequence[Finding] = ()
