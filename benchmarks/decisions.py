"""What default calls conclude where the truth is known.

python benchmarks/decisions.py [looks] [gaps] [certainty]
"""

import math
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
from interval_coverage import posterior
from measuring import print_table

import bayesdiff as bd

LOOKS, FINAL_SIZE, BASELINE, THRESHOLD = 14, 122_000, 0.05, math.log(10)
EXPERIMENTS, A_A_TESTS = 200, 500
DATA = {
    "Normal": lambda rng, n: rng.normal(100, 15, n),
    "t(3)": lambda rng, n: rng.standard_t(3, n),
    "Gamma, shape 1": lambda rng, n: rng.gamma(1, 10, n),
    "Lognormal, log SD 1.25": lambda rng, n: rng.lognormal(0, 1.25, n),
    "5% buyers, lognormal spend": lambda rng, n: rng.lognormal(3, 1, n) * (rng.random(n) < 0.05),
    "0/1, 5%": lambda rng, n: rng.random(n) < 0.05,
    "Counts, mean 0.4": lambda rng, n: rng.negative_binomial(0.4, 0.5, n),
    "Counts, mean 6": lambda rng, n: rng.negative_binomial(1, 1 / 7, n),
    "Ratings, 1 to 5": lambda rng, n: 1 + rng.binomial(4, 0.8, n),
}


def daily_verdict(lift: float, index: int) -> int:
    """1 if the experiment stops for H1, -1 for H0, and 0 if it runs out."""
    rng, day = np.random.default_rng([round(100 * lift), index]), FINAL_SIZE // LOOKS
    totals = rng.binomial(day, [BASELINE * (1 + lift), BASELINE], (LOOKS, 2)).cumsum(axis=0)
    for look, successes in enumerate(totals, start=1):
        result = bd.proportions(successes, (look * day,) * 2, draws=500, rng=rng)
        if abs(log_bf10 := result.bayes_factor.log_bf10) >= THRESHOLD:
            return int(np.sign(log_bf10))
    return 0


def looks(pool: ProcessPoolExecutor) -> None:
    def row(lift: float) -> list[str]:
        verdicts = np.array([*pool.map(partial(daily_verdict, lift), range(EXPERIMENTS))])
        return [f"{lift:.0%}", *(f"{np.mean(verdicts == v):.1%}" for v in (1, -1, 0))]

    header = ("True lift", "Stop for H1", "Stop for H0", "Run out")
    print_table(f"Daily looks, {EXPERIMENTS} experiments", header, map(row, (0.05, 0)))


def least_evidence(gap: float, sizes: tuple[int, int]) -> str:
    rng = np.random.default_rng([gap, *sizes])
    fits = (
        bd.two_groups(rng.normal(gap, 1, sizes[0]), rng.normal(0, 1, sizes[1]), draws=500, rng=rng)
        for _ in range(3)
    )
    return f"{min(result.bayes_factor.bf10 for result in fits):.2g}"


def gaps(pool: ProcessPoolExecutor) -> None:
    widths, sizes = (5, 20, 50), ((8, 8), (30, 30), (8, 200), (200, 8))
    cells = iter(pool.map(least_evidence, *zip(*product(widths, sizes), strict=True)))
    rows = ([gap, *(next(cells) for _ in sizes)] for gap in widths)
    print_table("Least BF10 of three", ("Gap in SDs", *(f"{x} and {y}" for x, y in sizes)), rows)


def is_certain(name: str, sizes: tuple[int, int], index: int) -> bool:
    rng = np.random.default_rng([list(DATA).index(name), *sizes, index])
    _, draws = posterior(*(DATA[name](rng, n) for n in sizes), "auto", rng)
    return bool(abs(np.mean(draws > 0) - 0.5) >= 0.499)


def certainty(pool: ProcessPoolExecutor) -> None:
    def share(name: str, sizes: tuple[int, int]) -> str:
        claims = pool.map(partial(is_certain, name, sizes), range(A_A_TESTS), chunksize=25)
        return f"{np.mean(list(claims)):.1%}"

    rows = ([name, share(name, (200, 200)), share(name, (200, 5000))] for name in DATA)
    header = ("Data", "200 and 200", "200 and 5,000")
    print_table(f"Claims of 99.9% certainty, in {A_A_TESTS} A/A tests", header, rows)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (looks, gaps, certainty)}
    with ProcessPoolExecutor() as workers:
        for chosen in sys.argv[1:] or studies:
            studies[chosen](workers)
