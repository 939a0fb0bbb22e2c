"""How often the default's 95% interval holds the true difference in means.

    python benchmarks/interval_coverage.py [REPLICATIONS [WORDS OF A SCENARIO'S NAME]]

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
from bayesdiff.fit.hypotheses import target_of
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
UNEQUAL = ((20, 500), (200, 5000))
Sizes = int | tuple[int, int]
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
    "Normal, 2% against none raised by 500": (rare(0.02, stats.norm(500, 10), BASE), BASE, (200,)),
    "Normal, 2% against 2% raised": (*[rare(0.02, stats.expon(0, 150), BASE)] * 2, (200,)),
    "Normal, SD 1 against 2": (plain(stats.norm(1, 1)), plain(stats.norm(0, 2)), UNEQUAL),
    "Gamma, shape 1 against 1.2": (plain(stats.gamma(1)), plain(stats.gamma(1.2)), UNEQUAL),
    "Lognormal, median 1.1 against 1": (
        plain(stats.lognorm(1, 0, 1.1)),
        plain(stats.lognorm(1)),
        UNEQUAL,
    ),
    "94% against 95% zeros, else lognormal": (
        rare(0.06, stats.lognorm(1)),
        rare(0.05, stats.lognorm(1)),
        ((200, 5000),),
    ),
    "0/1, 0.6% against 0.2%": (
        plain(stats.bernoulli(0.006)),
        plain(stats.bernoulli(0.002)),
        (500, (200, 5000)),
    ),
    "Counts, mean 0.3 against 0.2": (
        plain(stats.nbinom(0.3, 0.5)),
        plain(stats.poisson(0.2)),
        (100, (200, 5000)),
    ),
}


def posterior(
    x: np.ndarray, y: np.ndarray, family: str, rng: np.random.Generator
) -> tuple[str, np.ndarray]:
    """The family and the draws of `mean_diff` that `two_groups` gives, without its evidence."""
    model = two_group_model(two_samples(x, y, "raise"), family, None, None, None)
    draws = target_of(model, model.alternative_parts()[0], SAMPLING).draw(SAMPLING, rng)
    return model.family, draws["mean_diff"]


def interval(
    x: np.ndarray, y: np.ndarray, family: str, rng: np.random.Generator
) -> tuple[str, float, float]:
    taken, draws = posterior(x, y, family, rng)
    return taken, *hdi(draws, 0.95)


def replicate(name: str, n: Sizes, index: int) -> tuple[str, bool, float, float]:
    """The family, whether its interval covers, its width, and on t(3) data that of student_t."""
    (draw_x, mean_x), (draw_y, mean_y), _ = SCENARIOS[name]
    sizes = np.ravel(n).tolist()
    rng = np.random.default_rng([list(SCENARIOS).index(name), *sizes, index])
    x, y = draw_x(sizes[0], rng), draw_y(sizes[-1], rng)
    family, low, high = interval(x, y, "auto", rng)
    named = (
        interval(x, y, "student_t", rng)[1:]
        if family != "student_t" and "t(3)" in name
        else (low, high)
    )
    return family, low <= mean_x - mean_y <= high, high - low, named[1] - named[0]


def row(pool: ProcessPoolExecutor, name: str, n: Sizes, count: int) -> list[object]:
    outcomes = pool.map(partial(replicate, name, n), range(count), chunksize=25)
    families, covered, widths, named = zip(*outcomes, strict=True)
    taken = ", ".join(f"{k} {v / count:.0%}" for k, v in Counter(families).most_common())
    width = f"{np.median(widths) / np.median(named):.2f}" if "t(3)" in name else ""
    return [name, " and ".join(map(str, np.ravel(n))), f"{np.mean(covered):.1%}", taken, width]


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 1000
    with ProcessPoolExecutor() as workers:
        rows = (
            row(workers, name, n, replications)
            for name, (*_, sizes) in SCENARIOS.items()
            for n in sizes
            if all(word in name for word in sys.argv[2:])
        )
        header = ("Data", "n a group", "Coverage", "Family taken", "Width over student_t's")
        print_table(f"{replications} replications", header, rows)
