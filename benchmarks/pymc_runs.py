"""The two worked examples as their tutorials run them in PyMC.

As a script, it runs the grip example once: python benchmarks/pymc_runs.py SAMPLER
"""

import logging
import sys
import warnings
from pathlib import Path
from typing import Any

import arviz as az
import pandas as pd
import pymc as pm

EXAMPLES = Path(__file__).parents[1] / "examples"
sys.path.insert(0, str(EXAMPLES))

import pymc_twins  # noqa: E402

SAMPLERS = ("pymc", "nutpie")
logging.getLogger("pymc").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module="pymc|pytensor|numba|arviz|nutpie")


def sample(model: pm.Model, sampler: str) -> Any:
    return pm.sample(
        2000, chains=4, cores=2, model=model, nuts_sampler=sampler, progressbar=False, random_seed=1
    )


def grip(sampler: str) -> None:
    table = pd.read_csv(EXAMPLES / "grip.csv")
    h1, h0 = (
        pymc_twins.paired(table.after - table.before, sigma_prior="half_normal", effect=effect)
        for effect in (True, False)
    )
    sample(h1, sampler)
    for model in (h1, h0):
        pm.sample_smc(
            8000, chains=2, cores=2, threshold=0.8, model=model, progressbar=False, random_seed=1
        )


def latte(sampler: str) -> Any:
    table = pd.read_csv(EXAMPLES / "latte.csv")
    shops = table.test, table.control
    models = {
        "weak": pymc_twins.best(*shops),
        "informative": pymc_twins.best(*shops, expected_diff=50),
        "truncated": pymc_twins.best(*shops, lower=0),
        "gamma": pymc_twins.gamma_shape_rate(*shops),
    }
    fits = {name: sample(model, sampler) for name, model in models.items()}
    for name, fit in fits.items():
        pm.compute_log_likelihood(fit, model=models[name], progressbar=False)
    return az.compare(fits)


if __name__ == "__main__":
    grip(sys.argv[1])
