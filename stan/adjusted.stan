// Two groups, adjusted for covariates: ANCOVA, or CUPED (Deng et al. 2013).
//   x, y ~ Normal(mu_x or mu_y + covariates * slopes, sigma_x or sigma_y); mu_x - mu_y = delta * size
//   size is the pooled residual SD if `standardised`, and otherwise `unit`
//   delta ~ StudentT(delta_df, delta_loc, delta_scale), cut to delta_range; under H0 it is 0
//   p(mu_y) = p(slopes) = 1; the SDs have the priors of independent.stan, or if `flat`, mean.stan's
functions {
#include functions/effect_prior.stan
#include functions/t_test.stan

  /** The log likelihood of weighted rows, with `borrowed` added to their sum of squares. */
  real group_lpdf(data vector y, data vector weight, data real borrowed, vector means, real sigma) {
    return -0.5 * (weight' * square((y - means) / sigma) + borrowed / sigma / sigma)
           - sum(weight) * log(sigma * sqrt(2 * pi()));
  }
}
data {
#include blocks/two_samples.stan
  int<lower=1> K;
  matrix[N_x, K] covariates_x;  // centred where the means are to be reported
  matrix[N_y, K] covariates_y;
  int<lower=0, upper=1> unequal_var;
  int<lower=0, upper=1> standardised;
  int<lower=0, upper=1> flat;      // 1 makes the priors of the difference and each log SD flat
  vector<lower=0>[2] borrowed;     // added to each group's sum of squares, x first; usually 0
  int<lower=0, upper=1> has_effect;   // 1 is H1; 0 fixes the effect at fixed_effect
  real fixed_effect;                  // 0 for H0; it is delta if `standardised`, and else mean_diff
  real<lower=0> delta_df;             // 1 is Cauchy; Inf is normal
  real delta_loc;
  real<lower=0> delta_scale;
  vector[2] delta_range;              // the prior is cut to this: (0, Inf) is "greater"
  int<lower=0, upper=1> half_normal;  // 1 is sigma ~ HalfNormal(sigma_scale); 0 is Jeffreys' prior
  real<lower=0> sigma_scale;
  real<lower=0> unit;                 // roughly the residual SD
  vector[2] centre;                // roughly the adjusted means; it only guides the sampler
  vector[K] slope_centre;          // the same for the slopes
  matrix[K, K] slope_axes;         // directions in which they are about uncorrelated, or the identity
#include blocks/outputs.stan
}
transformed data {
  vector[2] n = [sum(weight_x), sum(weight_y)]';
  real log_mass = log_effect_mass(delta_range, delta_df, delta_loc, delta_scale);
  real effect_unit = standardised ? 1 : unit;
  // Data put delta and sigma on a thin curve, so the sampler moves in the mean difference instead,
  // from the range's finite edge. Within two edges it moves in delta itself.
  int in_delta = !is_inf(delta_range[2] - delta_range[1]);
  real edge = 0;
  for (end in delta_range) {
    if (!in_delta && !is_inf(end)) {
      edge = end;
    }
  }
  // As in a QR decomposition, the sampler sees covariates that are uncorrelated.
  matrix[N_x, K] turned_x = covariates_x * slope_axes;
  matrix[N_y, K] turned_y = covariates_y * slope_axes;
  vector[N_x] rest_x = x - covariates_x * slope_centre;
  vector[N_y] rest_y = y - covariates_y * slope_centre;
  real log_volume = log_determinant(slope_axes);
  real z_lower = delta_range[1] - edge;
  real z_upper = delta_range[2] - edge;
}
parameters {
  real<lower=0> sigma_x;
  array[unequal_var] real logit_rho;  // the log of y's variance over x's
  array[has_effect] real<lower=z_lower, upper=z_upper> z_effect;
  real z_mu;           // this and the slopes are in errors from their centres, as small groups
  vector[K] z_slopes;  // would make a funnel of them
}
transformed parameters {
  real sigma_y = sigma_x * exp(sum(logit_rho) / 2);
  real pooled_sd = hypot(sigma_x * sqrt(n[1]), sigma_y * sqrt(n[2])) / sqrt(sum(n));
  real step = standardised && !in_delta ? unit / pooled_sd : 1;
  real delta = has_effect ? edge + z_effect[1] * step : fixed_effect / effect_unit;
  if (flat) {
    step = hypot(sigma_x / sqrt(n[1]), sigma_y / sqrt(n[2])) / pooled_sd;
    delta = (centre[1] - centre[2]) / pooled_sd + z_effect[1] * step;
  }
  real mean_diff = delta * (standardised ? pooled_sd : unit);
  real log_effect_prior = effect_lpdf(delta | delta_df, delta_loc, delta_scale) - log_mass
                          - log(effect_unit);
  real error = inv_sqrt(n[1] / square(sigma_x) + n[2] / square(sigma_y));
  real mu_y = centre[2] + n[1] * square(error / sigma_x) * (centre[1] - centre[2] - mean_diff)
              + error * z_mu;
  real mu_x = mu_y + mean_diff;
}
model {
  target += log(error) + (rows(z_slopes) * log(error) + log_volume);  // flat mu_y and slopes
  target += log(2 / sigma_x);                                         // flat in the log variance
  if (half_normal) {
    real sigma = sqrt(2 / (inv_square(sigma_x) + inv_square(sigma_y)));
    target += normal_lpdf(sigma | 0, sigma_scale) + log(sigma);
  }
  if (flat) {
    target += log(step * pooled_sd);  // flat in mean_diff
  } else {
    target += logistic_lpdf(logit_rho | 0, 1);  // a uniform rho
    if (has_effect) {
      target += log_effect_prior + log(step * effect_unit);  // delta is z_effect times step
    }
  }
  target += group_lpdf(rest_x | weight_x, borrowed[1], mu_x + error * (turned_x * z_slopes), sigma_x);
  target += group_lpdf(rest_y | weight_y, borrowed[2], mu_y + error * (turned_y * z_slopes), sigma_y);
}
generated quantities {
  vector[K] slopes = slope_centre + error * (slope_axes * z_slopes);
  real rho = inv_logit(sum(logit_rho));
  real relative_mean_diff = mean_diff / abs(mu_y);
  vector[write_log_lik * (N_x + N_y)] log_lik;
  vector[write_y_rep * (N_x + N_y)] y_rep;
  if (write_log_lik || write_y_rep) {
    vector[N_x + N_y] means = append_row(mu_x + covariates_x * slopes, mu_y + covariates_y * slopes);
    vector[N_x + N_y] sds = append_row(rep_vector(sigma_x, N_x), rep_vector(sigma_y, N_y));
    if (write_log_lik) {
      log_lik = -0.5 * square((append_row(x, y) - means) ./ sds) - log(sds * sqrt(2 * pi()));
    }
    if (write_y_rep) {
      y_rep = to_vector(normal_rng(means, sds));
    }
  }
}
