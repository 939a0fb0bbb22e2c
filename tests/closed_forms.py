"""Stan programs as people write them, each with a marginal likelihood known in closed form."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats


class Case(NamedTuple):
    code: str
    data: dict
    log_marginal: float

    def write(self, folder):
        path = folder / "model.stan"
        path.write_text(self.code)
        return path


rng = np.random.default_rng(2026)
Y = np.array([0.8, 1.9, -0.3, 1.2, 0.6, 1.5, 0.1, 1.1])
Y_DATA = {"N": len(Y), "y": Y}
Y_BLOCK = "data { int N; vector[N] y; }"


def normal_marginal(y, design, prior_sd):
    covariance = np.eye(len(y)) + prior_sd**2 * design @ design.T
    return stats.multivariate_normal(cov=covariance).logpdf(y)


def mean_posterior(y, prior_sd):
    precision = len(y) + prior_sd**-2
    return stats.norm(y.sum() / precision, precision**-0.5)


NORMAL_MEAN = normal_marginal(Y, np.ones((8, 1)), 5)
HALF_NORMAL_MEAN = NORMAL_MEAN + np.log(2 * mean_posterior(Y, 5).sf(0))


def normal_mean():
    code = Y_BLOCK + "parameters { real m; } model { y ~ normal(m, 1); m ~ normal(0, 5); }"
    return Case(code, Y_DATA, NORMAL_MEAN)


def bounded_mean():
    code = Y_BLOCK + (
        "parameters { real<lower=-1, upper=1> m; } model { y ~ normal(m, 1); m ~ normal(0, 5); }"
    )
    posterior, prior = mean_posterior(Y, 5), stats.norm(0, 5)
    kept = np.diff(posterior.cdf([-1, 1])) / np.diff(prior.cdf([-1, 1]))
    return Case(code, Y_DATA, NORMAL_MEAN + np.log(kept[0]))


def beta_binomial():
    code = """data { int n; int k; } parameters { real<lower=0, upper=1> p; }
    model { p ~ beta(2, 3); k ~ binomial(n, p); }"""
    return Case(code, {"n": 20, "k": 3}, stats.betabinom(20, 2, 3).logpmf(3))


def poisson_rates(size=20):
    counts = rng.poisson(3, size)
    code = """data { int N; array[N] int k; } parameters { vector<lower=0>[N] rate; }
    model { for (i in 1:N) rate[i] ~ gamma(3, 1); k ~ poisson(rate); }"""
    return Case(code, {"N": size, "k": counts}, stats.nbinom(3, 0.5).logpmf(counts).sum())


def unknown_variance():
    code = Y_BLOCK + (
        "parameters { real m; real<lower=0> v; }"
        "model { v ~ inv_gamma(3, 2); m ~ normal(0, 2 * sqrt(v)); y ~ normal(m, sqrt(v)); }"
    )
    shape = 2 / 3 * (np.eye(8) + 4)
    return Case(code, Y_DATA, stats.multivariate_t(shape=shape, df=6).logpdf(Y))


def regression(size):
    design = rng.normal(size=(size + 20, size)) + 0.3
    y = design @ rng.normal(size=size) + rng.normal(size=size + 20)
    code = """data { int N; int K; matrix[N, K] X; vector[N] y; } parameters { vector[K] b; }
    model { b ~ std_normal(); y ~ normal(X * b, 1); }"""
    return Case(code, {"N": len(y), "K": size, "X": design, "y": y}, normal_marginal(y, design, 1))


def hierarchy(size=99):
    y = rng.normal(1, 1.5, size)
    code = Y_BLOCK + (
        "parameters { real m; vector[N] z; }"
        "model { m ~ normal(0, 2); z ~ normal(m, 1); y ~ normal(z, 1); }"
    )
    truth = stats.multivariate_normal(cov=2 * np.eye(size) + 4).logpdf(y)
    return Case(code, {"N": size, "y": y}, truth)


def simplex():
    counts, alpha = [4, 0, 7, 2, 1], [1, 2, 1, 3, 1.5]
    code = """data { array[5] int k; vector[5] alpha; } parameters { simplex[5] p; }
    model { p ~ dirichlet(alpha); k ~ multinomial(p); }"""
    return Case(
        code, {"k": counts, "alpha": alpha}, stats.dirichlet_multinomial(alpha, 14).logpmf(counts)
    )


def covariance():
    y = rng.normal(size=(12, 3))
    code = """data { array[12] vector[3] y; } parameters { cov_matrix[3] S; }
    model { S ~ inv_wishart(6, identity_matrix(3)); y ~ multi_normal(rep_vector(0, 3), S); }"""
    truth = special.multigammaln(9, 3) - special.multigammaln(3, 3) - 18 * np.log(np.pi)
    return Case(code, {"y": y}, truth - 9 * np.linalg.slogdet(np.eye(3) + y.T @ y)[1])


def correlation_prior():
    code = "parameters { cholesky_factor_corr[4] L; } model { L ~ lkj_corr_cholesky(2); }"
    return Case(code, {}, 0.0)


def ordered_means():
    # The likelihood sees only the sum, so ordering leaves the evidence as it was.
    code = (
        Y_BLOCK + "parameters { ordered[3] m; } model { m ~ normal(0, 2); y ~ normal(sum(m), 1); }"
    )
    return Case(code, Y_DATA, normal_marginal(Y, np.ones((8, 3)), 2))


def own_distribution():
    waits = np.abs(Y)
    code = """functions {
      real wait_lpdf(real w, real rate) { return exponential_lupdf(w | rate); }  // a ~ b(c);
    }
    data { int N; vector[N] w; } parameters { real<lower=0> rate; }
    model {
      /* rate ~ normal(0, 1); */
      if (N < 0) print("w ~ nothing(); {");
      rate
        ~ gamma(2,  // shape
                1);
      for (i in 1:N) if (w[i] > 1) w[i] ~ wait(rate); else w[i] ~ exponential(rate);
    }"""
    return Case(code, {"N": 8, "w": waits}, special.gammaln(10) - 10 * np.log(1 + waits.sum()))


CASES = {
    "normal mean": normal_mean(),
    "bounded mean": bounded_mean(),
    "beta-binomial": beta_binomial(),
    "own distribution": own_distribution(),
    "unknown variance": unknown_variance(),
    "ordered means": ordered_means(),
    "simplex": simplex(),
    "covariance": covariance(),
    "correlation": correlation_prior(),
    "regression, 10": regression(10),
    "Poisson rates, 20": poisson_rates(),
    "regression, 50": regression(50),
    "hierarchy, 100": hierarchy(),
}
