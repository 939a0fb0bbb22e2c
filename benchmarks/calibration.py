"""Simulation-based calibration of the models, as a Markdown table.

    python benchmarks/calibration.py [--replications 400] [--seed 1]

Each replication takes H0 or H1 with equal chance, draws parameters from that prior and data from
them, and fits. The priors are held fixed: the defaults are set from the data, so nothing can be
drawn from them. If the fits are right, then under H1 each true value has a uniform rank among its
posterior draws, and over both hypotheses the posterior probability of H1
averages 1/2.

The default estimates of `two_groups` have other priors than its test, so only their ranks are
checked.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import bayesdiff as bd
from bayesdiff.api.options import fit
from bayesdiff.core.arrays import Array
from bayesdiff.core.hypotheses import Hypotheses
from bayesdiff.core.inputs import group
from bayesdiff.core.samples import Moments
from bayesdiff.models.normal_form import NormalForm
from bayesdiff.models.study import Study
from bayesdiff.models.t_programs import PairedProgram
from bayesdiff.models.t_test import TTest

# Small samples, so that the priors matter, and unlike ones, so that a swap would show.
SIZES = (15, 10)
DRAWS = 500
THINNING = 10  # ranks are uniform only among draws that are nearly independent


class Simulation(NamedTuple):
    """True values by quantity, and a function from sampling options to the fit of their data."""

    truth: dict[str, float]
    fit: Callable[..., bd.Result]


Simulator = Callable[[np.random.Generator, bool], Simulation]


class FixedProgram(PairedProgram):
    unit = 1.0


class FixedForm(NormalForm):
    unit = 1.0

    def _standardised(self, moments: Sequence[Moments]) -> list[Moments]:
        return list(moments)


class FixedPriorPaired(TTest):
    """Sigma's prior is HalfNormal(1) in the data's own units, whatever the sample's SD."""

    @cached_property
    def program(self) -> FixedProgram:
        return FixedProgram(self.study, tuple(self.quantities), self.tested, self._robust, True)

    @cached_property
    def closed_form(self) -> FixedForm | None:
        moments = [self.study.samples[0].moments]
        return None if self._robust else FixedForm(self.study, moments, self.tested.prior, True)


def _by_group(**pairs: Any) -> dict[str, float]:
    return {
        f"{name}_{label}": value
        for name, pair in pairs.items()
        for label, value in zip("xy", pair, strict=True)
    }


def paired(rng: np.random.Generator, effect: bool, *, family: str) -> Simulation:
    delta, sigma = effect * 0.707 * rng.standard_cauchy(), abs(rng.normal())
    truth = {"mean_diff": delta * sigma, "delta": delta, "sigma": sigma}
    if family == "student_t":
        nu = truth["nu"] = 2 + rng.exponential()
        noise = rng.standard_t(nu, SIZES[0]) * math.sqrt((nu - 2) / nu)
    else:
        noise = rng.normal(size=SIZES[0])
    sample = group("d", sigma * (delta + noise), "raise")
    tested = Hypotheses.of(bd.Cauchy(0, 0.707), "two-sided", 0)
    return Simulation(
        truth,
        lambda **options: fit(FixedPriorPaired(Study((sample,)), family, tested, True), options),
    )


def mcnemar(rng: np.random.Generator, effect: bool) -> Simulation:
    changed, log_odds = rng.beta(0.5, 0.5), effect * rng.logistic()
    signs = np.where(rng.logistic(size=SIZES[0]) < log_odds, 1, -1)
    d = signs * (rng.random(SIZES[0]) < changed)
    truth = {"mean_diff": changed * math.tanh(log_odds / 2), "changed": changed}
    return Simulation(truth | {"log_odds_ratio": log_odds}, partial(bd.ttest_paired, d > 0, d < 0))


def best(
    rng: np.random.Generator, effect: bool, *, family: str, lower: float | None = None
) -> Simulation:
    locs, scales = np.array([11.0, 10.0]), np.array([2.0, 1.0])
    priors = _by_group(mu=map(bd.Normal, locs, scales, strict=True)) | {"sigma": bd.Uniform(0.5, 3)}
    if not effect:
        # Given that the means are equal, their density is the product of the two priors.
        precisions = scales**-2
        locs, scales = np.average(locs, weights=precisions), precisions.sum() ** -0.5
    mu = rng.normal(locs, scales)
    while lower is not None and np.min(mu) < lower:
        mu = rng.normal(locs, scales)
    mu, sigma = np.broadcast_to(mu, 2), rng.uniform(0.5, 3, 2)
    truth = {"mean_diff": mu[0] - mu[1]} | _by_group(mu=mu, sigma=sigma)
    if family == "student_t":
        priors["nu"], truth["nu"] = bd.Exponential(1 / 29), 1 + rng.exponential(29)
        noise = [rng.standard_t(truth["nu"], n) for n in SIZES]
    else:
        noise = [rng.normal(size=n) for n in SIZES]
    x, y = (mu[index] + sigma[index] * noise[index] for index in (0, 1))
    return Simulation(
        truth, partial(bd.two_groups, x, y, family=family, priors=priors, lower=lower)
    )


def gamma(rng: np.random.Generator, effect: bool, *, family: str) -> Simulation:
    priors = {
        "level": bd.LogNormal(20, 1),
        "log_ratio": bd.StudentT(3, 0, 1),
        "cv": bd.LogNormal(0.4, 0.7),
    }
    level, log_ratio = rng.lognormal(math.log(20), 1), effect * rng.standard_t(3)
    mu = level * np.exp([log_ratio / 2, -log_ratio / 2])
    cv, rate = rng.lognormal(math.log(0.4), 0.7, 2), np.ones(2)
    truth = {"mean_diff": mu[0] - mu[1], "log_ratio": log_ratio} | _by_group(mu=mu, cv=cv)
    if family == "hurdle_gamma":
        priors["rate"], rate = bd.Beta(9, 3), rng.beta(9, 3, 2)
        truth |= _by_group(rate=rate)
    x, y = (
        rng.gamma(cv[i] ** -2, mu[i] / rate[i] * cv[i] ** 2, n) * (rng.random(n) < rate[i])
        for i, n in enumerate(SIZES)
    )
    return Simulation(truth, partial(bd.two_groups, x, y, family=family, priors=priors))


def gamma_shape_rate(rng: np.random.Generator, effect: bool) -> Simulation:
    shape, rate = rng.exponential(10, (2, 2))
    mu = shape / rate
    truth = {"mean_diff": mu[0] - mu[1]} | _by_group(shape=shape, rate=rate)
    x, y = (rng.gamma(shape[i], 1 / rate[i], n) for i, n in enumerate(SIZES))
    priors = dict.fromkeys(("shape", "rate"), bd.Exponential(0.1))
    return Simulation(truth, partial(bd.two_groups, x, y, family="gamma_shape_rate", priors=priors))


def binomial(rng: np.random.Generator, effect: bool) -> Simulation:
    # Given that the rates are equal, their density is the product of the two priors.
    mu = rng.beta(2, 4, 2) if effect else np.full(2, rng.beta(3, 7))
    successes, priors = rng.binomial(SIZES, mu), {"mu": bd.Beta(2, 4)}
    truth = {"mean_diff": mu[0] - mu[1]} | _by_group(mu=mu)
    return Simulation(truth, partial(bd.proportions, successes, SIZES, priors=priors))


def default_rates(rng: np.random.Generator, effect: bool) -> Simulation:
    mu = rng.beta(0.5, 0.5, 2)
    truth = {"mean_diff": mu[0] - mu[1]} | _by_group(mu=mu)
    return Simulation(truth, partial(bd.proportions, rng.binomial(SIZES, mu), SIZES))


def default_means(rng: np.random.Generator, effect: bool) -> Simulation:
    """Wide priors stand in for the flat ones. The sizes are equal, so that neither arm borrows."""
    mu, sigma = rng.normal(0, 100, 2), np.exp(rng.uniform(-2, 2, 2))
    x, y = rng.normal(mu, sigma, (SIZES[1], 2)).T
    truth = {"mean_diff": mu[0] - mu[1]} | _by_group(mu=mu)
    return Simulation(truth, partial(bd.two_groups, x, y))


def negative_binomial(rng: np.random.Generator, effect: bool) -> Simulation:
    priors = {
        "level": bd.LogNormal(4, 0.7),
        "log_ratio": bd.Normal(0, 0.7),
        "cv": bd.LogNormal(0.6, 0.5),
    }
    halves, log_ratio = np.array([0.5, -0.5]), effect * rng.normal(0, 0.7)
    mu = rng.lognormal(math.log(4), 0.7) * np.exp(log_ratio * halves)
    cv = rng.lognormal(math.log(0.6), 0.5) * np.exp(rng.normal() * halves)
    x, y = (rng.poisson(rng.gamma(cv[i] ** -2, mu[i] * cv[i] ** 2, n)) for i, n in enumerate(SIZES))
    truth = {"mean_diff": mu[0] - mu[1], "log_ratio": log_ratio} | _by_group(mu=mu, cv=cv)
    return Simulation(
        truth, partial(bd.two_groups, x, y, family="negative_binomial", priors=priors)
    )


MODELS: dict[str, Simulator] = {
    "paired, normal, half_normal": partial(paired, family="normal"),
    "paired, student_t, half_normal": partial(paired, family="student_t"),
    "two groups, student_t": partial(best, family="student_t"),
    "two groups, normal": partial(best, family="normal"),
    "two groups, normal, lower": partial(best, family="normal", lower=10),
    "two groups, gamma": partial(gamma, family="gamma"),
    "two groups, hurdle_gamma": partial(gamma, family="hurdle_gamma"),
    "two groups, gamma_shape_rate": gamma_shape_rate,
    "two groups, binomial": binomial,
    "two groups, negative_binomial": negative_binomial,
    "two groups, binomial, default estimates": default_rates,
    "two groups, mean, default estimates": default_means,
    "paired, binomial": mcnemar,
}
WITHOUT_NULL = (gamma_shape_rate, default_rates, default_means)


def _uniform_rank(draws: Array, truth: float, rng: np.random.Generator) -> float:
    """The rank, spread evenly over its share of (0, 1) so that a continuous test is exact."""
    return (np.sum(draws < truth) + rng.random()) / (draws.size + 1)


def calibrate(simulate: Simulator, replications: int, seed: list[int]) -> list[str]:
    """The cells of a model's row. A fit that reports a problem counts like any other."""
    has_null = simulate not in WITHOUT_NULL
    ranks, probabilities, refused, withheld = defaultdict(list), [], 0, 0
    for replication in range(replications):
        rng = np.random.default_rng([*seed, replication])
        effect = rng.random() < 0.5 or not has_null
        simulation = simulate(rng, effect)
        try:
            result = simulation.fit(draws=DRAWS, rng=rng, progress=False)
        except bd.InputError:
            refused += 1
            continue
        for name, truth in simulation.truth.items() if effect else ():
            ranks[name].append(_uniform_rank(result.draws(name)[::THINNING], truth, rng))
        try:
            if factor := result.bayes_factor:
                probabilities.append(factor.probability())
        except bd.EvidenceError:
            withheld += 1
    tests = (f"{name} {stats.kstest(own, 'uniform').pvalue:.3f}" for name, own in ranks.items())
    mean = f"{np.mean(probabilities):.3f} ± {stats.sem(probabilities):.3f}" if has_null else "no H0"
    return [str(len(ranks["mean_diff"])), ", ".join(tests), mean, str(refused), str(withheld)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replications", type=int, default=400, help="for each model")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a part of the models' names")
    arguments = parser.parse_args()
    print(
        "| Model | Fits under H1 | Uniform ranks: Kolmogorov-Smirnov p | Mean P(H1) ± SE "
        "| Data refused | Bayes factor withheld |\n| --- | ---: | --- | ---: | ---: | ---: |"
    )
    for index, (name, simulate) in enumerate(MODELS.items()):
        if arguments.only not in name:
            continue
        cells = calibrate(simulate, arguments.replications, [arguments.seed, index])
        print(f"| {' | '.join([name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
