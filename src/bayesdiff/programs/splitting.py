"""A user's program, rewritten so that its data can cut or fix one element of a parameter."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayesdiff.core.errors import InputError
from bayesdiff.programs.syntax import Declaration, Source
from bayesdiff.programs.tracing.measuring import Listing, packed, type_text
from bayesdiff.programs.user_program import BLOCKS

EFFECT, REST, VALUE = "bayesdiff_effect", "bayesdiff_rest", "bayesdiff_value"
_ALL_BLOCKS = (*BLOCKS, "generated quantities")
_SWITCHES = """
  int bayesdiff_has_effect;
  real bayesdiff_null;
  vector[2] bayesdiff_range;
  real bayesdiff_log_mass;
  vector[3] bayesdiff_prior;  // df, loc and scale; a scale of 0 keeps the program's own prior
"""
_PRIOR = """
  if (!bayesdiff_has_effect || bayesdiff_prior[3] > 0) {{
    {lines}
    target += -({own});
  }}
  if (bayesdiff_has_effect) {{
    target += -bayesdiff_log_mass;
    if (bayesdiff_prior[3] > 0) {{
      if (is_inf(bayesdiff_prior[1])) {{
        target += normal_lpdf(bayesdiff_value | bayesdiff_prior[2], bayesdiff_prior[3]);
      }} else {{
        target += student_t_lpdf(
            bayesdiff_value | bayesdiff_prior[1], bayesdiff_prior[2], bayesdiff_prior[3]);
      }}
    }}
  }}
"""


class Effect(NamedTuple):
    """One element, by its index from 1, of a parameter of this shape."""

    declaration: Declaration
    place: tuple[int, ...]
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return self.declaration.name + (f"[{','.join(map(str, self.place))}]" if self.place else "")

    @property
    def column(self) -> str:
        return ".".join([self.declaration.name, *map(str, self.place)])

    def restored(self, message: str) -> str:
        """A message about the split program, in the names of the one that was written."""
        message = re.sub(rf"array\[1\] (real(<.*?>)? {EFFECT})", r"\1", message)
        message = re.sub(rf"{EFFECT}(\.1|\[1\])?", str(self), message)
        return re.sub(rf"{REST}(\.\d+|\[\d+\])?", self.declaration.name, message)

    def new_columns(self, values: Mapping[str, float]) -> dict[str, float]:
        """Values by the columns of the program as written, under those of the split one."""
        name = self.declaration.name
        own = [".".join([name, *(str(i + 1) for i in index)]) for index in np.ndindex(self.shape)]
        own.remove(self.column)
        new = {column: f"{REST}.{place}" for place, column in enumerate(own, 1)}
        new[self.column] = f"{EFFECT}.1"
        return {new.get(column, column): value for column, value in values.items()}


def effect_named(text: str, source: Source, columns: Sequence[str]) -> Effect:
    """`columns` are the parameters' elements, as Stan names them."""
    found = re.fullmatch(r"(\w+)(?:\[(\d+(?:,\d+)*)\])?", str(text).replace(" ", ""))
    parameters = {each.name: each for each in source.declarations("parameters")}
    if not found or found[1] not in parameters:
        raise InputError(f"effect is {text!r}, {_what_it_is(found and found[1], source)}.")
    declaration, index = parameters[found[1]], tuple(map(int, re.findall(r"\d+", found[2] or "")))
    own = [column.split(".")[1:] for column in columns if column.partition(".")[0] == found[1]]
    if [*map(str, index)] not in own:
        ends = f"{found[1]}[{','.join(own[-1])}]" if own and own[-1] else found[1]
        remedy = f"name one element, such as {ends}" if own else "these data give it no elements"
        raise InputError(f"effect is {text!r}, which is no single number; {remedy}.")
    if declaration.type not in ("real", "vector", "row_vector", "matrix"):
        raise InputError(
            f"effect is {text!r}, in a {declaration.type}, whose elements cannot be fixed one at a "
            "time. Declare the effect as a parameter of its own."
        )
    return Effect(declaration, index, tuple(map(int, own[-1])))


def _what_it_is(name: str | None, source: Source) -> str:
    for block in ("transformed parameters", "generated quantities"):
        if name in {each.name for each in source.declarations(block)}:
            return (
                f"which is among the {block}, and so has no prior of its own for H0 to leave out. "
                "Declare it in the parameters block, and derive the others from it"
            )
    names = ", ".join(each.name for each in source.declarations("parameters")) or "none"
    return f"which is no parameter; the program has {names}"


def insides(source: Source) -> dict[str, str]:
    """Each block's text, which is empty if the program lacks it."""
    spans = {name: block.span for name, block in source.blocks.items()}
    return {name: source.text[slice(*spans[name])] if name in spans else "" for name in _ALL_BLOCKS}


def joined(blocks: Mapping[str, str]) -> str:
    return "".join(f"{name} {{{text}\n}}\n" for name, text in blocks.items() if text.strip())


def split(source: Source, effect: Effect) -> str:
    """The same model, in which the effect is a parameter apart from the rest of its variable."""
    ends = _bounds(source, effect.declaration)
    return joined(_split(source, effect, f"array[1] real{_limits(ends)}", f"{EFFECT}[1]"))


def switchable(source: Source, effect: Effect, own_prior: Listing) -> str:
    """The program of every hypothesis. Where the effect's own prior is not wanted, it is undone."""
    ends = {"lower": "bayesdiff_range[1]", "upper": "bayesdiff_range[2]"}
    for side, bound in _bounds(source, effect.declaration).items():
        ends[side] = f"{'fmax' if side == 'lower' else 'fmin'}({bound}, {ends[side]})"
    declared = f"array[bayesdiff_has_effect] real{_limits(ends)}"
    value = f"(bayesdiff_has_effect ? {EFFECT}[1] : bayesdiff_null)"
    blocks = _split(source, effect, declared, value)
    blocks["data"] += _SWITCHES + " ".join(own_prior.declarations)
    blocks["model"] += _PRIOR.format(lines=" ".join(own_prior.lines), own=own_prior.results[0])
    return joined(blocks)


def _bounds(source: Source, declaration: Declaration) -> dict[str, str]:
    written = declaration.bounds
    return {side: source[written[side].span] for side in ("lower", "upper") if side in written}


def _limits(ends: Mapping[str, str]) -> str:
    return f"<{', '.join(f'{side}={end}' for side, end in ends.items())}>" if ends else ""


def _split(source: Source, effect: Effect, declared: str, value: str) -> dict[str, str]:
    blocks, own, size = insides(source), effect.declaration, math.prod(effect.shape)
    whole, parameters = _whole(effect, value), []
    for each in source.declarations("parameters"):
        if each.name != own.name:  # its bounds may read the effect
            parameters.append(re.sub(rf"\b{own.name}\b(?! ?[=(])", whole, source.declared(each)))
            continue
        parameters.append(f"{declared} {EFFECT};")
        if size > 1:
            parameters.append(f"vector{_limits(_bounds(source, own))}[{size - 1}] {REST};")
    blocks["parameters"] = "".join(f"\n  {line}" for line in parameters)
    blocks["transformed parameters"] = (
        f"\n  real {VALUE} = {value};"
        f"\n  {type_text(effect.shape, own.kind)} {own.name} = {_whole(effect, VALUE)};"
        f"{blocks['transformed parameters']}"
    )
    return blocks


def _whole(effect: Effect, value: str) -> str:
    """An expression for the variable, whose other elements are in `REST`, by rows."""
    items = [f"{REST}[{place}]" for place in range(1, math.prod(effect.shape))]
    place = np.ravel_multi_index([i - 1 for i in effect.place], effect.shape) if effect.place else 0
    items.insert(place, value)
    table = np.array(items, dtype=object).reshape(effect.shape)
    return f"({packed(table, effect.declaration.kind)})" if effect.shape else value
