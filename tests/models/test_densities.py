"""Each Stan program against SciPy, written in the model's own parameters and the data's units."""

import numpy as np
import pytest
from scipy import stats

import bayesdiff as bd
from bayesdiff.core.hypotheses import Hypotheses
from bayesdiff.core.inputs import two_samples
from bayesdiff.engines import settle
from bayesdiff.engines.base import POINTS
from bayesdiff.fit.hypotheses import target_of
from bayesdiff.models.choice import two_group_model
from bayesdiff.models.program import Part
from bayesdiff.models.study import Study
from bayesdiff.models.t_test import TTest

X = np.array([12.1, 9.4, 15.3, 11.0, 13.8, 10.2, 17.9])
Y = np.array([8.2, 10.1, 7.7, 9.5, 12.4])
ZEROS = np.zeros(3)


def log_likelihood(values, mean, sd, nu):
    if nu is None:
        return stats.norm(mean, sd).logpdf(values).sum()
    return stats.t(nu, mean, sd * np.sqrt((nu - 2) / nu)).logpdf(values).sum()


def t_test_priors(model, part, q, sigma, unit):
    prior, total = model.tested.prior, 0.0
    if part.region:
        shape = stats.t(prior.df, prior.loc, prior.scale)
        low, high = part.region
        kept = (
            shape.sf(low) - shape.sf(high) if low > prior.loc else shape.cdf(high) - shape.cdf(low)
        )
        total += shape.logpdf(q["delta"]) - np.log(kept)
    total += stats.expon(2).logpdf(q["nu"]) if "nu" in q else 0
    return total + (stats.halfnorm(0, unit).logpdf(sigma) if model.half_normal else -np.log(sigma))


def paired(model, part, q):
    total = t_test_priors(model, part, q, q["sigma"], X.std(ddof=1))
    total += log_likelihood(X - 10, q["delta"] * q["sigma"], q["sigma"], q.get("nu"))
    return total, [q["sigma"], q.get("nu"), q["delta"] if part.region else None]


def independent(model, part, q):
    rho, mu = q.get("rho", 0.5), (q["mu_x"] + q["mu_y"]) / 2
    variance = 2 * rho * q["sigma_x"] ** 2
    sd_x, sd_y = np.sqrt(variance / (2 * rho)), np.sqrt(variance / (2 * (1 - rho)))
    half = q["delta"] * np.sqrt((7 * sd_x**2 + 5 * sd_y**2) / 12) / 2
    unit = np.sqrt((6 * X.var(ddof=1) + 4 * Y.var(ddof=1)) / 10)
    total = t_test_priors(model, part, q, np.sqrt(variance), unit)
    total += 0 if model.half_normal else np.log(2)
    total += log_likelihood(X, mu + half, sd_x, q.get("nu"))
    total += log_likelihood(Y, mu - half, sd_y, q.get("nu"))
    delta = q["delta"] if part.region else None
    return total, [mu, np.sqrt(variance), q.get("rho"), q.get("nu"), delta]


def mean(model, part, q):
    sds = np.array([q["sigma_x"], q["sigma_y"]])
    total = (
        stats.norm(q["mu_x"], sds[0]).logpdf(X).sum()
        + stats.norm(q["mu_y"], sds[1]).logpdf(Y).sum()
    )
    own = [q["mu_y"], q["mean_diff"] if part.region else None]
    if part.for_estimates:
        return total, [*own, *np.log(sds**2)]
    pooled = np.sqrt(np.average(sds**2, weights=[7, 5]))
    total += stats.cauchy(0, 0.707 * pooled).logpdf(q["mean_diff"]) if part.region else 0
    precisions = sds**-2
    return total, [*own, np.log(2 / precisions.sum()), precisions[0] / precisions.sum()]


def best(model, part, q):
    both = np.r_[X, Y]
    m, s = both.mean(), 2 * both.std()
    floor = min(s, *(1.4826 * stats.median_abs_deviation(v) for v in (X, Y))) / 1000
    centres = np.array([m + (model.expected_diff or 0), m])
    means, scale = [q["mu_x"], q["mu_y"]], s
    if part.region is None:
        means, centres, scale = means[:1], centres.mean(), s / np.sqrt(2)
    total = (
        stats.truncnorm((model.lower - centres) / scale, np.inf, centres, scale).logpdf(means).sum()
    )
    total += stats.expon(1, 29).logpdf(q["nu"]) if "nu" in q else 0
    for values, group in ((X, "x"), (Y, "y")):
        mu, sigma = q[f"mu_{group}"], q[f"sigma_{group}"]
        total += stats.uniform(floor, 10 * s - floor).logpdf(sigma)
        total += stats.t(q.get("nu", np.inf), mu, sigma).logpdf(values).sum()
    return total, [*means, q["sigma_x"], q["sigma_y"], q.get("nu")]


def gamma(model, part, q):
    data = [sample.values for sample in model.study.samples]
    level = np.sqrt(q["mu_x"] * q["mu_y"])
    ratio = np.log(q["mu_x"] / q["mu_y"]) if part.region else None
    total = stats.lognorm(2, scale=np.sqrt(data[0].mean() * data[1].mean())).logpdf(level)
    total += 0 if ratio is None else stats.t(3).logpdf(ratio)
    for values, group in zip(data, "xy", strict=True):
        cv, rate = q[f"cv_{group}"], q.get(f"rate_{group}", 1)
        total += stats.lognorm(2, scale=0.4).logpdf(cv)
        total += stats.bernoulli(rate).logpmf(values > 0).sum()
        total += (
            stats.gamma(cv**-2, scale=q[f"mu_{group}"] / rate * cv**2)
            .logpdf(values[values > 0])
            .sum()
        )
    return total, [level, ratio, q["cv_x"], q["cv_y"], q.get("rate_x"), q.get("rate_y")]


def gamma_shape_rate(model, part, q):
    own = [q[name] for name in ("shape_x", "rate_x", "shape_y", "rate_y")]
    total = stats.expon(scale=10).logpdf(own).sum()
    for values, (shape, rate) in ((X, own[:2]), (Y, own[2:])):
        total += stats.gamma(shape, scale=1 / rate).logpdf(values).sum()
    return total, own


def binomial(model, part, q):
    pairs = zip(model.study.samples, (q["mu_x"], q["mu_y"]), strict=True)
    total = sum(stats.bernoulli(mu).logpmf(sample.values).sum() for sample, mu in pairs)
    if part.for_estimates:
        total += stats.beta(0.5, 0.5).logpdf([q["mu_x"], q["mu_y"]]).sum()
    return total, [q["mu_x"] if part.region else None, q["mu_y"]]


def negative_binomial(model, part, q):
    data = [sample.values for sample in model.study.samples]
    level = np.sqrt(q["mu_x"] * q["mu_y"])
    cv = np.sqrt(q["cv_x"] * q["cv_y"])
    cv_ratio = q["cv_x"] / q["cv_y"]
    medians = np.sqrt(data[0].mean() * data[1].mean()), 0.7, 1
    total = stats.lognorm([2, 1.5, 1], scale=medians).logpdf([level, cv, cv_ratio]).sum()
    total += stats.t(3).logpdf(q["log_ratio"]) if part.region else 0
    for values, group in zip(data, "xy", strict=True):
        size, mu = q[f"cv_{group}"] ** -2, q[f"mu_{group}"]
        total += stats.nbinom(size, size / (size + mu)).logpmf(values).sum()
    return total, [level, q["log_ratio"] if part.region else None, cv, cv_ratio]


def models():
    samples = two_samples(X, Y, "raise")
    settings = [
        ("normal", "jeffreys", bd.Cauchy(), "two-sided", 0),
        ("normal", "half_normal", bd.Normal(1, 0.1), "less", 0),
        ("student_t", "jeffreys", bd.StudentT(3, 0.35, 0.1), "two-sided", (-0.1, 0.2)),
        ("student_t", "half_normal", bd.Normal(-1, 0.04), "greater", 0),
    ]
    for index, (family, sigma_prior, *hypotheses) in enumerate(settings):
        tested = Hypotheses.of(*hypotheses)
        yield TTest(Study(samples[:1], 10.0), family, tested, sigma_prior == "half_normal"), paired
        yield (
            TTest(Study(samples), family, tested, sigma_prior == "half_normal", index in (1, 2)),
            independent,
        )
    for options in [("student_t", None, None), ("student_t", 3, 9), ("normal", None, 0)]:
        yield two_group_model(samples, *options, None), best
    yield two_group_model(samples, "mean", None, None, None), mean
    yield two_group_model(samples, "gamma", None, None, None), gamma
    with_zeros = two_samples(np.r_[X, ZEROS], np.r_[ZEROS[:1], Y], "raise")
    yield two_group_model(with_zeros, "hurdle_gamma", None, None, None), gamma
    yield two_group_model(samples, "gamma_shape_rate", None, None, None), gamma_shape_rate
    yield two_group_model(two_samples(X > 11, Y > 11, "raise"), "auto", None, None, None), binomial
    counts = two_samples(X // 1 - 9, Y // 1 - 7, "raise")
    yield two_group_model(counts, "negative_binomial", None, None, None), negative_binomial


def parts_of(program):
    parts = [*program.h1_parts, program.null_part, program.estimates_part]
    if program.takes_any_prior:
        parts.append(Part(None, fixed_effect=0.4))
    return filter(None, dict.fromkeys(parts))


CASES = [
    pytest.param(model, part, reference, id=f"{model.program.name}-{model.family}")
    for model, reference in models()
    for part in parts_of(model.program)
]


def scipy_log_density(model, part, density, reference, point):
    """The reference, with a numerical Jacobian from Stan's unconstrained point."""
    names = density.model.param_names(include_tp=True, include_gq=True)

    def at(where):
        written = dict(zip(names, density.constrain(where[None], seed=0)[0], strict=True))
        reported = model.program.reported(written)
        reported |= {name: written[name] for name in ("sigma_x", "sigma_y") if name in written}
        total, own = reference(model, part, reported)
        return total, np.array([value for value in own if value is not None], dtype=float)

    steps = 1e-4 * np.eye(len(point))
    jacobian = [(at(point + step)[1] - at(point - step)[1]) / 2e-4 for step in steps]
    return at(point)[0] + np.linalg.slogdet(jacobian)[1]


@pytest.mark.parametrize(("model", "part", "reference"), CASES)
def test_bridgestan_density_matches_scipy(model, part, reference):
    density = target_of(model.program, part, settle()).density
    points = np.random.default_rng(1).normal(size=(4, density.size))
    expected = [scipy_log_density(model, part, density, reference, point) for point in points]
    assert density(points) == pytest.approx(expected, abs=1e-6, rel=1e-10)
    assert density(points)[0] == density.model.log_density(points[0])
    steps = 1e-5 * np.eye(density.size)
    slopes = (density(points[0] + steps) - density(points[0] - steps)) / 2e-5
    assert density.with_gradient(points[0])[1] == pytest.approx(slopes, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(("model", "part", "reference"), CASES)
def test_samplers_own_density_matches_scipy(model, part, reference, engine):
    sampling = settle(engine=engine, draws=1000, chains=1)
    target = target_of(model.program, part, sampling)
    table = target.draw(sampling, np.random.default_rng(1))
    points = table[POINTS][0, ::400]
    expected = [scipy_log_density(model, part, target.density, reference, u) for u in points]
    assert table["lp__"][0, ::400] == pytest.approx(expected, abs=1e-5)


def test_gamma_keeps_its_digits_on_precise_measurements():
    # With a coefficient of variation of 1e-7 the gamma is a normal, so the two elpds must agree.
    rng = np.random.default_rng(3)
    x, y = 1e7 + rng.normal(size=(2, 60))
    as_gamma, as_normal = (bd.two_groups(x, y, family=f, rng=1) for f in ("gamma", "normal"))
    assert not as_gamma.problems
    assert as_gamma.loo().elpd == pytest.approx(as_normal.loo().elpd, abs=0.5)
