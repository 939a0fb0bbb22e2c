// The one-sample and paired t-test, on values or differences d.
//   d ~ Normal(mu_0 + delta * sigma, sigma), or Student-t with that mean and SD
//   delta ~ StudentT(delta_df, delta_loc, delta_scale), cut to delta_range; under H0 it is fixed
//   p(sigma) = 1 / sigma, or sigma ~ HalfNormal(sigma_scale)
//   nu - 2 ~ Exponential(1)
functions {
#include functions/location_scale.stan
#include functions/effect_prior.stan
#include functions/t_test.stan
}
data {
  int<lower=1> N;
  vector[N] d;
  vector<lower=0>[N] weight;            // how often each row occurred: 1 for raw data
  real mu_0;                            // what the mean is compared with: 0 for pairs
  int<lower=0, upper=1> has_effect;     // 1 is H1; 0 fixes delta at fixed_effect
  real fixed_effect;                    // 0 for H0
  real<lower=0> delta_df;               // 1 is Cauchy; Inf is normal
  real delta_loc;
  real<lower=0> delta_scale;
  vector[2] delta_range;                // the prior is cut to this: (0, Inf) is "greater"
  int<lower=0, upper=1> half_normal;    // 1 is sigma ~ HalfNormal(sigma_scale); 0 is 1 / sigma
  real<lower=0> sigma_scale;
  int<lower=0, upper=1> robust;         // 1 is a Student-t likelihood; 0 is normal
  real<lower=0> unit;                   // roughly the data's SD; it only guides the sampler
  int<lower=0, upper=1> write_log_lik;  // 1 gives each row's log likelihood, for LOO
  int<lower=0, upper=1> write_y_rep;    // 1 gives a new value for each row
}
transformed data {
  vector[N] change = d - mu_0;
  real log_mass = log_effect_mass(delta_range, delta_df, delta_loc, delta_scale);
}
parameters {
  real<lower=0> scale;  // the likelihood's: sigma, or less for Student-t
  array[robust] real<lower=2> nu;
  // mean_diff / unit. The data put delta and sigma on a thin ridge, and these two on none.
  array[has_effect] real<lower=bound(delta_range[1], scale * sd_per_scale(nu) / unit),
                         upper=bound(delta_range[2], scale * sd_per_scale(nu) / unit)> gap;
}
transformed parameters {
  real sigma = scale * sd_per_scale(nu);
  real mean_diff = has_effect ? gap[1] * unit : fixed_effect * sigma;
  real delta = mean_diff / sigma;
  real log_effect_prior = effect_lpdf(delta | delta_df, delta_loc, delta_scale) - log_mass;
}
model {
  if (has_effect) {
    target += log_effect_prior - log(sigma / unit);  // gap is delta times sigma / unit
  }
  if (half_normal) {
    target += log2() + normal_lpdf(scale | 0, sigma_scale / sd_per_scale(nu));
  } else {
    target += -log(scale);
  }
  if (robust) {
    target += exponential_lpdf(nu[1] - 2 | 1);
  }
  target += location_scale_lpdf(change | weight, mean_diff, scale, nu);
}
generated quantities {
  vector[write_log_lik * N] log_lik;
  vector[write_y_rep * N] y_rep;
  if (write_log_lik) {
    log_lik = location_scale_log_lik(change, mean_diff, scale, nu);
  }
  if (write_y_rep) {
    y_rep = location_scale_rng(N, mu_0 + mean_diff, scale, nu);
  }
}
