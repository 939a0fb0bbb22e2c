"""The tree of a Stan program, which `parser` builds."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

COMMENT = r"//[^\n]*|/\*.*?\*/"
_STRING_OR_COMMENT = re.compile(rf'("[^"\n]*")|{COMMENT}', re.DOTALL)


class Span(NamedTuple):
    start: int
    end: int


class Expression(NamedTuple):
    """`form` is number, string, name, apply, index, range or blank. Operators are applied too."""

    form: str
    name: str
    operands: tuple[Expression, ...]
    span: Span

    def walk(self) -> Iterator[Expression]:
        pending = [self]
        while pending:
            yield (expression := pending.pop())
            pending += expression.operands


class Declaration(NamedTuple):
    """`sizes` holds the array's sizes and then the type's own. `limits` is its `<...>`, or gap."""

    name: str
    type: str
    sizes: tuple[Expression, ...]
    array_rank: int
    bounds: dict[str, Expression]
    value: Expression | None
    limits: Span
    type_span: Span

    @property
    def kind(self) -> str:
        """Its type without constraints."""
        if self.type in ("int", "real", "row_vector", "tuple") or "complex" in self.type:
            return self.type
        return "matrix" if re.search("matrix|cholesky", self.type) else "vector"

    @property
    def dimensions(self) -> tuple[Expression, ...]:
        """Its sizes, with both of a square matrix's."""
        is_square = self.kind == "matrix" and len(self.sizes) == self.array_rank + 1
        return (*self.sizes, self.sizes[-1]) if is_square else self.sizes


class Statement(NamedTuple):
    """`name` is an assignment's operator, a loop's variable, or the distribution after `~`.

    The expressions of a `~` are its variate, its arguments as a call, and any two ends of `T[ , ]`.
    """

    kind: str
    span: Span
    name: str = ""
    expressions: tuple[Expression, ...] = ()
    body: tuple[Statement, ...] = ()
    declarations: tuple[Declaration, ...] = ()

    def walk(self) -> Iterator[Statement]:
        yield self
        for inner in self.body:
            yield from inner.walk()

    def own_expressions(self) -> Iterator[Expression]:
        """Those of this statement, and not of its body."""
        yield from self.expressions
        yield from (declared.value for declared in self.declarations if declared.value)

    def mentions(self, form: str) -> set[str]:
        """The variables ("name") or functions ("apply") anywhere in it."""
        expressions = (each for inner in self.walk() for each in inner.own_expressions())
        return {part.name for each in expressions for part in each.walk() if part.form == form}

    def assigned(self) -> set[str]:
        """The variables that this statement itself sets."""
        if self.kind != "assign":
            return {declared.name for declared in self.declarations}
        return _roots(self.expressions[0])


def _roots(place: Expression) -> set[str]:
    if place.form == "name":
        return {place.name}
    parts = place.operands if place.name == "()" else place.operands[:1]
    return {name for part in parts for name in _roots(part)}


class Argument(NamedTuple):
    name: str
    kind: str
    array_rank: int


class Function(NamedTuple):
    name: str
    returns: Argument
    arguments: tuple[Argument, ...]
    body: Statement


Edit = tuple[Span, str]


@dataclass(frozen=True)
class Source:
    """A program's text, with each block as one statement whose span is its inside."""

    text: str
    blocks: dict[str, Statement]
    functions: dict[str, list[Function]]

    def __getitem__(self, span: Span) -> str:
        """The code in a span, on one line and without comments."""
        code = self.text[span.start : span.end]
        return " ".join(_STRING_OR_COMMENT.sub(lambda found: found[1] or " ", code).split())

    def statements(self, block: str) -> tuple[Statement, ...]:
        return self.blocks[block].body if block in self.blocks else ()

    def declarations(self, block: str) -> list[Declaration]:
        return [declared for each in self.statements(block) for declared in each.declarations]

    def declared(self, declaration: Declaration) -> str:
        """One variable's declaration, as if it stood alone."""
        return f"{self[declaration.type_span]} {declaration.name};"

    def edited(self, edits: Iterable[Edit]) -> str:
        """The text with these spans replaced. They must not overlap."""
        pieces, position = [], 0
        for span, replacement in sorted(edits, key=lambda edit: edit[0]):
            pieces += [self.text[position : span.start], replacement]
            position = span.end
        return "".join([*pieces, self.text[position:]])

    def only(self, *blocks: str) -> str:
        """A program of these blocks alone."""
        spans = {name: block.span for name, block in self.blocks.items() if name in blocks}
        return "".join(f"{name} {{{self.text[a:b]}}}\n" for name, (a, b) in spans.items())
