"""The bridge's errors on programs whose evidence is known, and against R's bridgesampling.

    python benchmarks/bridge_accuracy.py coverage [SEEDS]
    python benchmarks/bridge_accuracy.py r [SEEDS]

`r` needs Rscript with rstan, bridgesampling and jsonlite. Both sides get the same unconstrained
draws, and evaluate the same program: bayesdiff through BridgeStan, and R through rstan.
"""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import ROOT, duration, print_table

import bayesdiff as bd
from bayesdiff.engines import embedded, settle
from bayesdiff.engines.base import Program, stan_json
from bayesdiff.numerics.bridge import bridge_sample
from bayesdiff.programs.densities import with_constants

sys.path.insert(0, str(ROOT / "tests"))

from closed_forms import CASES

SAMPLING = settle(engine="embedded")
# Not the simplex or the matrices, which rstan 2.32 may unconstrain in another way.
AGAINST_R = ("unknown variance", "Poisson rates, 20", "hierarchy, 100")


def miss(name: str, seed: int) -> tuple[float, float]:
    case = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        found = bd.marginal_likelihood(
            case.write(Path(folder)), case.data, engine="embedded", rng=seed
        )
    return found.log_value - case.log_marginal, found.error


def rms(values: object) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def coverage(seeds: int) -> None:
    def row(name: str) -> list[str]:
        misses, errors = np.transpose(list(pool.map(partial(miss, name), range(seeds))))
        covered = np.mean(np.abs(misses) < 1.96 * errors)
        return [
            name,
            f"{rms(misses):.2g}",
            f"{rms(errors):.2g}",
            f"{covered:.1%}",
            f"{misses[0] / errors[0]:+.1f}",
        ]

    with ProcessPoolExecutor() as pool:
        header = ("Program", "RMSE", "Stated error", "95% coverage", "First seed, in errors")
        print_table(f"Closed forms, {seeds} seeds", header, map(row, CASES))


def targets() -> dict[str, tuple[Program, str, float]]:
    """Each program with its data and its true log marginal likelihood."""
    grip, latte = (pd.read_csv(ROOT / "examples" / f"{name}.csv") for name in ("grip", "latte"))
    shops, long = (latte.test, latte.control), {"engine": "embedded", "draws": 250_000, "rng": 1}
    fits = {
        "paired (grip)": bd.ttest_paired(grip.after, grip.before, rng=1),
        "independent (latte)": bd.ttest_independent(*shops, rng=1),
        **{
            f"{f} (latte)": bd.two_groups(*shops, family=f, **long)
            for f in ("student_t", "normal", "gamma", "gamma_shape_rate")
        },
    }
    found = {}
    for name, result in fits.items():
        program = result.fit.model.program
        data = program.data(program.h1_parts[0], program.rows)
        found[name] = program.source, data, result.marginal_likelihood.log_value
    for name in AGAINST_R:
        code, data, truth = CASES[name]
        found[name] = Program("model", with_constants(code)), stan_json(data), truth
    return found


def against_r(
    name: str, program: Program, data: str, truth: float, seeds: int, folder: Path
) -> list[str]:
    density, misses, taken = embedded.density(program, data), [], 0.0
    (folder / "model.stan").write_text(program.source)
    (folder / "data.json").write_text(data)
    for seed in range(seeds):
        draws = embedded.sample(program, data, SAMPLING, seed, None)
        points = density.unconstrain(np.column_stack([draws[n].ravel() for n in density.names]))
        start = time.perf_counter()
        by_chain = points.reshape(4, -1, density.size), density(points).reshape(4, -1)
        misses.append(
            bridge_sample(*by_chain, density, np.random.default_rng(seed)).log_value - truth
        )
        taken += (time.perf_counter() - start) / seeds
        points.tofile(folder / f"draws-{seed}.bin")
    script = ["Rscript", Path(__file__).with_suffix(".R"), str(seeds), str(density.size)]
    theirs = np.loadtxt(
        subprocess.check_output(script, cwd=folder, text=True).splitlines()[-seeds:]
    )
    errors = [rms(misses), rms(theirs[:, 0] - truth), rms(theirs[:, 1] - truth)]
    times = [taken, *theirs[:, 2:].mean(axis=0)]
    return [name, *(f"{error:.2g}" for error in errors), *map(duration, times)]


def r(seeds: int) -> None:
    header = ("Model", "Our RMSE", "R's default", "R's Warp-III", "Our time", "Default", "Warp-III")
    with tempfile.TemporaryDirectory() as folder:
        rows = (against_r(name, *target, seeds, Path(folder)) for name, target in targets().items())
        print_table(f"Against bridgesampling, {seeds} sets of 4 × 2,000 draws", header, rows)


if __name__ == "__main__":
    study, seeds = {"coverage": (coverage, 200), "r": (r, 40)}[sys.argv[1]]
    study(int(sys.argv[2]) if sys.argv[2:] else seeds)
