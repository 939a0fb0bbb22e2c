"""Reading Stan's blocks, declarations and statements."""

import re

from bayesdiff.programs.syntax import (
    Argument,
    Declaration,
    Expression,
    Function,
    Source,
    Span,
    Statement,
)
from bayesdiff.programs.tokens import SUMS, Tokens

_TYPE = re.compile(
    r"array|int|real|complex|tuple|simplex|(positive_)?ordered|cholesky_factor_(corr|cov)"
    r"|((complex_)?(row_)?|unit_|sum_to_zero_)vector"
    r"|(complex_|corr_|cov_|sum_to_zero_|(row|column)_stochastic_)?matrix"
)
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", ".*=", "./=")
_CALLS = {"print": "print", "reject": "reject", "fatal_error": "reject"}


def parse(text: str) -> Source:
    return _Parser(text).program(text)


class _Parser(Tokens):
    def program(self, text: str) -> Source:
        source = Source(text, {}, {})
        while self.peek():
            name = self.take()
            if self.peek() != "{":
                name += f" {self.take()}"
            start, body = self.here + 1, []
            self.take("{")
            while not self.skip("}"):
                if name != "functions":
                    body.append(self._statement())
                elif (function := self._function()).body.kind == "block":
                    source.functions.setdefault(function.name, []).append(function)
                    body.append(function.body)
            inside = Span(start, self.since(start).end - 1)
            source.blocks[name] = Statement("block", inside, body=tuple(body))
        return source

    def _function(self) -> Function:
        head = self._argument()
        return Function(head.name, head, self.listed("(", self._argument), self._statement())

    def _argument(self) -> Argument:
        self.skip("data")
        rank = len(self.indices()) if self.skip("array") else 0
        if (kind := self.take()) == "tuple":
            self.position += self.after_brackets()
        return Argument(self.take(), kind, rank)

    def _statement(self) -> Statement:
        start = self.here
        return self._unplaced()._replace(span=self.since(start))

    def _unplaced(self) -> Statement:
        word, nowhere = self.peek(), Span(0, 0)
        if word == "profile" and self.peek(1) == "(":
            self.expression()
            return self._unplaced()
        if word == "{" and self.peek(self.after_brackets()) != "~":
            return Statement("block", nowhere, body=self.listed("{", self._statement))
        if word in ("if", "while"):
            self.take()
            condition, body = self.listed("(", self.expression), [self._statement()]
            if word == "if" and self.skip("else"):
                body.append(self._statement())
            return Statement(word, nowhere, "", condition, tuple(body))
        if self.skip("for"):
            _, variable, _ = self.take("("), self.take(), self.take("in")
            ends = [self.expression()]
            if self.skip(":"):
                ends.append(self.expression())
            self.take(")")
            return Statement("for", nowhere, variable, tuple(ends), (self._statement(),))
        simple = self._simple(Statement("print", nowhere))
        self.take(";")
        return simple

    def _simple(self, empty: Statement) -> Statement:
        word = self.peek()
        if word == ";":
            return empty
        if _TYPE.fullmatch(word):
            return empty._replace(kind="declare", declarations=self._declarations())
        if word in ("break", "continue", "return"):
            self.take()
            values = () if self.peek() == ";" else (self.expression(),)
            return empty._replace(kind=word, expressions=values)
        first = self.expression()
        if self.peek() in _ASSIGNMENTS:
            return Statement("assign", empty.span, self.take(), (first, self.expression()))
        if not self.skip("~"):
            return empty._replace(kind=_CALLS.get(word, "call"), expressions=(first,))
        call = self.expression()
        ends = self.indices() if self.skip("T") else ()
        return Statement("~", empty.span, call.name, (first, call, *ends))

    def _declarations(self) -> tuple[Declaration, ...]:
        start = self.here
        sizes = self.indices() if self.skip("array") else ()
        rank, bounds = len(sizes), {}
        if (kind := self.take()) == "tuple":
            self.position += self.after_brackets()
        limits = Span(self.here, self.here)
        if self.skip("<"):
            while not self.skip(">"):
                side, _ = self.take(), self.take("=")
                bounds[side] = self.expression(SUMS)
                self.skip(",")
            limits = self.since(limits.start)
        if self.peek() == "[":
            sizes += self.indices()
        type_span, found = self.since(start), list[Declaration]()
        while not found or self.skip(","):
            name = self.take()
            value: Expression | None = self.expression() if self.skip("=") else None
            found.append(Declaration(name, kind, sizes, rank, bounds, value, limits, type_span))
        return tuple(found)
