"""`fit_stan` beside a kernel density, and beside two runs of `marginal_likelihood`.

    python benchmarks/own_programs.py [--seeds 20]

The first table is of the JZS t-test on 30 values, whose exact Bayes factor is known. The kernel
density is SciPy's, on the same draws of H1, as in brms's `hypothesis`.
"""

import argparse
import math
import re
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import optimize, stats

import bayesdiff as bd

CROSSED = Path(__file__).parents[1] / "examples" / "gallery" / "crossed.stan"
N = 30
T_TEST = """
data { int N; vector[N] d; }
parameters { real delta; real<lower=0> sigma; }
model { delta ~ cauchy(0, 0.707); target += -log(sigma); d ~ normal(delta * sigma, sigma); }
"""


def t_at(distance: float) -> float:
    """The t statistic that puts the null so many posterior SDs from the mean."""

    def miss(t: float) -> float:
        mean, sd = bd.meta(t, N, model="fixed").distribution("delta").moments()
        return mean / sd - distance

    return optimize.brentq(miss, 0, 30, xtol=1e-3)


def accuracy_row(program: Path, distance: float, seeds: int) -> str:
    t, noise = t_at(distance), stats.zscore(np.random.default_rng(0).normal(size=N), ddof=1)
    data, truth, rows = {"N": N, "d": noise + t / math.sqrt(N)}, bd.log_bf_from_t(t, N), []
    for seed in range(seeds):
        start = time.perf_counter()
        result = bd.fit_stan(program, data, effect="delta", engine="embedded", rng=seed)
        middle = time.perf_counter()
        at_null = stats.gaussian_kde(result.draws("delta")).logpdf(0).item()
        kernel, ours = stats.cauchy(0, 0.707).logpdf(0) - at_null, result.bayes_factor
        times = middle - start, time.perf_counter() - middle
        rows.append([ours.log_bf10 - truth, kernel - truth, ours.error, *times])
    ours, kernel, stated = np.sqrt(np.mean(np.square(rows), axis=0))[:3]
    whole, extra = np.median(rows, axis=0)[3:]
    errors = f"{ours:.4f} | {stated:.4f} | {kernel:.3g} | {kernel / ours:,.0f}x"
    return f"| {distance} | {truth:.2f} | {errors} | {whole:.2f} | {extra:.3f} |"


def crossed_row(folder: Path, seeds: int) -> str:
    data, null = CROSSED.with_suffix(".json"), folder / "null.stan"
    text = re.sub(r"\n  (real effect|effect ~ .*);", "", CROSSED.read_text())
    null.write_text(
        text.replace("parameters {", "transformed data { real effect = 0; }\nparameters {")
    )
    rows = []
    for seed in range(seeds):
        options, start = {"engine": "embedded", "rng": seed}, time.perf_counter()
        ours = bd.fit_stan(CROSSED, data, effect="effect", **options).bayes_factor
        middle = time.perf_counter()
        two = bd.bayes_factor(
            *(bd.marginal_likelihood(p, data, **options) for p in (CROSSED, null))
        )
        rows.append([ours.log_bf10, ours.error, middle - start])
        rows[-1] += [two.log_bf10, two.error, time.perf_counter() - middle]
    means = np.mean(rows, axis=0)
    cells = (
        f"{value:.3f} ± {error:.3f} | {seconds:.1f}"
        for value, error, seconds in means.reshape(2, 3)
    )
    return f"| {' | '.join(cells)} | {means[2] / means[5]:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=20)
    seeds = parser.parse_args().seeds
    with tempfile.TemporaryDirectory() as name:
        (program := Path(name) / "t_test.stan").write_text(T_TEST)
        print(
            "| Null, in SDs | log BF10 | Our error | As stated | The kernel's | Ratio "
            "| Our whole fit (s) | The kernel alone (s) |\n" + "|---:" * 8 + "|"
        )
        for distance in (1, 3, 6):
            print(accuracy_row(program, distance, seeds), flush=True)
        print(
            "\n| `fit_stan` | Seconds | Two runs | Seconds | Ratio of times |\n" + "|---:" * 5 + "|"
        )
        print(crossed_row(Path(name), max(seeds // 4, 1)))


if __name__ == "__main__":
    main()
