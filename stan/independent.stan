// The independent-groups t-test (Maier et al., "Model-averaged Bayesian t tests").
//   x, y ~ Normal(mu +- delta * pooled_sd / 2, sigma_x or sigma_y), or Student-t with those SDs
//   sigma_x^2 = sigma^2 / (2 rho), sigma_y^2 = sigma^2 / (2 (1 - rho)); rho ~ Beta(1, 1), or 1/2
//   delta ~ StudentT(delta_df, delta_loc, delta_scale), cut to delta_range; under H0 it is 0
//   p(mu) = 1; p(sigma^2) = 1 / sigma^2, or sigma ~ HalfNormal(sigma_scale); nu - 2 ~ Exponential(1)
functions {
#include functions/location_scale.stan
#include functions/effect_prior.stan
#include functions/t_test.stan
}
data {
#include blocks/two_samples.stan
  int<lower=0, upper=1> unequal_var;  // 0 fixes rho at 1/2
#include blocks/t_test.stan
  int<lower=0, upper=1> robust;       // 1 is a Student-t likelihood; 0 is normal
  vector[2] centre;                   // roughly where x and y lie; it only guides the sampler
#include blocks/outputs.stan
}
transformed data {
  vector[2] n = [sum(weight_x), sum(weight_y)]';
#include blocks/t_test_range.stan
}
parameters {
  real<lower=0> z_scale;  // the likelihood's scale over `unit`; sigma has no bound as nu nears 2
  array[robust] real<lower=2> nu;
  array[unequal_var] real logit_rho;
  array[has_effect] real<lower=z_lower, upper=z_upper> z_effect;
  real z_mu;              // mu in errors from its best value; small groups make a funnel of mu
}
transformed parameters {
  real rho = inv_logit(sum(logit_rho));
  real scale_x = unit * z_scale / sqrt(2 * rho);
  real scale_y = unit * z_scale / sqrt(2 * inv_logit(-sum(logit_rho)));
  real sigma = unit * z_scale * sd_per_scale(nu);
  real pooled_sd = sd_per_scale(nu) * hypot(scale_x * sqrt(n[1]), scale_y * sqrt(n[2])) / sqrt(sum(n));
  real delta = has_effect ? edge + z_effect[1] * (in_delta ? 1 : unit / pooled_sd) : 0;
  real mean_diff = delta * pooled_sd;
  real mu_x;
  real mu_y;
  real log_jacobian = log(sigma / z_scale) + (has_effect && !in_delta ? log(unit / pooled_sd) : 0);
  {
    real pull_x = inv_logit(sum(logit_rho) + log(n[1] / n[2]));
    real error = scale_x * sqrt(pull_x / n[1]);
    mu_y = centre[2] + pull_x * (centre[1] - centre[2] - mean_diff) + error * z_mu;
    mu_x = mu_y + mean_diff;
    log_jacobian += log(error);
  }
}
model {
  target += log_jacobian;
  // 1 / sigma^2 on the variance is 2 / sigma on the SD.
  target += log2() + (half_normal ? normal_lpdf(sigma | 0, sigma_scale) : -log(sigma));
  if (unequal_var) {
    target += logistic_lpdf(logit_rho[1] | 0, 1);  // a uniform rho
  }
  if (has_effect) {
    target += effect_lpdf(delta | delta_df, delta_loc, delta_scale) - log_mass;
  }
  if (robust) {
    target += exponential_lpdf(nu[1] - 2 | 1);
  }
  target += weight_x' * location_scale_log_lik(x, mu_x, scale_x, nu);
  target += weight_y' * location_scale_log_lik(y, mu_y, scale_y, nu);
}
generated quantities {
  real sigma_x = scale_x * sd_per_scale(nu);
  real sigma_y = scale_y * sd_per_scale(nu);
  vector[write_log_lik * (N_x + N_y)] log_lik;
  vector[write_y_rep * (N_x + N_y)] y_rep;
  if (write_log_lik) {
    log_lik = append_row(location_scale_log_lik(x, mu_x, scale_x, nu),
                         location_scale_log_lik(y, mu_y, scale_y, nu));
  }
  if (write_y_rep) {
    y_rep = append_row(location_scale_rng(N_x, mu_x, scale_x, nu),
                       location_scale_rng(N_y, mu_y, scale_y, nu));
  }
}
