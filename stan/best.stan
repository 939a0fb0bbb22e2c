// Two groups, estimated (Kruschke 2013, "Bayesian estimation supersedes the t test").
//   x, y ~ StudentT(nu, mu, sigma), or Normal(mu, sigma); for Student-t, sigma is not the SD
//   mu_x, mu_y ~ Normal(mu_loc, mu_scale), cut at mu_lower; H0 is this given mu_x = mu_y
//   sigma_x, sigma_y ~ Uniform(sigma_lower, sigma_upper)
//   nu - 1 ~ Exponential(nu_rate)
functions {
#include functions/location_scale.stan
}
data {
#include blocks/two_samples.stan
  int<lower=0, upper=1> has_effect;  // 1 is H1; 0 fixes mu_x - mu_y at fixed_effect
  real fixed_effect;                 // 0 for H0
  vector[2] mu_loc;                  // x first
  vector<lower=0>[2] mu_scale;
  real mu_lower;                     // may be -Inf
  vector<lower=0>[2] sigma_lower;
  vector<lower=0>[2] sigma_upper;
  int<lower=0, upper=1> robust;      // 1 is a Student-t likelihood; 0 is normal
  real<lower=0> nu_rate;
  real centre;                       // roughly the data's mean and SD; they only guide the sampler
  real<lower=0> unit;
#include blocks/outputs.stan
}
transformed data {
  // Given the difference, mu_y's prior is the product of the two, cut to keep both means legal.
  real share_x = square(mu_scale[2] / hypot(mu_scale[1], mu_scale[2]));
  real shared_loc = mu_loc[2] + share_x * (mu_loc[1] - fixed_effect - mu_loc[2]);
  real shared_scale = mu_scale[1] * sqrt(share_x);
  real mu_y_lower = mu_lower + (has_effect ? 0 : fmax(-fixed_effect, 0));
  real z_lower = (mu_y_lower - centre) / unit;
  real log_mass = 0;
  if (!is_inf(mu_lower)) {
    log_mass = has_effect ? normal_lcdf(mu_loc | mu_lower, mu_scale)
                          : normal_lcdf(shared_loc | mu_y_lower, shared_scale);
  }
}
parameters {
  array[has_effect] real<lower=z_lower> z_mu_x;  // (mu_x - centre) / unit
  real<lower=z_lower> z_mu_y;
  real<lower=sigma_lower[1], upper=sigma_upper[1]> sigma_x;
  real<lower=sigma_lower[2], upper=sigma_upper[2]> sigma_y;
  array[robust] real<lower=1> nu;
}
transformed parameters {
  real mu_y = centre + unit * z_mu_y;
  real mu_x = has_effect ? centre + unit * z_mu_x[1] : mu_y + fixed_effect;
}
model {
  if (has_effect) {
    target += normal_lpdf([z_mu_x[1], z_mu_y] | (mu_loc - centre) / unit, mu_scale / unit) - log_mass;
  } else {
    target += normal_lpdf(z_mu_y | (shared_loc - centre) / unit, shared_scale / unit) - log_mass;
  }
  target += uniform_lpdf([sigma_x, sigma_y] | sigma_lower, sigma_upper);
  if (robust) {
    target += exponential_lpdf(nu[1] - 1 | nu_rate);
  }
  target += location_scale_lpdf(x | weight_x, mu_x, sigma_x, nu);
  target += location_scale_lpdf(y | weight_y, mu_y, sigma_y, nu);
}
generated quantities {
  real mean_diff = has_effect ? unit * (z_mu_x[1] - z_mu_y) : fixed_effect;
  // The prior on mean_diff that those on the two means imply.
  real log_effect_prior = normal_lpdf(mean_diff | mu_loc[1] - mu_loc[2], hypot(mu_scale[1], mu_scale[2]));
  if (!is_inf(mu_lower)) {
    log_effect_prior += normal_lcdf(shared_loc - share_x * mean_diff + fmin(mean_diff, 0) | mu_lower,
                                    shared_scale) - log_mass;
  }
#include blocks/comparisons.stan
  vector[write_log_lik * (N_x + N_y)] log_lik;
  vector[write_y_rep * (N_x + N_y)] y_rep;
  if (write_log_lik) {
    log_lik = append_row(location_scale_log_lik(x, mu_x, sigma_x, nu),
                         location_scale_log_lik(y, mu_y, sigma_y, nu));
  }
  if (write_y_rep) {
    y_rep = append_row(location_scale_rng(N_x, mu_x, sigma_x, nu),
                       location_scale_rng(N_y, mu_y, sigma_y, nu));
  }
}
