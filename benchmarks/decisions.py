"""What default calls conclude where the truth is known.

python benchmarks/decisions.py [looks] [gaps]
"""

import math
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from measuring import print_table

import bayesdiff as bd

LOOKS, FINAL_SIZE, BASELINE, THRESHOLD = 14, 122_000, 0.05, math.log(10)
EXPERIMENTS = 2000


def daily_verdicts(lift: float, prior: bd.Cauchy | None, seed: int) -> np.ndarray:
    """For each of 100 experiments, 1 if it stops for H1, -1 for H0, and 0 if it runs out."""
    rng, day = np.random.default_rng([round(100 * lift), seed]), FINAL_SIZE // LOOKS
    rates = [BASELINE * (1 + lift), BASELINE]
    totals = rng.binomial(day, rates, (100, LOOKS, 2)).cumsum(axis=1)
    experiment, look, arm = np.indices(totals.shape).reshape(3, -1)
    frame = pd.DataFrame({"metric": experiment * LOOKS + look, "arm": np.array([*"BA"])[arm]})
    frame = frame.assign(n=(look + 1) * day, successes=totals.ravel())
    rows = bd.batch_from_stats(frame, by="arm", control="A", prior=prior, workers=1)
    paths = rows["log_bf10"].to_numpy().reshape(100, LOOKS)
    stops = paths[np.arange(100), (np.abs(paths) >= THRESHOLD).argmax(axis=1)]
    return np.sign(stops) * (np.abs(stops) >= THRESHOLD)


def looks(pool: ProcessPoolExecutor) -> None:
    plan = bd.design(baseline=BASELINE, lift=0.05, n=FINAL_SIZE, looks=LOOKS, rng=1)

    def row(prior: bd.Cauchy | None, lift: float) -> list[str]:
        parts = pool.map(partial(daily_verdicts, lift, prior), range(EXPERIMENTS // 100))
        verdicts, planned = np.concatenate([*parts]), plan.h1[0] if lift else plan.h0[1]
        shares = [f"{np.mean(verdicts == verdict):.1%}" for verdict in (1, -1)]
        if prior is None:
            return ["Each day's default", f"{lift:.0%}", *shares, ""]
        return [f"The plan's, {prior}", f"{lift:.0%}", *shares, f"{planned:.1%}"]

    header = ("Prior", "True lift", "Stop for H1", "Stop for H0", "For H1, by `design`")
    rows = (row(*each) for each in product((plan.prior, None), (0.05, 0)))
    print_table(f"Daily looks, {EXPERIMENTS} experiments", header, rows)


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


if __name__ == "__main__":
    studies = {study.__name__: study for study in (looks, gaps)}
    with ProcessPoolExecutor() as workers:
        for chosen in sys.argv[1:] or studies:
            studies[chosen](workers)
