// Counts over unequal exposures.
//   x, y ~ Poisson(mu * exposure)
//   log(mu_x), log(mu_y) = log_level +- log_ratio / 2
//   log_level ~ Normal(0, 3); log_ratio ~ Normal(0, ratio_scale), and under H0 it is 0
functions {
  vector poisson_log_lik(data vector count, data vector exposure, real mu) {
    return count .* log(mu * exposure) - mu * exposure - lgamma(count + 1);
  }
}
data {
#include blocks/two_samples.stan
  vector<lower=0>[N_x] exposure_x;
  vector<lower=0>[N_y] exposure_y;
  int<lower=0, upper=1> has_effect;
  real fixed_effect;
  real<lower=0> ratio_scale;
#include blocks/outputs.stan
}
parameters {
  real log_level;
  array[has_effect] real own_log_ratio;
}
transformed parameters {
  real log_ratio = has_effect ? own_log_ratio[1] : fixed_effect;
  real mu_x = exp(log_level + log_ratio / 2);
  real mu_y = exp(log_level - log_ratio / 2);
}
model {
  target += normal_lpdf(log_level | 0, 3);
  if (has_effect) {
    target += normal_lpdf(log_ratio | 0, ratio_scale);
  }
  target += weight_x' * poisson_log_lik(x, exposure_x, mu_x);
  target += weight_y' * poisson_log_lik(y, exposure_y, mu_y);
}
generated quantities {
  real mean_diff = mu_x - mu_y;
  vector[write_log_lik * (N_x + N_y)] log_lik;
  vector[write_y_rep * (N_x + N_y)] y_rep;
  if (write_log_lik) {
    log_lik = append_row(poisson_log_lik(x, exposure_x, mu_x), poisson_log_lik(y, exposure_y, mu_y));
  }
  if (write_y_rep) {
    y_rep = to_vector(poisson_rng(fmin(append_row(mu_x * exposure_x, mu_y * exposure_y), 1e9)));
  }
}
