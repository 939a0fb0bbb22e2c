"""The densities that a program adds to its target, and the constants that `~` drops from them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bayesdiff.stan_text.syntax import Source, Span

_DISCRETE = re.compile(
    r"(bernoulli|beta_binomial|beta_neg_binomial|binomial|categorical|dirichlet_multinomial"
    r"|discrete_range|hypergeometric|multinomial|neg_binomial|ordered_logistic|ordered_probit"
    r"|poisson|yule_simon)(_2)?(_log|_logit)?(_glm)?"
)
_DENSITY_CALL = re.compile(r"(\w+)_lu?p([dm])f")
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

    def call(self, source: Source, *, constants: bool) -> str:
        given = f" | {', '.join(self.arguments)}" if self.arguments else ""
        suffix = self.suffix if constants else self.suffix.replace("lp", "lup")
        return f"{self.distribution}_{suffix}({source[self.variate]}{given})"


def uses(source: Source, *blocks: str) -> Iterator[Use]:
    own_functions = {call.name for call in source.calls(source.blocks.get("functions", Span(0, 0)))}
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
    edits = []
    for use in uses(source, *TARGET_BLOCKS):
        if use.is_tilde:
            full = f"target += {use.call(source, constants=True)};"
            if use.truncation:  # only `~` knows the truncated mass, so keep it for that
                dropped = use.call(source, constants=False)
                full = f"{{ {source[use.statement]}; target += -{dropped}; {full} }}"
            edits.append((Span(use.statement.start, use.statement.end + 1), full))
    return source.edited(edits)
