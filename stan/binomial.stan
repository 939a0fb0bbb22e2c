// Two groups of zeros and ones.
//   x, y ~ Bernoulli(mu)
//   mu_x, mu_y ~ Beta(mu_alpha, mu_beta); H0 is this given mu_x = mu_y
functions {
  vector bernoulli_log_lik(data vector y, real mu) {
    return y * log(mu) + (1 - y) * log1m(mu);
  }

  real outcomes_lpdf(data vector y, data vector weight, real mu) {
    return weight' * bernoulli_log_lik(y, mu);
  }
}
data {
#include blocks/two_samples.stan
  int<lower=0, upper=1> has_effect;  // 1 is H1; 0 makes the rates equal
  vector<lower=0>[2] mu_alpha;       // x first
  vector<lower=0>[2] mu_beta;
#include blocks/outputs.stan
}
parameters {
  array[has_effect] real<lower=0, upper=1> own_mu_x;
  real<lower=0, upper=1> mu_y;
}
transformed parameters {
  real mu_x = has_effect ? own_mu_x[1] : mu_y;
}
model {
  if (has_effect) {
    target += beta_lpdf([mu_x, mu_y] | mu_alpha, mu_beta);
  } else {
    // Given that the rates are equal, their prior is the product of the two.
    target += beta_lpdf(mu_y | sum(mu_alpha) - 1, sum(mu_beta) - 1);
  }
  target += outcomes_lpdf(x | weight_x, mu_x);
  target += outcomes_lpdf(y | weight_y, mu_y);
}
generated quantities {
  real mean_diff = mu_x - mu_y;
  real relative_mean_diff = mean_diff / mu_y;
  real risk_ratio = mu_x / mu_y;
  real odds_ratio = exp(logit(mu_x) - logit(mu_y));
  vector[write_log_lik * (N_x + N_y)] log_lik;
  vector[write_y_rep * (N_x + N_y)] y_rep;
  if (write_log_lik) {
    log_lik = append_row(bernoulli_log_lik(x, mu_x), bernoulli_log_lik(y, mu_y));
  }
  if (write_y_rep) {
    y_rep = to_vector(bernoulli_rng(append_row(rep_vector(mu_x, N_x), rep_vector(mu_y, N_y))));
  }
}
