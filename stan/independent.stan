// The independent-groups t-test (Maier et al., "Model-averaged Bayesian t tests").
//   x, y ~ Normal(mu +- delta * pooled_sd / 2, sd), or Student-t with those means and SDs
//   sd_x^2 = sigma^2 / (2 rho), sd_y^2 = sigma^2 / (2 (1 - rho)); rho ~ Beta(1, 1), or 1/2
//   delta ~ StudentT(delta_df, delta_loc, delta_scale), cut to (delta_lower, delta_upper)
//   p(mu) = 1; p(sigma^2) = 1 / sigma^2, or sigma ~ HalfNormal(1); nu - 2 ~ Exponential(1)
functions {
#include functions/location_scale.stan
#include functions/effect_prior.stan
#include functions/t_test.stan

  /** 1 / sqrt(2 rho): a group's SD over sigma, given the logit of its share of the precision. */
  real relative_sd(real logit_share) {
    return sqrt((1 + exp(-logit_share)) / 2);
  }

  real pooled_sd(real scale, array[] real nu, array[] real logit_rho, data real share_x) {
    return sd_from_scale(scale, nu) * sqrt(share_x * square(relative_sd(sum(logit_rho)))
                                           + (1 - share_x) * square(relative_sd(-sum(logit_rho))));
  }

  /** The precision of x's mean plus that of y's, times scale^2. */
  real precision(array[] real logit_rho, data real n_x, data real n_y) {
    return 2 * (n_x * inv_logit(sum(logit_rho)) + n_y * inv_logit(-sum(logit_rho)));
  }

  /** The mu that fits best, given the other parameters. */
  real best_mu(real shift, array[] real logit_rho, data vector centre, data real n_x,
               data real n_y) {
    real pull_x = inv_logit(sum(logit_rho) + log(n_x / n_y));
    return pull_x * (centre[1] - shift / 2) + (1 - pull_x) * (centre[2] + shift / 2);
  }
}
data {
#include data/two_groups.stan
#include data/t_test.stan
  int<lower=0, upper=1> unequal_var;  // 0 fixes rho at 1/2
  vector[2] centre;                   // roughly where x and y lie; it only guides the sampler
}
transformed data {
  real log_mass = log_effect_mass(delta_lower, delta_upper, delta_df, delta_loc, delta_scale);
  real n_x = sum(weight_x);
  real n_y = sum(weight_y);
  real share_x = n_x / (n_x + n_y);
}
parameters {
  real<lower=0> scale;
  array[robust] real<lower=2> nu;
  array[unequal_var] real logit_rho;
  // shift = delta * pooled_sd, the difference in means
  array[has_effect] real<lower=shift_bound(delta_lower, pooled_sd(scale, nu, logit_rho, share_x)),
                         upper=shift_bound(delta_upper, pooled_sd(scale, nu, logit_rho, share_x))>
      shift;
  // Without the offset and multiplier, small groups make a funnel of mu and rho.
  real<offset=best_mu(sum(shift), logit_rho, centre, n_x, n_y),
       multiplier=scale / sqrt(precision(logit_rho, n_x, n_y))> mu;
}
transformed parameters {
  real scale_x = scale * relative_sd(sum(logit_rho));
  real scale_y = scale * relative_sd(-sum(logit_rho));
}
model {
  target += log(unit);  // mu is flat in the data's own units
  target += spread_lpdf(scale | nu, half_normal);
  if (!half_normal) {
    target += log2();  // 1 / sigma^2 on the variance is 2 / sigma on the SD
  }
  if (unequal_var) {
    target += logistic_lpdf(logit_rho[1] | 0, 1);  // a uniform rho
  }
  if (has_effect) {
    real pooled = pooled_sd(scale, nu, logit_rho, share_x);
    target += effect_lpdf(shift[1] / pooled | delta_df, delta_loc, delta_scale) - log_mass;
    target += -log(pooled);  // the Jacobian from shift to delta
  }
  target += location_scale_lpdf(x | weight_x, mu + sum(shift) / 2, scale_x, nu, unit);
  target += location_scale_lpdf(y | weight_y, mu - sum(shift) / 2, scale_y, nu, unit);
}
generated quantities {
  real mean_diff = unit * sum(shift);
  vector[pointwise ? N_x + N_y : 0] log_lik;
  if (pointwise) {
    log_lik = append_row(location_scale_pointwise(x, mu + sum(shift) / 2, scale_x, nu, unit),
                         location_scale_pointwise(y, mu - sum(shift) / 2, scale_y, nu, unit));
  }
}
