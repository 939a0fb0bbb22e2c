"""The three ways a call can fail."""

from collections.abc import Collection


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the remedy."""


class EngineError(RuntimeError):
    """The Stan toolchain is missing or broken."""


class EvidenceError(RuntimeError):
    """A marginal likelihood or Bayes factor failed its checks, and is withheld."""


def require_choice(argument: str, value: object, legal: Collection[str]) -> None:
    if not isinstance(value, str) or value not in legal:
        raise InputError(f"{argument} is {value!r}; use one of {', '.join(map(repr, legal))}.")
