// The one-sample and paired t-test, on values or differences d.
//   d ~ Normal(mu_0 + delta * sigma, sigma), or Student-t with that mean and SD
//   delta ~ StudentT(delta_df, delta_loc, delta_scale), cut to delta_range; under H0 it is 0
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
  vector<lower=0>[N] weight;  // how often each row occurred: 1 for raw data
  real mu_0;                  // the mean under H0: 0 for pairs
#include blocks/t_test.stan
  int<lower=0, upper=1> robust;  // 1 is a Student-t likelihood; 0 is normal
#include blocks/outputs.stan
}
transformed data {
  vector[1] n = [sum(weight)]';
#include blocks/t_test_range.stan
}
parameters {
  real<lower=0> z_scale;  // the likelihood's scale over `unit`; sigma has no bound as nu nears 2
  array[robust] real<lower=2> nu;
  array[has_effect] real<lower=z_lower, upper=z_upper> z_effect;
}
transformed parameters {
  real sigma = unit * z_scale * sd_per_scale(nu);
  real delta = has_effect ? edge + z_effect[1] * (in_delta ? 1 : unit / sigma) : 0;
  real mean_diff = delta * sigma;
  real log_jacobian = log(sigma / z_scale) + (has_effect && !in_delta ? log(unit / sigma) : 0);
}
model {
  target += log_jacobian;
  target += half_normal ? log2() + normal_lpdf(sigma | 0, sigma_scale) : -log(sigma);
  if (has_effect) {
    target += effect_lpdf(delta | delta_df, delta_loc, delta_scale) - log_mass;
  }
  if (robust) {
    target += exponential_lpdf(nu[1] - 2 | 1);
  }
  target += weight' * location_scale_log_lik(d - mu_0, mean_diff, unit * z_scale, nu);
}
generated quantities {
  vector[write_log_lik * N] log_lik;
  vector[write_y_rep * N] y_rep;
  if (write_log_lik) {
    log_lik = location_scale_log_lik(d - mu_0, mean_diff, unit * z_scale, nu);
  }
  if (write_y_rep) {
    y_rep = location_scale_rng(N, mu_0 + mean_diff, unit * z_scale, nu);
  }
}
