"""How often the intervals of `meta` hold the truth, and its time, as a Markdown table.

    python benchmarks/meta_coverage.py [--replications 500]

Each study has 15 to 100 people a group, and an effect that is normal about 0.3.
"""

import argparse
import time

import numpy as np

import bayesdiff as bd

MEAN = 0.3


def studies(rng: np.random.Generator, count: int, tau: float) -> tuple[np.ndarray, ...]:
    n = rng.integers(15, 101, count)
    df, effects = 2 * n - 2, rng.normal(MEAN, tau, count)
    return rng.normal(effects * np.sqrt(n / 2)) / np.sqrt(rng.chisquare(df) / df), n, n


def covers(result: bd.Result, quantity: str, truth: float) -> bool:
    _, low, high = result.interval(quantity)
    return low < truth < high


def row(count: int, tau: float, replications: int) -> str:
    rng, hits, seconds = np.random.default_rng([count, round(100 * tau)]), [], []
    for _ in range(replications):
        given, start = studies(rng, count, tau), time.perf_counter()
        result = bd.meta(*given)
        str(result)
        seconds.append(time.perf_counter() - start)
        hits.append(
            [
                covers(result, "delta", MEAN),
                covers(bd.meta(*given, model="fixed"), "delta", MEAN),
                covers(result, "delta_new", rng.normal(MEAN, tau)),
            ]
        )
    shares = " | ".join(f"{share:.1%}" for share in np.mean(hits, axis=0))
    return f"| {count} | {tau} | {shares} | {np.median(seconds):.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replications", type=int, default=500)
    replications = parser.parse_args().replications
    print("| Studies | tau | Default | Fixed effect | A new study | Seconds |")
    print("|---:|---:|---:|---:|---:|---:|")
    for count in (4, 20):
        for tau in (0, 0.2):
            print(row(count, tau, replications), flush=True)
    print(row(100, 0.2, replications // 5))


if __name__ == "__main__":
    main()
