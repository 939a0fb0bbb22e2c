"""The error for a prior that cannot be shown to integrate to 1."""

from collections.abc import Iterable

from bayesdiff.core.errors import InputError


class Refusal(InputError):
    """`parameters` are those for which `normalised=` overrules it."""

    def __init__(self, statement: str, fault: str, remedy: str, parameters: Iterable[str]) -> None:
        super().__init__(f"The statement `{statement}` {fault}. {remedy}")
        self.parameters = frozenset(parameters)

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)


def vouching(name: str) -> str:
    """Advice only for what could not be measured, never for a prior that was found wanting."""
    return (
        f"If the prior of {name} integrates to exactly 1 as written, within its declared bounds "
        f"and constraints, pass normalised=[{name!r}] (--normalised)."
    )


RENORMALISE = "Only once you have renormalised it by hand can you vouch for it, as the manual says."
AS_LIKELIHOOD = (
    "If it is part of the likelihood, move it into a function NAME_lpdf or NAME_lpmf whose first "
    "argument is the observations."
)
