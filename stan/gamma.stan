// Two groups of positive values, with or without a hurdle at zero.
//   x, y = 0 with probability 1 - rate; otherwise ~ Gamma with mean mu / rate and SD / mean = cv
//   log(mu_x), log(mu_y) = log_level +- log_ratio / 2, the overall means
//   log_ratio ~ StudentT(ratio_df, ratio_loc, ratio_scale); under H0 it is 0
//   log_level, log(cv) ~ Normal; rate ~ Beta, or 1 without the hurdle
functions {
#include functions/hurdle_gamma.stan
#include functions/effect_prior.stan
}
data {
#include blocks/two_samples.stan
  int<lower=0, upper=1> has_effect;  // 1 is H1; 0 fixes log_ratio at fixed_effect
  real fixed_effect;                 // 0 for H0
  real<lower=0> ratio_df;            // 1 is Cauchy; Inf is normal
  real ratio_loc;
  real<lower=0> ratio_scale;
  real log_level_loc;
  real<lower=0> log_level_scale;
  vector[2] log_cv_loc;              // x first
  vector<lower=0>[2] log_cv_scale;
  int<lower=0, upper=1> hurdle;      // 1 allows zeros
  vector<lower=0>[2] rate_alpha;
  vector<lower=0>[2] rate_beta;
#include blocks/outputs.stan
}
parameters {
  array[hurdle] real<lower=0, upper=1> rate_x;
  array[hurdle] real<lower=0, upper=1> rate_y;
  // The sampler moves in the level and ratio of the positive means, which the rates leave alone.
  real log_positive_level;
  array[has_effect] real log_positive_ratio;
  real log_cv_x;
  real log_cv_y;
}
transformed parameters {
  real share_x = hurdle ? rate_x[1] : 1;  // above 0; it is 1 without the hurdle
  real share_y = hurdle ? rate_y[1] : 1;
  real log_level = log_positive_level + log(share_x * share_y) / 2;
  real log_ratio = has_effect ? log_positive_ratio[1] + log(share_x / share_y) : fixed_effect;
  real log_effect_prior = effect_lpdf(log_ratio | ratio_df, ratio_loc, ratio_scale);
  real mu_x = exp(log_level + log_ratio / 2);
  real mu_y = exp(log_level - log_ratio / 2);
  real positive_mean_x = mu_x / share_x;
  real positive_mean_y = mu_y / share_y;
}
model {
  target += normal_lpdf(log_level | log_level_loc, log_level_scale);
  if (has_effect) {
    target += log_effect_prior;
  }
  target += normal_lpdf([log_cv_x, log_cv_y] | log_cv_loc, log_cv_scale);
  if (hurdle) {
    target += beta_lpdf([rate_x[1], rate_y[1]] | rate_alpha, rate_beta);
  }
  target += hurdle_gamma_lpdf(x | weight_x, positive_mean_x, exp(-2 * log_cv_x), rate_x);
  target += hurdle_gamma_lpdf(y | weight_y, positive_mean_y, exp(-2 * log_cv_y), rate_y);
}
generated quantities {
  real cv_x = exp(log_cv_x);
  real cv_y = exp(log_cv_y);
  real mean_diff = mu_y * expm1(log_ratio);
  real sigma_x = hurdle_gamma_sd(positive_mean_x, cv_x, share_x);
  real sigma_y = hurdle_gamma_sd(positive_mean_y, cv_y, share_y);
#include blocks/comparisons.stan
  real rate_diff = share_x - share_y;
  real positive_mean_diff = positive_mean_x - positive_mean_y;
  vector[write_log_lik * (N_x + N_y)] log_lik;
  vector[write_y_rep * (N_x + N_y)] y_rep;
  if (write_log_lik) {
    log_lik = append_row(hurdle_gamma_log_lik(x, positive_mean_x, cv_x^-2, rate_x),
                         hurdle_gamma_log_lik(y, positive_mean_y, cv_y^-2, rate_y));
  }
  if (write_y_rep) {
    y_rep = append_row(hurdle_gamma_rng(N_x, positive_mean_x, cv_x^-2, share_x),
                       hurdle_gamma_rng(N_y, positive_mean_y, cv_y^-2, share_y));
  }
}
