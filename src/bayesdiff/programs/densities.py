"""Restoring the constants that `~` and `_lupdf` drop from a program's densities."""

import re

from bayesdiff.programs.parser import parse
from bayesdiff.programs.syntax import Source, Span, Statement
from bayesdiff.programs.tokens import Tokens

_DISCRETE = re.compile(
    r"(bernoulli|beta_binomial|beta_neg_binomial|binomial|categorical|dirichlet_multinomial"
    r"|discrete_range|hypergeometric|multinomial|neg_binomial|ordered_logistic|ordered_probit"
    r"|poisson|yule_simon)(_2)?(_log|_logit)?(_glm)?"
)
SPREAD = """
vector bayesdiff_spread(real v, int n) { return rep_vector(v, n); }
vector bayesdiff_spread(vector v, int n) { return v; }
vector bayesdiff_spread(row_vector v, int n) { return v'; }
vector bayesdiff_spread(array[] real v, int n) { return to_vector(v); }
"""


def density_function(source: Source, distribution: str) -> str:
    """The function that `~` calls for this distribution."""
    mass, density = f"{distribution}_lpmf", f"{distribution}_lpdf"
    is_discrete = _DISCRETE.fullmatch(distribution) and density not in source.functions
    return mass if is_discrete or mass in source.functions else density


def normalised_name(function: str) -> str:
    return re.sub(r"_lu(p[dm]f)$", r"_l\1", function)


def call_text(function: str, operands: list[str]) -> str:
    if len(operands) > 1 and re.search(r"_(lu?p[dm]f|l?cdf|lccdf)$", function):
        return f"{function}({operands[0]} | {', '.join(operands[1:])})"
    return f"{function}({', '.join(operands)})"


def with_constants(text: str) -> str:
    """The same program, with every density normalised."""
    tokens = Tokens(text)
    words = zip(tokens.spans, tokens.words, tokens.words[1:], strict=False)
    renamed = [(span, normalised_name(word)) for span, word, after in words if after == "("]
    source = parse(parse(text).edited(renamed))
    tildes = [each for block in source.blocks.values() for each in block.walk() if each.kind == "~"]
    edits = [(tilde.span, _normalised(source, tilde)) for tilde in tildes]
    if not any(tilde.expressions[2:] for tilde in tildes):
        return source.edited(edits)
    if functions := source.blocks.get("functions"):
        return source.edited([*edits, (Span(functions.span.start, functions.span.start), SPREAD)])
    return f"functions {{{SPREAD}}}\n{source.edited(edits)}"


def _normalised(source: Source, tilde: Statement) -> str:
    variate, call, *ends = tilde.expressions
    operands = [source[operand.span] for operand in (variate, *call.operands)]
    distribution = tilde.name
    if not ends:
        return f"target += {call_text(density_function(source, distribution), operands)};"
    # stanli drops the truncated mass from a vector's statement if every argument is a scalar.
    # So the last argument is made a vector.
    if distribution == "std_normal":
        distribution, operands = "normal", [operands[0], "0", "1"]
    function, spread = density_function(source, distribution), ""
    if function not in source.functions:
        size = f"size({operands[0]})"
        spread = f"vector[{size}] bayesdiff_last = bayesdiff_spread({operands[-1]}, {size});"
        operands[-1] = "bayesdiff_last"
    # Only `~` knows that mass, so it stays, and the rest of what it adds is replaced.
    limits = ", ".join(source[end.span] for end in ends)
    truncated = f"{operands[0]} ~ {distribution}({', '.join(operands[1:])}) T[{limits}];"
    dropping = f"{function[:-4]}lu{function[-3:]}"
    restored = f"{call_text(function, operands)} - {call_text(dropping, operands)}"
    return f"{{ {spread} {truncated} target += {restored}; }}"
