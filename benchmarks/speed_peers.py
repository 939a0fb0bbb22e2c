"""bayesdiff against its peers, on the same work."""

import compileall
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pingouin
import pymc_runs
import speed_bulk
from measuring import ROOT, Timed, print_ratios, seconds
from scipy import stats

import bayesdiff as bd
from bayesdiff.core.inputs import two_samples
from bayesdiff.engines import cmdstan, settle
from bayesdiff.fit.hypotheses import target_of
from bayesdiff.models.choice import two_group_model

GRIP, LATTE = (pd.read_csv(ROOT / "examples" / f"{name}.csv") for name in ("grip", "latte"))
LATTE_MODELS = [
    {"family": "student_t"},
    {"expected_diff": 50},
    {"lower": 0},
    {"family": "gamma_shape_rate"},
]


def grip(engine: str) -> str:
    return str(bd.ttest_paired(GRIP.after, GRIP.before, sigma_prior="half_normal", engine=engine))


def latte(engine: str) -> pd.DataFrame:
    fit = partial(bd.two_groups, LATTE.test, LATTE.control, engine=engine)
    return bd.compare({str(options): fit(**options) for options in LATTE_MODELS})


def fastest(times: dict[str, float]) -> tuple[str, float]:
    sampler = min(times, key=times.__getitem__)
    return f"PyMC ({sampler} sampler)", times[sampler]


def examples(names: tuple[str, ...] = ("Grip", "Latte")) -> Iterator[Timed]:
    for name in names:
        ours = {"Grip": grip, "Latte": latte}[name]
        theirs = getattr(pymc_runs, name.lower())
        peer = fastest({s: seconds(partial(theirs, s), 3) for s in pymc_runs.SAMPLERS})
        for engine in ("embedded", "cmdstan") if cmdstan.installation() else ("embedded",):
            yield f"{name}, warm, {engine}", seconds(partial(ours, engine), 9), *peer


def whole_process() -> Iterator[Timed]:
    def run(*command: object) -> None:
        subprocess.run(list(map(str, command)), check=True, capture_output=True)

    compileall.compile_dir(Path(bd.__file__).parent, quiet=1)  # as an install does
    script = Path(pymc_runs.__file__)
    peer = fastest(
        {s: seconds(partial(run, sys.executable, script, s), 3) for s in pymc_runs.SAMPLERS}
    )
    arguments = ROOT / "examples" / "grip.csv", "after", "before", "--sigma-prior=half_normal"
    command = partial(
        run, sys.executable, "-m", "bayesdiff", "paired", *arguments, "--engine=embedded"
    )
    yield "Grip, a whole process", seconds(command, 9), *peer


def effective_draws() -> Iterator[Timed]:
    compiled = nutpie.compile_pymc_model(pymc_runs.pymc_twins.best(LATTE.test, LATTE.control))
    sampling = settle(engine="embedded")

    def theirs() -> np.ndarray:
        return nutpie.sample(
            compiled, draws=2000, chains=4, progress_bar=False
        ).posterior.mean_diff.values

    def posterior_only() -> np.ndarray:
        samples = two_samples(LATTE.test, LATTE.control, "raise")
        program = two_group_model(samples, "student_t").program
        target = target_of(program, program.h1_parts[0], sampling)
        return target.draw(sampling, np.random.default_rng())["mean_diff"]

    def whole_fit(sampler: str = "nuts") -> np.ndarray:
        result = bd.two_groups(
            LATTE.test, LATTE.control, family="student_t", engine="embedded", sampler=sampler
        )
        return result.draws("mean_diff", by_chain=True)

    peer, alone, whole = (
        seconds(work, 15) / np.mean([az.ess(work()) for _ in range(9)])
        for work in (theirs, posterior_only, whole_fit)
    )
    # Sobol points are not independent, so their worth shows only between seeds.
    fits = np.array([whole_fit("importance").ravel() for _ in range(500)])
    taken = seconds(partial(whole_fit, "importance"), 15)
    below = (fits < np.quantile(fits, 0.05)).mean(axis=1)
    for work, ours in (
        ("An effective draw of `mean_diff`, latte t model", alone),
        ("The same, charged for H0, the evidence and the checks", whole),
        ("The same, by importance", taken * fits.mean(axis=1).var() / fits.var()),
        ("The same, by importance, for the 5% quantile", taken * below.var() / (0.05 * 0.95)),
    ):
        yield work, ours, "nutpie, compiled", peer


def in_bulk() -> Iterator[Timed]:
    rng = np.random.default_rng(1)
    t, n = rng.normal(0, 3, 100_000), rng.integers(5, 1000, 100_000)
    some = list(zip(t[:1000].tolist(), n[:1000].tolist(), strict=True))
    ours = seconds(lambda: bd.log_bf_from_t(t, n)) / len(t)
    peer = seconds(lambda: [pingouin.bayesfactor_ttest(*pair) for pair in some]) / len(some)
    yield "`log_bf_from_t`, a value of 100,000", ours, "pingouin", peer
    for side, interval in (("two-sided", "NULL"), ("greater", "c(0, Inf)")):
        script = (
            "suppressMessages(library(BayesFactor));"
            "t <- rnorm(300, 0, 3); n <- sample(5:999, 300);"
            f"f <- function(t, n) ttest.tstat(t, n, nullInterval = {interval}, rscale = 0.707);"
            "cat(system.time(suppressMessages(mapply(f, t, n)))[['elapsed']] / 300)"
        )
        done = shutil.which("Rscript") and subprocess.run(
            ["Rscript", "-e", script], capture_output=True
        )
        if done and done.returncode == 0:
            ours = seconds(partial(bd.log_bf_from_t, t, n, alternative=side), 3) / len(t)
            yield f"The same, {side}", ours, "BayesFactor", float(done.stdout)


def planning() -> Iterator[Timed]:
    def hundred_studies() -> None:
        for study in np.random.default_rng(1).normal(0.5, 1, (100, 200)):
            n = np.arange(10, 201)
            mean = study.cumsum()[9:] / n
            t = mean * np.sqrt(n * (n - 1) / ((study**2).cumsum()[9:] - n * mean**2))
            any(not 0.1 < pingouin.bayesfactor_ttest(*look) < 10 for look in zip(t, n, strict=True))

    ours = seconds(lambda: bd.design(effect=0.5, n=200, sequential=True))
    name = "10,000 sequential studies under each hypothesis, n up to 200"
    yield name, ours, "pingouin, 100 studies under H1", seconds(hundred_studies)


def many_rows() -> Iterator[Timed]:
    x, y = stats.t(4).rvs((2, 50_000), np.random.default_rng(1))
    ours = seconds(lambda: bd.two_groups(x, y, family="student_t", engine="embedded"))
    model = pymc_runs.pymc_twins.best(x, y)
    peer = seconds(partial(pymc_runs.sample, model, "nutpie"), 1, warm=False)
    name = "Student-t fit with its Bayes factor, 1e5 rows"
    yield name, ours, "PyMC (nutpie sampler), draws only", peer


def main() -> None:
    sections = [examples, whole_process, effective_draws]
    sections += [speed_bulk.against_nuts, *speed_bulk.CLOSED_FORMS]
    print_ratios("Against peers", [*sections, in_bulk, planning, many_rows])
