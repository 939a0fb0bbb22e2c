"""Covariates, ratios and ranks: against tea-tasting, against the truth, and against the clock.

python benchmarks/designs.py [peer] [coverage] [cost]
"""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from measuring import duration, print_table, seconds

import bayesdiff as bd

ARMS = {"by": "arm", "control": "A", "engine": "embedded"}
LIFT, EXPERIMENTS, REPLICATIONS = 0.05, 20, 500
# The outcome, its options, and the true difference.
CASES = {
    "Revenue, adjusted": ("revenue", {"covariates": "before"}, LIFT * 0.3 * np.exp(3 + 0.82 / 2)),
    "Clicks per view": ("clicks", {"per": "views"}, LIFT * 0.1),
    "Clicks per view, adjusted": ("clicks", {"per": "views", "covariates": "keen"}, LIFT * 0.1),
    "A normal score, adjusted": ("score", {"covariates": "baseline"}, 2.0),
    "A ratio of normal amounts": ("cost", {"per": "size"}, 0.1),
}


def users(rng: np.random.Generator, n: int) -> pd.DataFrame:
    """Revenue is 70% zeros and otherwise lognormal; clicks cluster within users."""
    is_b, wealth, rate = np.arange(n) % 2, rng.normal(3, 0.8, n), rng.beta(2, 18, n)
    lift, appetite = 1 + LIFT * is_b, rng.beta(0.6, 1.4, n)
    before, after = np.exp(rng.normal(wealth, 0.18**0.5, (2, n))) * (rng.random((2, n)) < appetite)
    views, baseline, size = rng.geometric(0.1, n), rng.normal(50, 10, n), rng.normal(20, 3, n)
    columns = {"arm": np.where(is_b, "B", "A"), "before": before, "revenue": after * lift}
    columns |= {"views": views, "clicks": rng.binomial(views, rate * lift)}
    columns |= {"keen": rng.normal(rate, 0.05), "baseline": baseline, "size": size}
    columns["score"] = rng.normal(0.7 * baseline + 2 * is_b, 5 + 3 * is_b)
    return pd.DataFrame(columns | {"cost": rng.normal(size * (2 + 0.1 * is_b), 4)})


def fitted(frame: pd.DataFrame, case: str, **options: object) -> pd.Series:
    outcome, own, _ = CASES[case]
    return bd.two_groups(outcome, data=frame, **ARMS, **own, **options).summary().loc["mean_diff"]


def against_tea_tasting(frame: pd.DataFrame, case: str, **options: object) -> tuple[float, float]:
    """The gap between the estimates, in standard errors, and the ratio of those errors."""
    import tea_tasting

    outcome, own, _ = CASES[case]
    metric = tea_tasting.RatioOfMeans(outcome, own.get("per"), own.get("covariates"))
    theirs, ours = metric.analyze(frame, "A", "B", "arm"), fitted(frame, case, **options)
    error = theirs.effect_size / theirs.statistic
    return (ours["mean"] - theirs.effect_size) / error, ours["sd"] / error


def peer() -> None:
    def row(case: str) -> list[str]:
        frames = (users(np.random.default_rng(seed), 20_000) for seed in range(EXPERIMENTS))
        found = [against_tea_tasting(frame, case, rng=seed) for seed, frame in enumerate(frames)]
        gaps, ratios = np.transpose(found)
        return [case, f"{np.abs(gaps).max():.3f}", f"{ratios.min():.3f} to {ratios.max():.3f}"]

    title = f"Against tea-tasting, in {EXPERIMENTS} experiments of 20,000 users"
    print_table(title, ("Metric", "Largest gap in SEs", "Our SD over its SE"), map(row, CASES))


def covers(case: str, n: int, index: int) -> bool:
    rng = np.random.default_rng([n, index])
    row = fitted(users(rng, n), case, rng=rng, chains=2, draws=1000)
    return bool(row["hdi_low"] < CASES[case][2] < row["hdi_high"])


def coverage() -> None:
    def row(case: str, n: int) -> list[str]:
        covered = pool.map(partial(covers, case, n), range(REPLICATIONS), chunksize=25)
        return [case, f"{n // 2:,}", f"{np.mean(list(covered)):.1%}"]

    with ProcessPoolExecutor() as pool:
        rows = (row(case, 40 if "normal" in case else 20_000) for case in CASES)
        print_table(f"{REPLICATIONS} replications", ("Metric", "n a group", "Coverage"), rows)


def timed(test: str, rows: int, options: dict[str, object]) -> tuple[float, float, float]:
    """A printed fit with and without the options, and the process's peak memory in MB."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=[*"abcd"])
    frame["site"], frame["arm"] = rng.choice([*"pqr"], rows), rng.choice([*"AB"], rows)
    frame["value"] = frame.a + rng.normal(0.01 * (frame.arm == "B"), 1)
    fit = partial(getattr(bd, test), "value", data=frame, **ARMS)
    own, plain = seconds(lambda: str(fit(**options))), seconds(lambda: str(fit()))
    return own, plain, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def cost() -> None:
    def row(name: str, *work: object) -> list[str]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            own, plain, peak = fresh.submit(timed, *work).result()
        return [name, duration(own), duration(plain), f"{own / plain:.2f}", f"{peak:.0f} MB"]

    five = {"covariates": [*"abcd", "site"]}
    works = [
        ("A rank test of 1e5 values", "ttest_independent", 100_000, {"family": "rank"}),
        ("`ttest_independent`, 1e6 rows, five covariates", "ttest_independent", 1_000_000, five),
        ("`two_groups`, 1e6 rows, five covariates", "two_groups", 1_000_000, five),
    ]
    header = ("Work", "Time", "A plain fit", "Ratio", "Peak memory")
    print_table("Cost", header, (row(*work) for work in works))


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ("peer", "coverage", "cost"):
        {"peer": peer, "coverage": coverage, "cost": cost}[chosen]()
