"""Whether the arms have the sizes that were planned. If not, units were lost, and not at random."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.analyses.batch.layout import Comparison, Layout
from bayesdiff.core.errors import InputError, require_number
from bayesdiff.tables.wording import listed, quoted

_FALSE_ALARM = 0.001  # the usual level for a sample-ratio check, which every experiment gets


def mismatches(layout: Layout, split: Any, comparisons: list[Comparison]) -> list[str]:
    """For each comparison, what is wrong with its two arms' sizes: overall, or in its segment."""
    if not isinstance(split, Mapping):
        raise InputError(f"split is {split!r}; give each arm's share, as {{'A': 0.5, 'B': 0.5}}.")
    shares = np.zeros(len(layout.arms))
    for arm, share in split.items():
        shares[_planned(layout, arm)] = require_number(f"split[{arm!r}]", share, positive=True)
    if lacking := [arm for arm, share in zip(layout.arms, shares, strict=True) if not share]:
        raise InputError(f"split has no share for {listed(lacking)}; give one to every arm.")

    @lru_cache(1)
    def assigned(metric: Any) -> tuple[np.ndarray, np.ndarray]:
        return (sizes := layout.assigned(metric)), sizes.sum(axis=0)

    def mismatch(comparison: Comparison) -> str:
        (segment, x, y), (sizes, totals) = comparison.cells, assigned(comparison.metric)
        share = shares[x] / (shares[x] + shares[y])
        checks = [("", totals[[x, y]], 1)]
        checks += [(" in this segment", sizes[segment, [x, y]], len(sizes))] * (len(sizes) > 1)
        for where, (a, b), tests in checks:
            tails = special.betainc([a, b], [b + 1, a + 1], [share, 1 - share])
            if (p := 2 * np.min(tails, where=[a > 0, b > 0], initial=1)) < _FALSE_ALARM / tests:
                return (
                    f"Sample ratio mismatch{where}: {comparison.arm} has {a:,.0f} units and "
                    f"{comparison.control} {b:,.0f}, which is {a / (a + b):.2%} where split plans "
                    f"{share:.2%} (p {f'= {p:.1g}' if p > 1e-300 else '< 1e-300'})."
                )
        return ""

    return list(map(mismatch, comparisons))


def _planned(layout: Layout, arm: Any) -> int:
    try:
        return layout.number_of(arm)
    except InputError:
        raise InputError(
            f"The planned arm {quoted(arm)} has no units: the table has only "
            f"{listed(layout.arms)}. Find where its units were lost; or if it is misspelt or was "
            "never run, correct split= (--split)."
        ) from None
