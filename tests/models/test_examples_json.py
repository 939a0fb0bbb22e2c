"""Each program, with the raw data beside it, is all that an R user needs."""

import json
import math
import re
import shutil
import subprocess

import numpy as np
import pytest
from scipy import stats
from support import ROOT, assert_agree

import bayesdiff as bd
from bayesdiff.models.program import stan_column
from bayesdiff.numerics.mcmc import mean_error

STAN = ROOT / "stan"
CALLS = {
    "paired": lambda grip, latte: bd.ttest_paired(*grip, rng=1),
    "mcnemar": lambda grip, latte: bd.ttest_paired(
        *(each > grip[1].median() for each in grip), rng=1
    ),
    "independent": lambda grip, latte: bd.ttest_independent(*latte, rng=1),
    "adjusted": lambda grip, latte: bd.ttest_independent(
        "price",
        data={
            "price": np.r_[latte],
            "shop": np.repeat(["test", "control"], 14),
            "day": [*range(14)] * 2,
            "weekend": [0, 0, 0, 0, 0, 1, 1] * 4,
        },
        by="shop",
        control="control",
        covariates=["day", "weekend"],
        rng=1,
    ),
    "mean": lambda grip, latte: bd.two_groups(*latte, rng=1),
    "best": lambda grip, latte: bd.two_groups(*latte, family="student_t", lower=0, rng=1),
    "gamma": lambda grip, latte: bd.two_groups(*latte, family="gamma", rng=1),
    "gamma_shape_rate": lambda grip, latte: bd.two_groups(*latte, family="gamma_shape_rate", rng=1),
    "binomial": lambda grip, latte: bd.two_groups(*(shop > 465 for shop in latte), rng=1),
    "negative_binomial": lambda grip, latte: bd.two_groups(
        *((shop - 440).abs() // 4 for shop in latte), family="negative_binomial", rng=1
    ),
}


def example_data(result):
    program = result.fit.model.program
    return json.loads(program.data(program.h1_parts[0], program.study.samples, "log_lik", "y_rep"))


@pytest.fixture(scope="module", params=sorted(path.stem for path in STAN.glob("*.stan")))
def example(request, grip, latte):
    name = request.param
    return name, json.loads((STAN / f"{name}.json").read_text()), CALLS[name](grip, latte)


def test_the_example_is_the_raw_data_of_a_call(example):
    _, data, result = example
    expected = example_data(result)
    assert list(data) == list(expected)
    assert all(np.shape(value) != (1,) for value in data.values())  # R would read a scalar
    for name, value in data.items():
        np.testing.assert_allclose(np.array(value, float), np.array(expected[name], float), 1e-5)


def test_fit_stan_gives_the_built_in_fits_posterior_and_evidence(example):
    name, data, result = example
    program, runs = result.fit.model.program, result.fit.sampled.runs
    own = bd.fit_stan(STAN / f"{name}.stan", data, improper=True, rng=1)
    ours, theirs = runs.alternative.evidence(), own.marginal_likelihood
    assert own.problems == theirs.problems == ()
    assert bool(theirs.improper) == bool(ours.improper)
    assert_agree(ours.log_value, theirs.log_value, ours.error, theirs.error)
    if runs.unrestricted is not runs.alternative:  # the estimates have priors of their own
        own = bd.fit_stan(
            STAN / f"{name}.stan", data | program.settings(program.estimates_part), rng=1
        )
    table = {stan_column(quantity): own.draws(quantity) for quantity in own.quantities}
    for quantity, draws in program.reported(table).items():
        row = result.summary().loc[quantity]
        share = np.mean(draws < row["median"])
        assert_agree(share, 0.5, 0.5 / math.sqrt(row["ess_bulk"]), 0.5 / math.sqrt(1000))
    assert len(own.loo().pointwise) == sum(result.fit.model.study.sizes)


@pytest.mark.parametrize("family", ["student_t", "normal", "gamma", "hurdle_gamma"])
def test_log_lik_and_y_rep_are_scipys(family):
    x, y = np.random.default_rng(1).gamma(3, 2, (2, 25))
    x[:9] *= family != "hurdle_gamma"
    result = bd.two_groups(x, y, family=family, draws=500, rng=1)
    draw = result.fit.sampled.posterior.likeliest()
    q = {name: values.item() for name, values in draw.quantities.items()}
    rate = q.get("rate_x", 1)
    if "cv_x" in q:
        shape = stats.gamma(q["cv_x"] ** -2, scale=q["mu_x"] / rate * q["cv_x"] ** 2)
    else:
        shape = stats.t(q.get("nu", np.inf), q["mu_x"], q["sigma_x"])
    expected = np.where(x == 0, np.log(1 - rate or 1), np.log(rate) + shape.logpdf(x))
    samples = result.fit.model.study.samples
    assert draw.log_lik(samples)[0].ravel() == pytest.approx(expected)
    new = draw.y_rep([sample.spaced(5000) for sample in samples], 1)[0].ravel()
    assert_agree(np.mean(new != 0), rate, math.sqrt(rate * (1 - rate) / 5000))
    assert stats.kstest(new[new != 0], shape.cdf).pvalue > 1e-4


@pytest.mark.parametrize("options", [{}, {"null": (-0.2, 0.2)}, {"family": "student_t"}])
def test_the_prior_is_drawn_by_the_program_itself(grip, options):
    result = bd.ttest_paired(*grip, sigma_prior="half_normal", rng=1, **options)
    prior = result.to_arviz().prior
    inner = stats.halfcauchy(0, 0.707).cdf(options.get("null", [0, 0])[1])
    levels = {
        "delta": (stats.halfcauchy(0, 0.707).cdf(abs(prior["delta"])) - inner) / (1 - inner),
        "sigma": stats.halfnorm(0, (grip[0] - grip[1]).std()).cdf(prior["sigma"]),
    }
    for uniform in levels.values():
        assert_agree(uniform.mean(), 0.5, mean_error(uniform))


R_SCRIPT = """
arguments <- commandArgs(TRUE)
data <- jsonlite::fromJSON(sub("stan$", "json", arguments[1]))
program <- rstan::stan_model(arguments[1])
evidence <- function(fit) bridgesampling::bridge_sampler(fit, silent = TRUE)$logml
run <- function(data) rstan::sampling(program, data, iter = 8000, seed = 1, refresh = 0)
fit <- run(data)
row <- rstan::summary(fit)$summary["mean_diff", ]
cat("mean:", row[["mean"]], "\\nerror:", row[["se_mean"]], "\\n")
cat("elpd:", loo::loo(fit)$estimates["elpd_loo", 1], "\\nlog_ml:", evidence(fit), "\\n")
if (!is.null(data$d)) {
  data$half_normal <- 1
  h1 <- evidence(run(data))
  data$has_effect <- 0
  cat("half_normal:", h1 - evidence(run(data)), "\\n")
}
"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_plain_r_gives_our_numbers(example, tmp_path):
    name, _, result = example
    (tmp_path / "plain.R").write_text(R_SCRIPT)
    command = ["Rscript", tmp_path / "plain.R", f"{name}.stan"]
    output = subprocess.check_output(command, cwd=STAN, text=True)
    found = {k: float(v) for k, v in re.findall(r"^(\w+): (\S+) $", output, re.M)}
    ours, evidence = result.summary().loc["mean_diff"], result.marginal_likelihood
    print(name, found, ours["mean"], result.loo().elpd, evidence.log_value)
    assert_agree(found["mean"], ours["mean"], found["error"], ours["mcse_mean"])
    # The benchmarks put the error of R's default bridge at 0.002 to 0.007, and elpd's near 0.06.
    assert_agree(found["log_ml"], evidence.log_value, evidence.error, 0.007)
    assert_agree(found["elpd"], result.loo().elpd, 0.06, 0.06)
    assert_agree(found.get("half_normal", math.log(79.09947)), math.log(79.09947), 0.003)
