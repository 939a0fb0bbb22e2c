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
#include data/two_groups.stan
  real level_loc;
  real<lower=0> level_scale;
  int<lower=0, upper=1> has_effect;  // 0 fixes log_ratio at 0
  real<lower=0> ratio_df;            // 1 is Cauchy; Inf is normal
  real ratio_loc;
  real<lower=0> ratio_scale;
  vector[2] log_cv_loc;              // x first
  vector<lower=0>[2] log_cv_scale;
  int<lower=0, upper=1> hurdle;
  vector<lower=0>[2 * hurdle] rate_alpha;
  vector<lower=0>[2 * hurdle] rate_beta;
}
parameters {
  vector<lower=0, upper=1>[2 * hurdle] rate;
  // With these offsets the sampler moves in the positive means, which the rates leave alone.
  real<offset=sum(log(rate)) / 2> log_level;
  array[has_effect] real<offset=(hurdle ? log(rate[1] / rate[2]) : 0)> log_ratio;
  vector[2] log_cv;
}
transformed parameters {
  real mu_x = exp(log_level + sum(log_ratio) / 2);
  real mu_y = exp(log_level - sum(log_ratio) / 2);
}
model {
  vector[2] p = hurdle ? rate : rep_vector(1, 2);
  target += normal_lpdf(log_level | level_loc, level_scale);
  if (has_effect) {
    target += effect_lpdf(log_ratio[1] | ratio_df, ratio_loc, ratio_scale);
  }
  target += normal_lpdf(log_cv | log_cv_loc, log_cv_scale);
  if (hurdle) {
    target += beta_lpdf(rate | rate_alpha, rate_beta);
  }
  target += hurdle_gamma_lpdf(x | weight_x, mu_x / p[1], exp(-2 * log_cv[1]), p[1]);
  target += hurdle_gamma_lpdf(y | weight_y, mu_y / p[2], exp(-2 * log_cv[2]), p[2]);
}
generated quantities {
  real mean_diff = mu_x - mu_y;
  vector[pointwise ? N_x + N_y : 0] log_lik;
  if (pointwise) {
    vector[2] p = hurdle ? rate : rep_vector(1, 2);
    log_lik = append_row(hurdle_gamma_pointwise(x, mu_x / p[1], exp(-2 * log_cv[1]), p[1]),
                         hurdle_gamma_pointwise(y, mu_y / p[2], exp(-2 * log_cv[2]), p[2]));
  }
}
