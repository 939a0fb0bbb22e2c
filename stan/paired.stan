// The one-sample and paired t-test, on differences d.
//   d ~ Normal(delta * sigma, sigma), or Student-t with that mean and SD
//   delta ~ StudentT(delta_df, delta_loc, delta_scale), cut to (delta_lower, delta_upper)
//   p(sigma) = 1 / sigma, or sigma ~ HalfNormal(1)
//   nu - 2 ~ Exponential(1)
functions {
#include functions/location_scale.stan
#include functions/effect_prior.stan
#include functions/t_test.stan
}
data {
  int<lower=1> N;
  vector[N] d;
  vector<lower=0>[N] weight;        // how often each value counts: 1 for raw data
  int<lower=0, upper=1> pointwise;  // 1 writes log_lik, for LOO
#include data/t_test.stan
}
transformed data {
  real log_mass = log_effect_mass(delta_lower, delta_upper, delta_df, delta_loc, delta_scale);
}
parameters {
  real<lower=0> scale;
  array[robust] real<lower=2> nu;
  // shift = delta * sigma. With a large t, delta and sigma lie on a thin curve; these do not.
  array[has_effect] real<lower=shift_bound(delta_lower, sd_from_scale(scale, nu)),
                         upper=shift_bound(delta_upper, sd_from_scale(scale, nu))> shift;
}
model {
  target += spread_lpdf(scale | nu, half_normal);
  if (has_effect) {
    real sigma = sd_from_scale(scale, nu);
    target += effect_lpdf(shift[1] / sigma | delta_df, delta_loc, delta_scale) - log_mass;
    target += -log(sigma);  // the Jacobian from shift to delta
  }
  target += location_scale_lpdf(d | weight, sum(shift), scale, nu, unit);
}
generated quantities {
  real mean_diff = unit * sum(shift);
  vector[pointwise ? N : 0] log_lik;
  if (pointwise) {
    log_lik = location_scale_pointwise(d, sum(shift), scale, nu, unit);
  }
}
