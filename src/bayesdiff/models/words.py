"""A model in words: the pieces that sentences about it are made from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bayesdiff.core.hypotheses import Hypotheses

_NOUNS = {"mean_diff": "difference", "delta": "standardised effect", "log_ratio": "ratio"}


class Remark(NamedTuple):
    """A sentence of a Methods paragraph, without its full stop; and the key of a work to cite."""

    text: str
    source: str = ""


class Margin(NamedTuple):
    """An interval null, on the quantity that it was given for.

    Attributes:
        tested: The hypotheses, about that quantity.
        otherwise: The margin in other units, as words.
        ends: The margin as words, if those are not its own numbers.
        is_ours: False for a user's parameter, whose name says nothing of its meaning.
    """

    quantity: str
    tested: Hypotheses
    otherwise: str = ""
    ends: str = ""
    is_ours: bool = True

    @property
    def noun(self) -> str:
        return _NOUNS[self.quantity] if self.is_ours else f"value of {self.quantity}"


class Words(NamedTuple):
    """The model, its priors by parameter, and its hypotheses if it has a null."""

    name: str
    likelihood: str
    priors: dict[str, str]
    h1: str = ""
    h0: str = ""
    subscript: str = "1"
    test_prior: str = ""  # H1's, if it has one of its own
    is_any_difference: bool = True
    is_informed: bool = False  # whether H1's prior is centred elsewhere than on 0
    sizes: str = ""  # the effects that H1 expects, and that evidence for H0 so speaks against
    in_sds: str = ""  # a sentence that restates the hypotheses, if they are in the data's units
    article: str = "a "  # of the likelihood
    centre: str = "mean"
    is_of_difference: bool = False  # whether `centre` already says so
    remarks: tuple[Remark, ...] = ()
    clauses: tuple[str, ...] = ()  # what a sentence for a paper must add
    sources: tuple[str, ...] = ()  # keys of the works to cite
    symbols: tuple[tuple[str, str], ...] = ()  # names whose meaning is not the usual one
    is_standardised: bool = False  # whether the effect is in SDs
    reported: tuple[str, ...] = ()  # for a user's program, what a sentence gives estimates of
    conclusion: str = ""  # in place of an estimate, where no quantity is the main one

    @property
    def title(self) -> str:
        return f"{self.name}, {self.likelihood}"

    def testing(self, tested: Hypotheses, name: str, in_prose: str, sizes: str) -> Words:
        """With these hypotheses about the quantity `name`."""
        is_informed = bool(tested.prior and tested.prior.loc != tested.point)
        return self._replace(
            h1=tested.describe_alternative(name),
            h0=tested.describe_null(name),
            subscript=tested.subscript,
            test_prior=f"{tested.prior} prior on {in_prose}" if tested.prior else "",
            is_any_difference=tested.regions == [tested.bounds],
            is_informed=is_informed,
            sizes="" if is_informed else sizes,
        )

    def testing_delta(self, tested: Hypotheses, in_prose: str = "δ") -> Words:
        priors = {"delta": str(tested.prior)} | self.priors
        words = self._replace(priors=priors, is_standardised=True)
        return words.testing(tested, "delta", in_prose, f"{tested.prior.scale:.3g} SDs")


def span(region: Sequence[float], factor: float = 1, style: str = ".4g") -> str:
    """A range in words, of which one end may be infinite."""
    low, high = (format(end * factor, style) for end in region)
    if math.isinf(region[0]):
        return f"below {high}"
    return f"above {low}" if math.isinf(region[1]) else f"{low} to {high}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
