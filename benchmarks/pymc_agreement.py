"""How closely each built-in model agrees with its PyMC twin, as a Markdown table.

    python benchmarks/pymc_agreement.py

tests/models/test_pymc.py asserts on these same measurements, and prints this table too when run
with `-m slow -s`.
"""

import logging
import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
from arviz_stats.base import array_stats
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import special

import bayesdiff as bd
from bayesdiff.core.arrays import Array, Draws
from bayesdiff.fit.hypotheses import target_of

EXAMPLES = Path(__file__).parents[1] / "examples"
sys.path.insert(0, str(EXAMPLES))

import pymc_twins  # noqa: E402

SEED = 1
POINTS = 20
SMC_RUNS = 10
SMC_PARTICLES = 1000
QUANTILES = (0.1, 0.5, 0.9)


class Estimate(NamedTuple):
    """A number and its Monte Carlo standard error."""

    value: float
    error: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ± {self.error:.1g}"


class Pair(NamedTuple):
    ours: Estimate
    theirs: Estimate

    @property
    def errors_apart(self) -> float:
        gap = abs(self.ours.value - self.theirs.value)
        return gap / math.hypot(self.ours.error, self.theirs.error)


def _both(quantities: Draws, name: str) -> Array:
    return np.stack([quantities[f"{name}_x"], quantities[f"{name}_y"]], axis=-1)


def _common_variance(quantities: Draws) -> Array:
    return 2 / (quantities["sigma_x"] ** -2 + quantities["sigma_y"] ** -2)


def _in_twin_terms(name: str, dimensions: int, quantities: Draws, samples: Any) -> Array:
    """A free variable of a twin, from the quantities that bayesdiff reports."""
    derived: dict[str, Callable[[], Array]] = {
        "log_sigma": lambda: np.log(quantities["sigma"]),
        "mu_offset": lambda: _both(quantities, "mu").mean(axis=-1) - np.concatenate(samples).mean(),
        "log_variance": lambda: np.log(_common_variance(quantities)),
        "common_sd": lambda: np.sqrt(_common_variance(quantities)),
        "nu_minus_one": lambda: quantities["nu"] - 1,
        "nu_minus_two": lambda: quantities["nu"] - 2,
        "level": lambda: np.sqrt(_both(quantities, "mu").prod(axis=-1)),
        "cv_level": lambda: np.sqrt(_both(quantities, "cv").prod(axis=-1)),
        "cv_ratio": lambda: quantities["cv_x"] / quantities["cv_y"],
        "rho": lambda: _common_variance(quantities) / quantities["sigma_x"] ** 2 / 2,
        "mu": lambda: quantities["mu_x"],
    }
    if name == "mu_offsets":
        return _both(quantities, "mu") - [np.mean(sample) for sample in samples]
    if name == "log_sd":
        return np.log(_both(quantities, "sigma"))
    if dimensions:
        return _both(quantities, name)
    return derived[name]() if name in derived else quantities[name]


def _log_jacobian(transform: Callable[[Array], Array], point: Array) -> float:
    """By five-point differences, so that no Jacobian is derived here as well as in Stan."""
    step = 1e-3
    columns = [
        8 * (transform(point + move) - transform(point - move))
        - (transform(point + 2 * move) - transform(point - 2 * move))
        for move in step * np.eye(len(point))
    ]
    return float(np.linalg.slogdet(np.array(columns) / (12 * step)).logabsdet)


def _estimate(draws: Array, method: str, prob: float | None = None) -> Estimate:
    """The mean, SD or a quantile of draws shaped (chain, draw)."""
    value = np.quantile(draws, prob) if prob else {"mean": np.mean, "sd": np.std}[method](draws)
    return Estimate(float(value), float(array_stats.mcse(draws, method=method, prob=prob)))


def _elpd_error(idata: Any) -> float:
    """The Monte Carlo error of importance-sampled elpd, by the delta method."""
    weights = special.softmax(-idata.log_likelihood["obs"].to_numpy(), axis=(0, 1))
    influence = weights.sum(axis=-1)
    return _estimate(influence * influence.size, "mean").error


@dataclass(eq=False)
class Case:
    """A model and data, on both sides. Each side is fitted once, when it is first needed."""

    name: str
    entry_point: Callable[..., bd.Result]
    make_twin: Callable[..., pm.Model]
    samples: tuple[Array, ...]
    options: dict[str, Any] = field(default_factory=dict)
    twin_options: dict[str, Any] | None = None
    proper: bool = True
    make_estimates_twin: Callable[..., pm.Model] | None = None

    def twin(self, **changes: Any) -> pm.Model:
        options = self.options if self.twin_options is None else self.twin_options
        return self.make_twin(*self.samples, **options, **changes)

    def estimates_twin(self) -> pm.Model:
        return self.make_estimates_twin(*self.samples) if self.make_estimates_twin else self.twin()

    @cached_property
    def result(self) -> bd.Result:
        return self.entry_point(*self.samples, **self.options, rng=SEED, progress=False)

    @cached_property
    def idata(self) -> Any:
        with self.estimates_twin():
            idata = pm.sample(
                2000, chains=4, cores=1, target_accept=0.9, random_seed=SEED, progressbar=False
            )
            pm.compute_log_likelihood(idata, progressbar=False)
        return idata

    def _twin_point(self, twin: pm.Model, quantities: Draws) -> Draws:
        return {
            rv.name: _in_twin_terms(rv.name, rv.ndim, quantities, self.samples)
            for rv in twin.free_RVs
        }

    @cached_property
    def log_density_gap(self) -> float:
        """The largest gap at random points, under H1 and H0, with every constant kept."""
        program = self.result.fit.model.program
        (alternative,), null = program.h1_parts, program.null_part
        gaps = self._gaps(alternative, self.twin())
        if null:
            gaps += self._gaps(null, self.twin(effect=False))
        return float(np.abs(gaps).max())

    def _gaps(self, part: Any, twin: pm.Model) -> list[float]:
        program, sampling = self.result.fit.model.program, self.result.fit.sampling
        sampler = target_of(program, part, sampling)
        names = sampler.density.model.param_names(include_tp=True, include_gq=True)
        # Python mode: a few points do not repay a C compile.
        twin_density = remove_value_transforms(twin).compile_logp(mode="FAST_COMPILE")

        def twin_point(point: Array) -> Draws:
            values = sampler.density.constrain(point[None], seed=0)[0]
            written = dict(zip(names, values, strict=True))
            return self._twin_point(twin, written | program.reported(written))

        def flat_twin_point(point: Array) -> Array:
            return np.hstack(list(twin_point(point).values()))

        # Twice as scattered as the posterior, to reach its tails.
        mode, rng = sampler.modes[0], np.random.default_rng(SEED)
        points = rng.multivariate_normal(mode.centre, 4 * mode.covariance, POINTS)
        return [
            ours - twin_density(twin_point(point)) - _log_jacobian(flat_twin_point, point)
            for point, ours in zip(points, sampler.density(points), strict=True)
        ]

    @cached_property
    def summaries(self) -> dict[str, Pair]:
        """The mean and SD of mean_diff, and quantiles of every free parameter."""
        posterior, reported = self.idata.posterior, self.result.summary().loc["mean_diff"]
        pairs = {
            f"mean_diff {method}": Pair(
                Estimate(reported[method], reported[f"mcse_{method}"]),
                _estimate(posterior["mean_diff"].to_numpy(), method),
            )
            for method in ("mean", "sd")
        }
        draws = self.result.fit.sampled.posterior.table | self.result.fit.draws
        # Quantiles, because sigma has no variance where nu can come near 2.
        for name, ours in self._twin_point(self.estimates_twin(), draws).items():
            sides = np.atleast_3d(ours, posterior[name].to_numpy())
            for index in range(sides[0].shape[-1]):
                for prob in QUANTILES:
                    estimates = (_estimate(side[..., index], "quantile", prob) for side in sides)
                    pairs[f"{name}[{index}] {prob:.0%}"] = Pair(*estimates)
        return pairs

    @cached_property
    def elpd(self) -> Pair:
        return Pair(
            Estimate(self.result.loo().elpd, _elpd_error(self.result.to_arviz())),
            Estimate(float(az.loo(self.idata).elpd), _elpd_error(self.idata)),
        )

    @cached_property
    def log_marginal(self) -> Pair:
        with self.twin():
            idata = pm.sample_smc(
                SMC_PARTICLES,
                # The default kernel and threshold run low, by 0.3 on the data with a stray value.
                kernel=pm.smc.MH,
                threshold=0.8,
                chains=SMC_RUNS,
                cores=1,
                random_seed=SEED,
                progressbar=False,
                compute_convergence_checks=False,
            )
        # Runs differ in their number of stages, and every stage but the last holds NaN.
        stages = np.hstack(list(idata.sample_stats["log_marginal_likelihood"].to_numpy().flat))
        runs = stages[~np.isnan(stages.astype(float))].astype(float)
        # SMC is unbiased for the marginal likelihood, not for its log.
        log_mean = special.logsumexp(runs) - math.log(SMC_RUNS)
        error = np.exp(runs - log_mean).std(ddof=1) / math.sqrt(SMC_RUNS)
        ours = self.result.marginal_likelihood
        return Pair(Estimate(ours.log_value, ours.error), Estimate(log_mean, error))


def _cases() -> list[Case]:
    grip, latte = (pd.read_csv(EXAMPLES / f"{name}.csv") for name in ("grip", "latte"))
    gains = (grip["after"] - grip["before"]).to_numpy()
    cups = latte["test"].to_numpy(), latte["control"].to_numpy()
    # Unlike sizes and spreads, or a swap of x and y could go unseen.
    rng = np.random.default_rng(SEED)
    skewed = rng.gamma(4, 3, 25), rng.gamma(6, 1.5, 16)
    zeros = np.append(skewed[0], np.zeros(6)), np.append(skewed[1], np.zeros(11))
    stray = np.append(skewed[0] - 11, 999), skewed[1] - 9
    answers = rng.binomial(1, 0.7, 30), rng.binomial(1, 0.4, 30)

    def paired(name: str, **options: str) -> Case:
        proper = options.get("sigma_prior") == "half_normal"
        twin = pymc_twins.paired
        return Case(f"paired, {name}", bd.ttest_one_sample, twin, (gains,), options, proper=proper)

    def independent(name: str, **options: Any) -> Case:
        sides = bd.ttest_independent, pymc_twins.independent
        return Case(f"independent, {name}", *sides, skewed, options, proper=False)

    def best(name: str, samples: tuple[Array, ...], **options: Any) -> Case:
        return Case(f"two groups, {name}", bd.two_groups, pymc_twins.best, samples, options)

    def gamma(family: str, twin: Any, samples: tuple[Array, ...], **options: bool) -> Case:
        name = f"two groups, {family}"
        return Case(name, bd.two_groups, twin, samples, {"family": family}, options)

    robust = {"family": "student_t"}
    return [
        paired("normal"),
        paired("student_t", **robust),
        paired("normal, half_normal", sigma_prior="half_normal"),
        paired("student_t, half_normal", sigma_prior="half_normal", **robust),
        Case("paired, binomial", bd.ttest_paired, pymc_twins.mcnemar, answers),
        independent("normal"),
        independent("normal, equal_var", equal_var=True),
        independent("student_t", **robust),
        independent(
            "student_t, equal_var, half_normal", equal_var=True, sigma_prior="half_normal", **robust
        ),
        Case(
            "two groups, mean",
            bd.two_groups,
            pymc_twins.independent,
            cups,
            proper=False,
            make_estimates_twin=pymc_twins.mean,
        ),
        best("student_t", cups, **robust),
        best("student_t, expected_diff, lower", stray, expected_diff=5, lower=-1, **robust),
        best("normal", cups, family="normal"),
        # Not the latte data: they are so precise that SMC's runs scatter by 0.5 or more.
        gamma("gamma", pymc_twins.gamma, skewed),
        gamma("hurdle_gamma", pymc_twins.gamma, zeros, hurdle=True),
        gamma("gamma_shape_rate", pymc_twins.gamma_shape_rate, skewed),
        Case(
            "two groups, binomial",
            bd.two_groups,
            pymc_twins.binomial,
            tuple(1.0 * (group > 11) for group in skewed),
            twin_options={"shape": 1},
            make_estimates_twin=pymc_twins.binomial,
        ),
        gamma(
            "negative_binomial",
            pymc_twins.negative_binomial,
            tuple(np.floor(g**2 / 40) for g in skewed),
        ),
    ]


CASES = {case.name: case for case in _cases()}


def table(cases: Iterable[Case]) -> str:
    header = ["Model", "Largest log-density gap", "mean_diff", "PyMC's", "elpd", "PyMC's"]
    header += ["Log marginal", "SMC's"]
    rows = [header, ["---"] + ["---:"] * (len(header) - 1)]
    for case in cases:
        marginals = case.log_marginal if case.proper else ("improper prior", "–")
        numbers = *case.summaries["mean_diff mean"], *case.elpd, *marginals
        rows.append([case.name, f"{case.log_density_gap:.0e}", *map(str, numbers)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    logging.getLogger("pymc").setLevel(logging.WARNING)
    print(table(CASES.values()))
