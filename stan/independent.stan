// The independent-groups t-test (Maier et al., "Model-averaged Bayesian t tests").
//   x, y ~ Normal(mu_x or mu_y, sigma_x or sigma_y), or Student-t with those means and SDs
//   sigma_x^2 = sigma^2 / (2 rho), sigma_y^2 = sigma^2 / (2 (1 - rho)); rho ~ Beta(1, 1), or 1/2
//   delta = (mu_x - mu_y) / pooled_sd ~ StudentT(delta_df, delta_loc, delta_scale), cut to delta_range
//   p(mu_y) = 1; p(sigma^2) = 1 / sigma^2, or sigma ~ HalfNormal(sigma_scale); nu - 2 ~ Exponential(1)
functions {
#include functions/location_scale.stan
#include functions/effect_prior.stan
#include functions/t_test.stan

  /** The root of the groups' variances averaged by their sizes, over the common scale. */
  real pooled_per_scale(array[] real logit_rho, array[] real nu, data real share_x) {
    real odds = exp(sum(logit_rho));
    return sd_per_scale(nu) * sqrt((1 + share_x / odds + (1 - share_x) * odds) / 2);
  }
}
data {
  int<lower=1> N_x;
  vector[N_x] x;                        // the treatment
  vector<lower=0>[N_x] weight_x;        // how often each row occurred: 1 for raw data
  int<lower=1> N_y;
  vector[N_y] y;                        // the control
  vector<lower=0>[N_y] weight_y;
  int<lower=0, upper=1> has_effect;     // 1 is H1; 0 fixes delta at fixed_effect
  real fixed_effect;                    // 0 for H0
  int<lower=0, upper=1> unequal_var;    // 0 fixes rho at 1/2
  real<lower=0> delta_df;               // 1 is Cauchy; Inf is normal
  real delta_loc;
  real<lower=0> delta_scale;
  vector[2] delta_range;                // the prior is cut to this: (0, Inf) is "greater"
  int<lower=0, upper=1> half_normal;    // 1 is sigma ~ HalfNormal(sigma_scale); 0 is Jeffreys' prior
  real<lower=0> sigma_scale;
  int<lower=0, upper=1> robust;         // 1 is a Student-t likelihood; 0 is normal
  real<lower=0> unit;                   // roughly the data's SD, and where x and y lie;
  vector[2] centre;                     // they only guide the sampler
  int<lower=0, upper=1> write_log_lik;  // 1 gives each row's log likelihood, for LOO
  int<lower=0, upper=1> write_y_rep;    // 1 gives a new value for each row
}
transformed data {
  real n_x = sum(weight_x);
  real n_y = sum(weight_y);
  real share_x = n_x / (n_x + n_y);
  real log_mass = log_effect_mass(delta_range, delta_df, delta_loc, delta_scale);
}
parameters {
  real<lower=0> scale;  // the likelihood's common scale: sigma, or less for Student-t
  array[robust] real<lower=2> nu;
  array[unequal_var] real logit_rho;
  // mean_diff / unit. The data put delta and sigma on a thin ridge, and these two on none.
  array[has_effect] real<
    lower=bound(delta_range[1], scale * pooled_per_scale(logit_rho, nu, share_x) / unit),
    upper=bound(delta_range[2], scale * pooled_per_scale(logit_rho, nu, share_x) / unit)> gap;
  real z_mu;  // mu_y in standard errors from its best value, as small groups make a funnel of mu_y
}
transformed parameters {
  real rho = inv_logit(sum(logit_rho));
  real scale_x = scale / sqrt(2 * rho);
  real scale_y = scale / sqrt(2 * inv_logit(-sum(logit_rho)));
  real pooled_sd = scale * pooled_per_scale(logit_rho, nu, share_x);
  real mean_diff = has_effect ? gap[1] * unit : fixed_effect * pooled_sd;
  real delta = mean_diff / pooled_sd;
  real log_effect_prior = effect_lpdf(delta | delta_df, delta_loc, delta_scale) - log_mass;
  real pull_x = inv_logit(sum(logit_rho) + log(n_x / n_y));  // x's share of what is known of mu_y
  real error_mu = scale_x * sqrt(pull_x / n_x);
  real mu_y = centre[2] + pull_x * (centre[1] - centre[2] - mean_diff) + error_mu * z_mu;
  real mu_x = mu_y + mean_diff;
}
model {
  if (has_effect) {
    target += log_effect_prior - log(pooled_sd / unit);  // gap is delta times pooled_sd / unit
  }
  target += log(error_mu);  // a flat prior on mu_y
  if (half_normal) {
    target += log2() + normal_lpdf(scale | 0, sigma_scale / sd_per_scale(nu));
  } else {
    target += log(2 / scale);  // 1 / sigma^2 on the variance
  }
  if (unequal_var) {
    target += logistic_lpdf(logit_rho[1] | 0, 1);  // a uniform rho
  }
  if (robust) {
    target += exponential_lpdf(nu[1] - 2 | 1);
  }
  target += location_scale_lpdf(x | weight_x, mu_x, scale_x, nu);
  target += location_scale_lpdf(y | weight_y, mu_y, scale_y, nu);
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
