"""Redraw the manual's pictures: python docs/img/make.py"""

from pathlib import Path

import pandas as pd

import bayesdiff as bd

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
LATTE_MODELS = {
    "student_t": {"family": "student_t"},
    "expected_diff=50": {"family": "student_t", "expected_diff": 50},
    "lower=0": {"family": "student_t", "lower": 0},
    "gamma_shape_rate": {"family": "gamma_shape_rate"},
}


def main() -> None:
    grip, latte = (pd.read_csv(EXAMPLES / f"{name}.csv") for name in ("grip", "latte"))
    paired = bd.ttest_paired(grip["after"], grip["before"], rng=1)
    fits = {
        name: bd.two_groups(latte["test"], latte["control"], rng=1, **options)
        for name, options in LATTE_MODELS.items()
    }
    figures = {
        "grip_prior_posterior": bd.plot.prior_posterior(paired),
        "grip_sensitivity": bd.plot.sensitivity(paired),
        "latte_posterior": bd.plot.posterior(fits["student_t"]),
        "latte_compare": bd.plot.compare(bd.compare(fits)),
    }
    for name, figure in figures.items():
        figure.savefig(HERE / f"{name}.png", dpi=110)


if __name__ == "__main__":
    main()
