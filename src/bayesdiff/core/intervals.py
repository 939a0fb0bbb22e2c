"""Which credible interval a result reports."""

from collections.abc import Mapping
from typing import NamedTuple

from bayesdiff.core.errors import require_choice, require_probability

KINDS = {"hdi": "highest-density", "eti": "equal-tailed"}


class Interval(NamedTuple):
    prob: float = 0.95
    kind: str = "hdi"

    def but(self, ci_prob: float | None = None, ci_kind: str | None = None) -> Interval:
        """With any that the caller gave, checked."""
        require_choice("ci_kind", kind := self.kind if ci_kind is None else ci_kind, KINDS)
        prob = self.prob if ci_prob is None else require_probability("ci_prob", ci_prob)
        return Interval(prob, kind)

    @property
    def name(self) -> str:
        return f"{100 * self.prob:g}% {self.kind.upper()}"

    @property
    def in_full(self) -> str:
        return f"{100 * self.prob:g}% {KINDS[self.kind]} credible intervals ({self.kind.upper()})"

    @property
    def columns(self) -> tuple[str, str]:
        return f"{self.kind}_low", f"{self.kind}_high"

    def ends(self, row: Mapping[str, float]) -> tuple[float, float]:
        return row[self.columns[0]], row[self.columns[1]]
