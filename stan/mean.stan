// The means of two groups, under the assumptions of Welch's test.
//   x, y ~ Normal(mu_x or mu_y, sigma_x or sigma_y); p(mu_y) = 1; p(sigma) = 1 / sigma
//   For the estimates (flat = 1), p(mean_diff) = 1: the model of Behrens and Fisher
//   For the test (flat = 0), mean_diff / pooled_sd ~ Cauchy(0, delta_scale), or under H0 it is 0;
//   and x's share of the two precisions is uniform, as in independent.stan
functions {
  /** The log density of each value. Stan's own function gives only the sum. */
  vector normal_log_lik(data vector y, real mu, real sigma) {
    return -0.5 * square((y - mu) / sigma) - log(sigma * sqrt(2 * pi()));
  }

  /** That of rows that each count `weight` times, with `borrowed` added to their sum of squares. */
  real group_lpdf(data vector y, data vector weight, data real borrowed, real mu, real sigma) {
    return weight' * normal_log_lik(y, mu, sigma) - 0.5 * borrowed / sigma / sigma;
  }
}
data {
#include blocks/two_samples.stan
  int<lower=0, upper=1> flat;
  int<lower=0, upper=1> has_effect;  // 1 is H1; 0 makes the means equal
  real<lower=0> delta_scale;
  vector<lower=0>[2] borrowed;       // added to each group's sum of squares, x first; usually 0
  vector[2] centre;                  // roughly the two means; it only guides the sampler
#include blocks/outputs.stan
}
transformed data {
  real n_x = sum(weight_x);
  real n_y = sum(weight_y);
}
parameters {
  real<lower=0> sigma_x;
  real logit_rho;  // the log of y's variance over x's
  // The means are sampled in their own standard errors, as small groups would make a funnel of them.
  array[has_effect] real z_diff;
  real z_mu;
}
transformed parameters {
  real sigma_y = sigma_x * exp(logit_rho / 2);
  real error_x = sigma_x / sqrt(n_x);
  real error_y = sigma_y / sqrt(n_y);
  real error_diff = hypot(error_x, error_y);
  real error_mu = error_y * (error_x / error_diff);
  real mean_diff = has_effect ? centre[1] - centre[2] + error_diff * z_diff[1] : 0;
  real mu_y = centre[2] + square(error_y / error_diff) * (centre[1] - centre[2] - mean_diff)
              + error_mu * z_mu;
  real mu_x = mu_y + mean_diff;
  real pooled_sd = hypot(sigma_x * sqrt(n_x), sigma_y * sqrt(n_y)) / sqrt(n_x + n_y);
  real delta = mean_diff / pooled_sd;
  real log_effect_prior = cauchy_lpdf(delta | 0, delta_scale);
}
model {
  target += log(error_mu);     // flat in mu_y
  target += log(2 / sigma_x);  // flat in the log variance
  if (flat) {
    target += has_effect * log(error_diff);  // flat in mean_diff
  } else {
    target += logistic_lpdf(logit_rho | 0, 1);
    if (has_effect) {
      target += log_effect_prior + log(error_diff / pooled_sd);  // delta's change with z_diff
    }
  }
  target += group_lpdf(x | weight_x, borrowed[1], mu_x, sigma_x);
  target += group_lpdf(y | weight_y, borrowed[2], mu_y, sigma_y);
}
generated quantities {
  real relative_mean_diff = mean_diff / abs(mu_y);
  vector[write_log_lik * (N_x + N_y)] log_lik;
  vector[write_y_rep * (N_x + N_y)] y_rep;
  if (write_log_lik) {
    log_lik = append_row(normal_log_lik(x, mu_x, sigma_x), normal_log_lik(y, mu_y, sigma_y));
  }
  if (write_y_rep) {
    y_rep = append_row(to_vector(normal_rng(rep_vector(mu_x, N_x), sigma_x)),
                       to_vector(normal_rng(rep_vector(mu_y, N_y), sigma_y)));
  }
}
