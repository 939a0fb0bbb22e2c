// Two groups of counts.
//   x, y ~ NegativeBinomial with mean mu and variance mu + (cv * mu)^2
//   log(mu_x), log(mu_y) = log_level +- log_ratio / 2; log(cv_x), log(cv_y) = log_cv +- log_cv_ratio / 2
//   log_ratio ~ StudentT(ratio_df, ratio_loc, ratio_scale); under H0 it is 0
//   log_level, log_cv, log_cv_ratio ~ Normal, so that a small group borrows its cv from the other
functions {
#include functions/effect_prior.stan

  /** The log probability of each count. lbeta keeps its digits as cv nears 0, which is Poisson. */
  vector count_log_lik(data vector y, real mu, real cv) {
    real phi = cv^-2;
    return -lbeta(y + 1, phi) - log(y + phi) - phi * log1p(mu / phi) - y * log1p(phi / mu);
  }

  real counts_lpdf(data vector y, data vector weight, real mu, real cv) {
    return weight' * count_log_lik(y, mu, cv);
  }

  vector count_rng(int n, real mu, real cv) {
    vector[n] means = to_vector(gamma_rng(rep_vector(cv^-2, n), cv^-2 / mu));
    return to_vector(poisson_rng(fmin(means + 1e-300, 1e9)));  // Stan's limit
  }
}
data {
#include blocks/two_samples.stan
  int<lower=0, upper=1> has_effect;  // 1 is H1; 0 fixes log_ratio at fixed_effect
  real fixed_effect;                 // 0 for H0
  real<lower=0> ratio_df;            // 1 is Cauchy; Inf is normal
  real ratio_loc;
  real<lower=0> ratio_scale;
  vector[3] log_loc;                 // of level, cv and cv_ratio
  vector<lower=0>[3] log_scale;
#include blocks/outputs.stan
}
parameters {
  real log_level;
  array[has_effect] real own_log_ratio;
  real log_cv;
  real log_cv_ratio;
}
transformed parameters {
  real log_ratio = has_effect ? own_log_ratio[1] : fixed_effect;
  real log_effect_prior = effect_lpdf(log_ratio | ratio_df, ratio_loc, ratio_scale);
  real mu_x = exp(log_level + log_ratio / 2);
  real mu_y = exp(log_level - log_ratio / 2);
  real cv_x = exp(log_cv + log_cv_ratio / 2);
  real cv_y = exp(log_cv - log_cv_ratio / 2);
}
model {
  target += normal_lpdf([log_level, log_cv, log_cv_ratio] | log_loc, log_scale);
  if (has_effect) {
    target += log_effect_prior;
  }
  target += counts_lpdf(x | weight_x, mu_x, cv_x);
  target += counts_lpdf(y | weight_y, mu_y, cv_y);
}
generated quantities {
  real mean_diff = mu_y * expm1(log_ratio);
  real sigma_x = sqrt(mu_x + square(cv_x * mu_x));
  real sigma_y = sqrt(mu_y + square(cv_y * mu_y));
#include blocks/comparisons.stan
  vector[write_log_lik * (N_x + N_y)] log_lik;
  vector[write_y_rep * (N_x + N_y)] y_rep;
  if (write_log_lik) {
    log_lik = append_row(count_log_lik(x, mu_x, cv_x), count_log_lik(y, mu_y, cv_y));
  }
  if (write_y_rep) {
    y_rep = append_row(count_rng(N_x, mu_x, cv_x), count_rng(N_y, mu_y, cv_y));
  }
}
