// Two groups, estimated (Kruschke 2013, "Bayesian estimation supersedes the t test").
//   x, y ~ StudentT(nu, mu, sigma), or Normal(mu, sigma); for Student-t, sigma is not the SD
//   mu ~ Normal(mu_loc, mu_scale), cut at mu_lower; under H0 the groups share one mu
//   sigma ~ Uniform(sigma_lower, sigma_upper)
//   nu - 1 ~ Exponential(nu_rate)
functions {
#include functions/location_scale.stan
}
data {
#include data/two_groups.stan
  real<lower=0> unit;            // the values have been divided by this
  int<lower=1, upper=2> N_mu;    // 2 for H1, x first; 1 for H0
  vector[N_mu] mu_loc;
  vector<lower=0>[N_mu] mu_scale;
  real mu_lower;                 // may be -Inf
  vector<lower=0>[2] sigma_lower;
  vector<lower=0>[2] sigma_upper;
  int<lower=0, upper=1> robust;  // the likelihood: 1 is Student-t; 0 is normal
  real<lower=0> nu_rate;
}
transformed data {
  real log_mu_mass = is_inf(mu_lower) ? 0 : normal_lcdf(mu_loc | mu_lower, mu_scale);
  real log_sigma_range = sum(log(sigma_upper - sigma_lower));
}
parameters {
  vector<lower=mu_lower>[N_mu] mu;
  real<lower=sigma_lower[1], upper=sigma_upper[1]> sigma_x;
  real<lower=sigma_lower[2], upper=sigma_upper[2]> sigma_y;
  array[robust] real<lower=1> nu;
}
model {
  target += normal_lpdf(mu | mu_loc, mu_scale) - log_mu_mass;
  target += -log_sigma_range;
  if (robust) {
    target += exponential_lpdf(nu[1] - 1 | nu_rate);
  }
  target += location_scale_lpdf(x | weight_x, mu[1], sigma_x, nu, unit);
  target += location_scale_lpdf(y | weight_y, mu[N_mu], sigma_y, nu, unit);
}
generated quantities {
  real mean_diff = unit * (mu[1] - mu[N_mu]);
  vector[pointwise ? N_x + N_y : 0] log_lik;
  if (pointwise) {
    log_lik = append_row(location_scale_pointwise(x, mu[1], sigma_x, nu, unit),
                         location_scale_pointwise(y, mu[N_mu], sigma_y, nu, unit));
  }
}
