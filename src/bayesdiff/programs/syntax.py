"""Just enough of Stan's grammar to find declarations, statements and calls in a valid program.

Everything works on a copy of the source whose comments and strings are blanked, so that positions
in it are positions in the source.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"[^"\n]*"', re.DOTALL)
_BLOCK = re.compile(r"\s*([a-z][a-z\s]*?)\s*\{")
_CONTROL = re.compile(r"(?:for|if|while|profile)\s*\(|else\b")
_FUNCTION_HEADER = re.compile(r"\w[^;{}=~]*\)\s*\{")
_TYPE = re.compile(
    r"\s*(int|real|complex|tuple|simplex|(?:positive_)?ordered|cholesky_factor_(?:corr|cov)"
    r"|(?:(?:complex_)?(?:row_)?|unit_|sum_to_zero_)vector"
    r"|(?:complex_|corr_|cov_|sum_to_zero_|(?:row|column)_stochastic_)?matrix)\b\s*"
)
NAME = re.compile(r"(?<![\w.])[A-Za-z]\w*")
_TILDE = re.compile(r"\s*~")
_CALL = re.compile(r"\b([A-Za-z]\w*)\s*\(")


class Span(NamedTuple):
    start: int
    end: int


class Declaration(NamedTuple):
    """`sizes` holds the array's size expressions and then the type's own, as written."""

    name: str
    type: str
    sizes: list[str]
    array_rank: int
    lower: str | None
    upper: str | None


class Call(NamedTuple):
    name: str
    span: Span
    arguments: list[Span]


Edit = tuple[Span, str]


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self.code = _COMMENT_OR_STRING.sub(lambda match: " " * len(match[0]), text)
        self.closing: dict[int, int] = {}
        opened = []
        for bracket in re.finditer(r"[][(){}]", self.code):
            if bracket[0] in "([{":
                opened.append(bracket.start())
            else:
                self.closing[opened.pop()] = bracket.start()

    def __getitem__(self, span: Span) -> str:
        """The code in a span, on one line."""
        return " ".join(self.code[span.start : span.end].split())

    @cached_property
    def blocks(self) -> dict[str, Span]:
        """The inside of each block, by name."""
        blocks, position = {}, 0
        while match := _BLOCK.match(self.code, position):
            position = self.closing[match.end() - 1] + 1
            blocks[" ".join(match[1].split())] = Span(match.end(), position - 1)
        return blocks

    def top_level(self, span: Span, characters: str) -> Iterator[int]:
        """Where these characters stand in a span, outside all brackets."""
        position = span.start
        while position < span.end:
            if self.code[position] in characters:
                yield position
            position = self.closing.get(position, position) + 1

    def split(self, span: Span, separators: str) -> list[Span]:
        cuts = [span.start - 1, *self.top_level(span, separators), span.end]
        pieces = (Span(before + 1, after) for before, after in pairwise(cuts))
        return [piece for piece in pieces if self[piece]]

    def inside(self, opening: int) -> Span:
        return Span(opening + 1, self.closing[opening])

    def statements(self, *blocks: str) -> Iterator[Span]:
        """Every simple statement at any depth, without its semicolon."""
        for block in filter(self.blocks.__contains__, blocks):
            position, end = self.blocks[block]
            while position < end:
                character = self.code[position]
                if character in "};" or character.isspace() or self._opens_scope(position):
                    position += 1
                elif control := _CONTROL.match(self.code, position):
                    position = self.closing.get(control.end() - 1, control.end() - 1) + 1
                elif block == "functions" and (
                    header := _FUNCTION_HEADER.match(self.code, position)
                ):
                    position = header.end()
                else:
                    stop = next(self.top_level(Span(position, end), ";"))
                    yield Span(position, stop)
                    position = stop

    def _opens_scope(self, position: int) -> bool:
        """Whether a brace stands here, other than that of an array before `~`."""
        return self.code[position] == "{" and not _TILDE.match(
            self.code, self.closing[position] + 1
        )

    def calls(self, span: Span) -> Iterator[Call]:
        for match in _CALL.finditer(self.code, *span):
            inside = self.inside(match.end() - 1)
            yield Call(match[1], Span(match.start(), inside.end + 1), self.split(inside, ",|"))

    def names(self, span: Span) -> set[str]:
        """The variables in a span."""
        return set(NAME.findall(_CALL.sub("(", self[span])))

    def terms(self, span: Span) -> list[Span]:
        """The terms of a sum, each with its sign."""
        cuts = [span.start]
        for sign in self.top_level(span, "+-"):
            before = self.code[span.start : sign].rstrip()
            if re.search(r"[\w)\]'.]$", before) and not re.search(r"(?<![\w.])[\d.]+[eE]$", before):
                cuts.append(sign)
        return [Span(*ends) for ends in zip(cuts, [*cuts[1:], span.end], strict=True)]

    def declarations(self, block: str) -> list[Declaration]:
        return [found for span in self.statements(block) for found in self._declared(span)]

    def _declared(self, statement: Span) -> Iterator[Declaration]:
        position, sizes, bounds = statement.start, [], {}
        if array := re.compile(r"array\s*\[").match(self.code, position):
            inside = self.inside(array.end() - 1)
            sizes, position = [self[size] for size in self.split(inside, ",")], inside.end + 1
        rank = len(sizes)
        if not (kind := _TYPE.match(self.code, position)):
            return
        position = kind.end()
        if self.code[position] == "<":
            end = next(self.top_level(Span(position, statement.end), ">"))
            for bound in self.split(Span(position + 1, end), ","):
                side, _, value = self[bound].partition("=")
                bounds[side.strip()] = value.strip()
            position = statement.end - len(self.code[end + 1 : statement.end].lstrip())
        if self.code[position] in "[(":
            if self.code[position] == "[":
                sizes += [self[size] for size in self.split(self.inside(position), ",")]
            position = self.closing[position] + 1
        for variable in self.split(Span(position, statement.end), ","):
            if name := NAME.match(self[variable]):
                limits = bounds.get("lower"), bounds.get("upper")
                yield Declaration(name[0], kind[1], sizes, rank, *limits)

    def edited(self, edits: Iterable[Edit]) -> str:
        """The text with these spans replaced. They must not overlap."""
        pieces, position = [], 0
        for span, replacement in sorted(edits, key=lambda edit: edit[0]):
            pieces += [self.text[position : span.start], replacement]
            position = span.end
        return "".join([*pieces, self.text[position:]])

    def only(self, *blocks: str) -> str:
        """A program of these blocks alone."""
        spans = {name: span for name, span in self.blocks.items() if name in blocks}
        return "".join(f"{name} {{{self.text[a:b]}}}\n" for name, (a, b) in spans.items())
