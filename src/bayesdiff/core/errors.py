"""The three ways a call can fail, and the argument checks that raise the first."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

_REALS = (float, int, Real)  # the first two are far quicker to check


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the remedy."""


class EngineError(RuntimeError):
    """The Stan toolchain is missing or broken."""


class EvidenceError(RuntimeError):
    """A marginal likelihood or Bayes factor failed its checks, and is withheld."""


def require_choice(argument: str, value: object, legal: Collection[str]) -> None:
    if not isinstance(value, str) or value not in legal:
        raise InputError(f"{argument} is {value!r}; use one of {', '.join(map(repr, legal))}.")


def require_number(argument: str, value: object, *, positive: bool = False) -> float:
    if isinstance(value, bool) or not isinstance(value, _REALS) or not math.isfinite(value):
        raise InputError(f"{argument} is {value!r}; give a finite number.")
    if positive and value <= 0:
        raise InputError(f"{argument} is {value}; give a number above 0.")
    return float(value)


def require_whole(argument: str, value: object, *, least: int, most: float = math.inf) -> int:
    number = require_number(argument, value)
    if not number.is_integer() or not least <= number <= most:
        limits = f"from {least} to {most:,.0f}" if most < math.inf else f"of at least {least}"
        raise InputError(f"{argument} is {value}; give a whole number {limits}.")
    return int(number)


def require_probability(argument: str, value: object) -> float:
    number = require_number(argument, value)
    if not 0 < number < 1:
        raise InputError(f"{argument} is {value}; give a number between 0 and 1.")
    return number


def require_interval(argument: str, value: Any) -> tuple[float, float]:
    """A pair (low, high) with low below high. Either end may be infinite."""
    try:
        low, high = (float(end) for end in value)
    except TypeError, ValueError:
        raise InputError(f"{argument} is {value!r}; give two numbers, (low, high).") from None
    if not low < high:
        raise InputError(
            f"{argument} is ({low:g}, {high:g}), which is reversed or empty; "
            "give (low, high) with low below high."
        )
    return low, high


def require_flag(argument: str, value: Any) -> bool:
    if value not in (True, False):
        raise InputError(f"{argument} is {value!r}; give True or False.")
    return bool(value)


def seed_from(rng: Any) -> int:
    """The whole number that repeats a fit. `rng` is anything that NumPy can seed from."""
    try:
        generator = np.random.default_rng(rng)
    except TypeError, ValueError:
        raise InputError(f"rng is {rng!r}; give a whole number from 0, or a Generator.") from None
    return int(rng) if isinstance(rng, Integral) else int(generator.integers(2**32))
