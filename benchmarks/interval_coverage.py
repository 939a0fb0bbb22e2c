"""How often the default's 95% interval holds the true difference in means.

    python benchmarks/interval_coverage.py [REPLICATIONS]

Each replication chooses its family as `two_groups` does and samples that model's posterior, with
2 × 1,000 draws. It skips H0 and the bridges, which play no part in the interval.
"""

import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from measuring import print_table
from scipy import stats

from bayesdiff.core.inputs import two_samples
from bayesdiff.engines import settle
from bayesdiff.fit.model_fit import target_of
from bayesdiff.models.choice import two_group_model
from bayesdiff.numerics.mcmc import hdi

SAMPLING = settle(engine="embedded", chains=2, draws=1000)
Population = tuple[Callable[[int, np.random.Generator], np.ndarray], float]


def plain(shape: stats.rv_continuous) -> Population:
    return shape.rvs, shape.mean()


def rare(share: float, shape: stats.rv_continuous, base: Population | None = None) -> Population:
    """`shape` is added to this share of the base's values, which are otherwise zeros."""
    draw, mean = base or (lambda n, rng: 0, 0)
    return (
        lambda n, rng: draw(n, rng) + shape.rvs(n, rng) * (rng.random(n) < share),
        mean + share * shape.mean(),
    )


SMALL, LARGE, BASE = (14, 30, 500), (30, 500, 5000), plain(stats.norm(100, 10))
SCENARIOS = {
    "Normal, SD 2 against 1": (plain(stats.norm(1, 2)), plain(stats.norm(0, 1)), SMALL),
    "t(3), scale 2 against 1": (plain(stats.t(3, 1, 2)), plain(stats.t(3)), SMALL),
    "Gamma, shape 1 against 4": (plain(stats.gamma(1, 0, 5)), plain(stats.gamma(4)), LARGE),
    "Gamma, shape 12 against 50": (
        plain(stats.gamma(12, 0, 2)),
        plain(stats.gamma(50, 0, 0.5)),
        LARGE,
    ),
    "Lognormal, log SD 1 against 0.5": (plain(stats.lognorm(1)), plain(stats.lognorm(0.5)), LARGE),
    "90% against 85% zeros, else lognormal": (
        rare(0.1, stats.lognorm(1)),
        rare(0.15, stats.lognorm(0.6)),
        LARGE[1:],
    ),
    "Negative binomial against Poisson": (
        plain(stats.nbinom(1, 0.25)),
        plain(stats.poisson(2)),
        LARGE,
    ),
    "0/1, 10% against 4%": (plain(stats.bernoulli(0.1)), plain(stats.bernoulli(0.04)), LARGE[1:]),
    "Normal, 3% against 1% raised": (
        rare(0.03, stats.expon(0, 150), BASE),
        rare(0.01, stats.expon(0, 150), BASE),
        LARGE[1:],
    ),
}


def interval(
    x: np.ndarray, y: np.ndarray, family: str, rng: np.random.Generator
) -> tuple[str, float, float]:
    model = two_group_model(two_samples(x, y, "raise"), family, None, None, None)
    draws = target_of(model, model.alternative_parts()[0], SAMPLING).draw(SAMPLING, rng)
    return model.family, *hdi(draws["mean_diff"], 0.95)


def replicate(name: str, n: int, index: int) -> tuple[str, bool, float, float]:
    """The family, whether its interval covers, its width, and on t(3) data that of student_t."""
    (draw_x, mean_x), (draw_y, mean_y), _ = SCENARIOS[name]
    rng = np.random.default_rng([list(SCENARIOS).index(name), n, index])
    x, y = draw_x(n, rng), draw_y(n, rng)
    family, low, high = interval(x, y, "auto", rng)
    named = (
        interval(x, y, "student_t", rng)[1:]
        if family != "student_t" and "t(3)" in name
        else (low, high)
    )
    return family, low <= mean_x - mean_y <= high, high - low, named[1] - named[0]


def row(pool: ProcessPoolExecutor, name: str, n: int, count: int) -> list[object]:
    outcomes = pool.map(partial(replicate, name, n), range(count), chunksize=25)
    families, covered, widths, named = zip(*outcomes, strict=True)
    taken = ", ".join(f"{k} {v / count:.0%}" for k, v in Counter(families).most_common())
    width = f"{np.median(widths) / np.median(named):.2f}" if "t(3)" in name else ""
    return [name, n, f"{np.mean(covered):.1%}", taken, width]


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 1000
    with ProcessPoolExecutor() as workers:
        rows = (
            row(workers, name, n, replications)
            for name, (*_, sizes) in SCENARIOS.items()
            for n in sizes
        )
        header = ("Data", "n a group", "Coverage", "Family taken", "Width over student_t's")
        print_table(f"{replications} replications", header, rows)
