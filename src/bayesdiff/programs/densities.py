"""The densities that a program adds to its target, and the constants that `~` drops from them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bayesdiff.programs.syntax import Source, Span

_DISCRETE = re.compile(
    r"(bernoulli|beta_binomial|beta_neg_binomial|binomial|categorical|dirichlet_multinomial"
    r"|discrete_range|hypergeometric|multinomial|neg_binomial|ordered_logistic|ordered_probit"
    r"|poisson|yule_simon)(_2)?(_log|_logit)?(_glm)?"
)
_DENSITY_CALL = re.compile(r"(\w+)_lu?p([dm])f")
_SPREAD = """
vector bayesdiff_spread(real v, int n) { return rep_vector(v, n); }
vector bayesdiff_spread(vector v, int n) { return v; }
vector bayesdiff_spread(row_vector v, int n) { return v'; }
vector bayesdiff_spread(array[] real v, int n) { return to_vector(v); }
"""
TARGET_BLOCKS = ("functions", "transformed parameters", "model")


class Use(NamedTuple):
    """One `~` statement or `_lpdf` call. `truncation` is the (lower, upper) of a `T[ , ]`."""

    distribution: str
    suffix: str
    variate: Span
    arguments: tuple[str, ...]
    span: Span
    statement: Span
    truncation: tuple[str, str] | None = None

    @property
    def is_tilde(self) -> bool:
        return self.span == self.statement

    def call(self, operands: Sequence[str], *, constants: bool = True) -> str:
        """This distribution's log density; `operands` are the variate and then the arguments."""
        given = f" | {', '.join(operands[1:])}" if operands[1:] else ""
        suffix = self.suffix if constants else self.suffix.replace("lp", "lup")
        return f"{self.distribution}_{suffix}({operands[0]}{given})"

    def truncated(self, operands: Sequence[str], lower: str, upper: str) -> str:
        arguments = ", ".join(operands[1:])
        return f"{operands[0]} ~ {self.distribution}({arguments}) T[{lower}, {upper}];"


def _own_functions(source: Source) -> set[str]:
    block = source.blocks.get("functions", Span(0, 0))
    return {
        call.name
        for call in source.calls(block)
        if source.code[call.span.end :].lstrip().startswith("{")
    }


def uses(source: Source, *blocks: str) -> Iterator[Use]:
    own_functions = _own_functions(source)
    for statement in source.statements(*blocks):
        if (tilde := next(source.top_level(statement, "~"), None)) is not None:
            yield _tilde_use(source, statement, tilde, own_functions)
        for call in source.calls(statement):
            if match := _DENSITY_CALL.fullmatch(call.name):
                variate, *rest = call.arguments
                arguments = tuple(source[argument] for argument in rest)
                yield Use(match[1], f"lp{match[2]}f", variate, arguments, call.span, statement)


def _tilde_use(source: Source, statement: Span, tilde: int, own_functions: set[str]) -> Use:
    call = next(source.calls(Span(tilde, statement.end)))
    discrete = f"{call.name}_lpmf" in own_functions or (
        _DISCRETE.fullmatch(call.name) and f"{call.name}_lpdf" not in own_functions
    )
    truncation = None
    if (bracket := source.code.find("[", call.span.end, statement.end)) >= 0:
        inside = source.inside(bracket)
        comma = next(source.top_level(inside, ","))
        truncation = source[Span(inside.start, comma)], source[Span(comma + 1, inside.end)]
    arguments = tuple(source[argument] for argument in call.arguments)
    suffix, variate = "lpmf" if discrete else "lpdf", Span(statement.start, tilde)
    return Use(call.name, suffix, variate, arguments, statement, statement, truncation)


def with_constants(text: str) -> str:
    """The same program, with every density normalised."""
    source = Source(text)
    unnormalised = re.finditer(r"(?<=\w_l)u(?=p[dm]f\s*\()", source.code)
    source = Source(source.edited((Span(*match.span()), "") for match in unnormalised))
    tildes = [use for use in uses(source, *TARGET_BLOCKS) if use.is_tilde]
    edits = [
        (Span(use.statement.start, use.statement.end + 1), _normalised(source, use))
        for use in tildes
    ]
    if not any(use.truncation for use in tildes):
        return source.edited(edits)
    if functions := source.blocks.get("functions"):
        return source.edited([*edits, (Span(functions.start, functions.start), _SPREAD)])
    return f"functions {{{_SPREAD}}}\n{source.edited(edits)}"


def _normalised(source: Source, use: Use) -> str:
    operands = [source[use.variate], *use.arguments]
    if not (bounds := use.truncation):
        return f"target += {use.call(operands)};"
    # stanli drops the truncated mass from a vector's statement if every argument is a scalar.
    # So the last argument is made a vector.
    if use.distribution == "std_normal":
        use, operands = use._replace(distribution="normal"), [operands[0], "0", "1"]
    spread = ""
    if f"{use.distribution}_{use.suffix}" not in _own_functions(source):
        size = f"size({operands[0]})"
        spread = f"vector[{size}] bayesdiff_last = bayesdiff_spread({operands[-1]}, {size});"
        operands[-1] = "bayesdiff_last"
    # Only `~` knows that mass, so it stays, and the rest of what it adds is replaced.
    restored = f"{use.call(operands)} - {use.call(operands, constants=False)}"
    return f"{{ {spread} {use.truncated(operands, *bounds)} target += {restored}; }}"
