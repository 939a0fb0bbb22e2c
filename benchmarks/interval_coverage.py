"""How often the default's 95% interval holds the true difference in means.

    python benchmarks/interval_coverage.py [REPLICATIONS [WORDS OF A SCENARIO'S NAME]]

Both the default's interval and Welch's are found on the same data. The default's is exact, so no
sampler runs.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from measuring import print_table
from scipy import stats

from bayesdiff.core.inputs import two_samples
from bayesdiff.models.choice import two_group_model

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
ORDERS = rare(0.002, stats.binom(20, 1), plain(stats.poisson(0.1)))
PRICE, QUICK = stats.uniform(9.99, 1e-300), plain(stats.norm(400, 40))
RATINGS = plain(stats.binom(4, 0.85, 1))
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
    "Orders, 0.2% at a cap of 20, A/A": (ORDERS, ORDERS, (5000, 50_000)),
    "5.5% against 5% pay 9.99": (rare(0.055, PRICE), rare(0.05, PRICE), (500, 50_000)),
    "Reaction times, tail 150 against 50": (
        rare(1, stats.expon(0, 150), QUICK),
        rare(1, stats.expon(0, 50), QUICK),
        (50,),
    ),
    "Ratings, 1 to 5, A/A": (RATINGS, RATINGS, (30, (20, 500))),
    "Lognormal, log SD 1, A/A": (*[plain(stats.lognorm(1))] * 2, UNEQUAL),
    "Lognormal, log SD 1.5, A/A": (*[plain(stats.lognorm(1.5))] * 2, UNEQUAL),
    "70% zeros, else lognormal, A/A": (*[rare(0.3, stats.lognorm(1))] * 2, UNEQUAL),
    "95% zeros, else lognormal, A/A": (*[rare(0.05, stats.lognorm(1))] * 2, UNEQUAL[1:]),
}


def replicate(name: str, n: Sizes, index: int) -> tuple[bool, bool, bool, float]:
    """Whether our interval covers, and Welch's; a 99.9% certain miss; and the widths' ratio."""
    (draw_x, mean_x), (draw_y, mean_y), _ = SCENARIOS[name]
    sizes, truth = np.ravel(n).tolist(), mean_x - mean_y
    rng = np.random.default_rng([list(SCENARIOS).index(name), *sizes, index])
    x, y = draw_x(sizes[0], rng), draw_y(sizes[-1], rng)
    model = two_group_model(two_samples(x, y, "raise"), "auto", None, None, None)
    posterior = model.closed_form.marginal("mean_diff")
    low, high = posterior.hdi(0.95)
    welch = stats.ttest_ind(x, y, equal_var=False).confidence_interval()
    is_certain = abs(posterior.cdf(truth) - 0.5) >= 0.499
    widening = (high - low) / np.ptp(welch) if np.ptp(welch) else np.inf
    return low <= truth <= high, welch.low <= truth <= welch.high, is_certain, widening


def row(pool: ProcessPoolExecutor, name: str, n: Sizes, count: int) -> list[object]:
    *shares, widths = np.transpose(
        [*pool.map(partial(replicate, name, n), range(count), chunksize=50)]
    )
    sizes = " and ".join(f"{size:,}" for size in np.ravel(n))
    return [name, sizes, *(f"{each.mean():.1%}" for each in shares), f"{np.nanmedian(widths):.2f}"]


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 2000
    with ProcessPoolExecutor() as workers:
        rows = (
            row(workers, name, n, replications)
            for name, (*_, sizes) in SCENARIOS.items()
            for n in sizes
            if all(word in name for word in sys.argv[2:])
        )
        header = (
            "Data",
            "n a group",
            "Coverage",
            "Welch's",
            "99.9% sure and wrong",
            "Width over Welch's",
        )
        print_table(f"{replications} replications", header, rows)
