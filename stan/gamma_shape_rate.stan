// Two groups of positive values, as tutorials write it. The prior on rate has units.
//   x, y ~ Gamma(shape, rate)
//   shape ~ Exponential(shape_prior_rate)
//   rate ~ Exponential(rate_prior_rate)
functions {
#include functions/hurdle_gamma.stan

  real amounts_lpdf(data vector y, data vector weight, real mean_y, real shape) {
    return weight' * gamma_log_lik(y, mean_y, shape);
  }
}
data {
#include blocks/two_samples.stan
  vector<lower=0>[2] shape_prior_rate;  // x first
  vector<lower=0>[2] rate_prior_rate;
#include blocks/outputs.stan
}
parameters {
  real<lower=0> shape_x;
  real<lower=0> shape_y;
  real<lower=0> rate_x;
  real<lower=0> rate_y;
}
transformed parameters {
  real mu_x = shape_x / rate_x;
  real mu_y = shape_y / rate_y;
}
model {
  target += exponential_lpdf([shape_x, shape_y] | shape_prior_rate);
  target += exponential_lpdf([rate_x, rate_y] | rate_prior_rate);
  target += amounts_lpdf(x | weight_x, mu_x, shape_x);
  target += amounts_lpdf(y | weight_y, mu_y, shape_y);
}
generated quantities {
  real mean_diff = mu_x - mu_y;
  real sigma_x = mu_x / sqrt(shape_x);
  real sigma_y = mu_y / sqrt(shape_y);
#include blocks/comparisons.stan
  vector[write_log_lik * (N_x + N_y)] log_lik;
  vector[write_y_rep * (N_x + N_y)] y_rep;
  if (write_log_lik) {
    log_lik = append_row(gamma_log_lik(x, mu_x, shape_x), gamma_log_lik(y, mu_y, shape_y));
  }
  if (write_y_rep) {
    y_rep = append_row(hurdle_gamma_rng(N_x, mu_x, shape_x, 1),
                       hurdle_gamma_rng(N_y, mu_y, shape_y, 1));
  }
}
