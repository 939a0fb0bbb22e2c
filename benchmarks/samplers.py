"""Both samplers on awkward data: whether they agree, and how long the slowest fits take.

python benchmarks/samplers.py [DATA SETS [FIRST]]
"""

import math
import sys
import time
from typing import Any

import numpy as np
from measuring import duration, print_table

import bayesdiff as bd

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "ties": lambda rng, n: rng.normal(0, 1.5, n).round(),
    "outliers": lambda rng, n: rng.normal(size=n) * np.where(rng.random(n) < 0.05, 30, 1),
    "clusters": lambda rng, n: rng.normal(size=n) + 12 * (rng.random(n) < 0.35),
    "skewed": lambda rng, n: rng.gamma(1.5, 1, n),
    "zeros": lambda rng, n: rng.gamma(2, 1, n) * (rng.random(n) < 0.4),
    "counts": lambda rng, n: rng.negative_binomial(0.7, 0.5, n).astype(float),
}
TESTS = {
    "two_groups": bd.two_groups,
    "named family": lambda x, y, **options: bd.two_groups(x, y, family=_family(x, y), **options),
    "ttest_independent": bd.ttest_independent,
    "Student-t": lambda x, y, **options: bd.ttest_independent(x, y, family="student_t", **options),
    "ttest_paired": lambda x, y, **options: bd.ttest_paired(x[: len(y)], y[: len(x)], **options),
}


def _family(x: np.ndarray, y: np.ndarray) -> str:
    """One that a user might name for such data."""
    values = np.concatenate([x, y])
    if values.min() < 0 or values.max() > 1e9:
        return "student_t"
    if np.all(values == values.round()):
        return "negative_binomial"
    return "gamma" if values.min() > 0 else "hurdle_gamma"


def case(index: int) -> tuple[str, str, np.ndarray, np.ndarray]:
    """Sizes run from 2 to 2,000; a fifth have a huge effect, and some a huge offset."""
    rng = np.random.default_rng([15, index])
    shape, test = rng.choice(list(SHAPES)), rng.choice(list(TESTS), p=[0.2, 0.35, 0.15, 0.15, 0.15])
    sizes = np.exp(rng.uniform(math.log(2), math.log(2000), 2)).round().astype(int)
    x, y = (SHAPES[shape](rng, n) for n in (sizes if rng.random() < 0.3 else sizes[[0, 0]]))
    size = rng.choice([0, 0.4, 8, 300], p=[0.4, 0.4, 0.1, 0.1])
    if shape in ("skewed", "zeros"):
        return shape, test, x * (1 + size), y
    offset = 1.7e9 * (rng.random() < 0.15)
    return shape, test, x + (round(size) if shape == "counts" else size) + offset, y + offset


def gap(first: float, second: float, *errors: float) -> float:
    return abs(first - second) / math.hypot(*errors)


def compared(index: int) -> dict[str, Any] | None:
    shape, test, x, y = case(index)
    start = time.perf_counter()
    try:
        slow = TESTS[test](x, y, rng=index, engine="embedded")
    except bd.InputError:
        return None
    found = {"name": f"{index}: {test}, {shape}, {len(x)} and {len(y)}"}
    found |= {"seconds": time.perf_counter() - start, "withheld": slow.fit.bayes_factor is None}
    found["problem"] = bool(slow.problems)
    quick = TESTS[test](x, y, rng=index, sampler="importance", engine="embedded")
    if quick.sampler != "importance":
        return found
    draws = [result.draws("mean_diff") for result in (quick, slow)]
    shares = [np.mean(each < np.quantile(draws[1], [[0.1], [0.5], [0.9]]), 1) for each in draws]
    sizes = [min(r.convergence.ess_bulk.min(), r.convergence.ess_tail.min()) for r in (quick, slow)]
    errors = np.sqrt(np.outer(1 / np.array(sizes), [0.09, 0.25, 0.09]))
    found["quantiles"] = max(map(gap, *shares, *errors, strict=True))
    ours = quick.cross_checks.get("importance")
    theirs = slow.cross_checks.get("exact") or slow.fit.bayes_factor
    if ours and theirs:
        found["evidence"] = gap(ours.log_bf10, theirs.log_bf10, ours.error, theirs.error)
    return found


def main(count: int = 1000, first: int = 0) -> None:
    compared(0)
    cases = [found for index in range(first, first + count) if (found := compared(index))]
    median = np.median([found["seconds"] for found in cases])
    rows = [
        ["Fitted, and not refused as constant or too tied", len(cases), ""],
        ["With the Bayes factor withheld", sum(found["withheld"] for found in cases), ""],
        ["With any problem", sum(found["problem"] for found in cases), ""],
        ["Answered by importance sampling", sum("quantiles" in found for found in cases), ""],
    ]
    for words, key, unit, limit in (
        ("Bayes factors over 4 errors apart", "evidence", 1, 4),
        ("A decile or median of mean_diff over 4 errors apart", "quantiles", 1, 4),
        (f"Default fits over 20 times the median of {duration(median)}", "seconds", median, 20),
    ):
        ranked = sorted(((c[key] / unit, c["name"]) for c in cases if key in c), reverse=True)
        over = [f"{value:.1f} ({name})" for value, name in ranked if value > limit]
        rows.append([words, len(over), f"{ranked[0][0]:.1f}"])
        print(*over, sep="\n", file=sys.stderr)
    print_table(f"{count:,} awkward data sets", ("", "Count", "Worst"), rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
