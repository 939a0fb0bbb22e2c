"""Reading Stan's tokens and expressions."""

import re
from collections.abc import Callable

from bayesdiff.core.errors import InputError
from bayesdiff.programs.syntax import COMMENT, Expression, Span

_TOKEN = re.compile(
    rf'{COMMENT}|("[^"\n]*"|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][+-]?\d+)?i?|\w+'
    r"|%/%|\.[*/]=?|\.\^|[-+*/<>=!]=|&&|\|\||\S)",
    re.DOTALL,
)
_LEVELS = ("||", "&&", "== !=", "< <= > >=", "+ -", "* / % .* ./", "\\ %/%", "", "^ .^")
_BINDING = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_PREFIX_BINDING = _LEVELS.index("") + 1
SUMS = _BINDING["+"]
_BRACKETS = {"(": ")", "[": "]", "{": "}"}


class Tokens:
    """A cursor in a program that Stan's compiler has accepted."""

    def __init__(self, text: str) -> None:
        found = [match for match in _TOKEN.finditer(text) if match[1]]
        self.words = [match[0] for match in found]
        self.spans = [Span(*match.span()) for match in found] + [Span(len(text), len(text))]
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        position = self.position + ahead
        return self.words[position] if position < len(self.words) else ""

    def take(self, expected: str | None = None) -> str:
        word = self.peek()
        if not word or expected not in (None, word):
            near = " ".join(self.words[max(self.position - 6, 0) : self.position + 4])
            raise InputError(
                f"bayesdiff cannot read the program near `{near}`; write it more simply."
            )
        self.position += 1
        return word

    def skip(self, word: str) -> bool:
        found = self.peek() == word
        self.position += found
        return found

    @property
    def here(self) -> int:
        return self.spans[self.position].start

    def since(self, start: int) -> Span:
        return Span(start, self.spans[self.position - 1].end)

    def after_brackets(self) -> int:
        """How far ahead the token is that follows the bracket opening here."""
        ahead, depth = 1, 1
        while depth and (word := self.peek(ahead)):
            depth += (word in _BRACKETS) - (word in _BRACKETS.values())
            ahead += 1
        return ahead

    def listed[Item](self, opening: str, item: Callable[[], Item]) -> tuple[Item, ...]:
        """The items in brackets, between commas or a density's bar."""
        self.take(opening)
        items = []
        while not self.skip(_BRACKETS[opening]):
            items.append(item())
            if self.peek() in (",", "|"):
                self.take()
        return tuple(items)

    def expression(self, least: int = 0) -> Expression:
        """The longest one whose operators bind at least this tightly."""
        start = self.here
        if self.peek() in ("-", "+", "!"):
            sign, operand = self.take(), self.expression(_PREFIX_BINDING)
            left = operand if sign == "+" else self._applied(sign, (operand,), start)
        else:
            left = self._with_suffixes(self._atom(), start)
        while (binding := _BINDING.get(self.peek(), -1)) >= least:
            sign = self.take()
            right = self.expression(binding if "^" in sign else binding + 1)
            left = self._applied(sign, (left, right), start)
        if least == 0 and self.skip("?"):
            first = self.expression()
            self.take(":")
            return self._applied("?:", (left, first, self.expression()), start)
        return left

    def indices(self) -> tuple[Expression, ...]:
        """What stands in square brackets, where any place may be empty."""
        self.take("[")
        found = [self._index()]
        while self.skip(","):
            found.append(self._index())
        self.take("]")
        return tuple(found)

    def _index(self) -> Expression:
        start, first = self.here, self._or_blank()
        if not self.skip(":"):
            return first
        return Expression("range", "", (first, self._or_blank()), self.since(start))

    def _or_blank(self) -> Expression:
        if self.peek() in (",", "]", ":"):
            return Expression("blank", "", (), Span(self.here, self.here))
        return self.expression()

    def _applied(self, name: str, operands: tuple[Expression, ...], start: int) -> Expression:
        return Expression("apply", name, operands, self.since(start))

    def _atom(self) -> Expression:
        start, word = self.here, self.peek()
        if word in _BRACKETS:
            items = self.listed(word, self.expression)
            if word == "(" and len(items) == 1:
                return items[0]._replace(span=self.since(start))
            return self._applied(word + _BRACKETS[word], items, start)
        self.take()
        if not word[0].isalpha():
            return Expression("string" if word[0] == '"' else "number", word, (), self.since(start))
        if self.peek() == "(":
            return self._applied(word, self.listed("(", self.expression), start)
        return Expression("name", word, (), self.since(start))

    def _with_suffixes(self, value: Expression, start: int) -> Expression:
        while True:
            if self.peek() == "[":
                value = Expression("index", "", (value, *self.indices()), self.since(start))
            elif re.fullmatch(r"'|\.\d+", self.peek()):  # a transpose, or a tuple's member
                value = self._applied(self.take(), (value,), start)
            else:
                return value
