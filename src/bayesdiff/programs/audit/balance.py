"""Setting what priors lack against the terms that a program adds to renormalise them."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.programs.audit.likelihood import Claim
from bayesdiff.programs.audit.masses import TOLERANCE
from bayesdiff.programs.audit.ordering import Block
from bayesdiff.programs.audit.terms import Term

_ROUNDING = 1e-3
"""A constant may be written as 0.693. What that leaves is corrected."""
_MOST_COMBINED = 14


@dataclass(eq=False)
class Need:
    """What one statement's priors on one parameter lack: minus their log mass, at each point."""

    name: str
    statement: str
    size: Array
    error: float = 0.0
    is_whole: bool = True
    blocks: list[Block] = field(default_factory=list)

    @property
    def is_constant(self) -> bool:
        return bool(np.ptp(self.size) < TOLERANCE + 2 * self.error)


@dataclass(eq=False)
class Offer:
    """What one term of one statement adds to the target in all, at each point."""

    terms: list[Term]
    claim: Claim
    size: Array

    @property
    def statement(self) -> str:
        return self.terms[0].statement

    @property
    def parameters(self) -> frozenset[str]:
        return frozenset().union(*{term.parameters for term in self.terms})


@dataclass
class Match:
    needs: list[Need]
    offers: list[Offer]

    @property
    def left(self) -> Array:
        return np.sum([n.size for n in self.needs] + [-o.size for o in self.offers], axis=0)


def matched(needs: list[Need], offers: list[Offer]) -> list[Match]:
    """Sets of needs and offers that cancel: within a statement, then in pairs, then any."""
    matches: list[Match] = []
    taken: set[Need | Offer] = set()

    def take(match: Match) -> None:
        if taken.isdisjoint([*match.needs, *match.offers]) and np.abs(match.left).max() < _ROUNDING:
            matches.append(match)
            taken.update(match.needs, match.offers)

    by_statement: dict[str, Match] = defaultdict(lambda: Match([], []))
    for need in needs:
        by_statement[need.statement].needs.append(need)
    for offer in offers:
        by_statement[offer.statement].offers.append(offer)
    for match in by_statement.values():
        if match.needs and match.offers:
            take(match)
    unclaimed_first = sorted(offers, key=lambda offer: offer.claim.value)
    open_needs = [need for need in needs if np.abs(need.size).max() > _ROUNDING]
    for offer, need in product(unclaimed_first, sorted(open_needs, key=lambda n: n.is_whole)):
        take(Match([need], [offer]))
    left = [need for need in open_needs if need not in taken]
    spare = [offer for offer in unclaimed_first if offer not in taken]
    if spare and (combined := _combined(left, spare)).offers:
        take(combined)
    return matches


def _combined(needs: list[Need], offers: list[Offer]) -> Match:
    """The most that cancel exactly. With so many ways to choose, a near miss would be chance."""
    if len(needs) + len(offers) > _MOST_COMBINED:
        return Match(needs, [offer for offer in offers if offer.claim is Claim.NONE])
    sizes = np.array([need.size for need in needs] + [-offer.size for offer in offers])
    choices = np.array(list(product([False, True], repeat=len(sizes))))
    slack = 1e-6 + choices[:, : len(needs)] @ np.array([2 * need.error for need in needs])
    cancels = np.abs(choices @ sizes).max(axis=1) < slack
    best = choices[np.argmax(cancels * choices.sum(axis=1))]
    return Match(
        [need for need, chosen in zip(needs, best, strict=False) if chosen],
        [offer for offer, chosen in zip(offers, best[len(needs) :], strict=True) if chosen],
    )
