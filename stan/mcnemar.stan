// Pairs of yes and no, by their differences d, which are 1, 0 or -1: the Bayesian McNemar test.
//   A pair changes with probability `changed` ~ Beta(1/2, 1/2)
//   Of those that change, the log odds of a rise are log_odds_ratio; under H0 they are fixed
//   log_odds_ratio ~ Logistic(effect_loc, effect_scale) or StudentT(effect_df, ...), cut to effect_range
functions {
#include functions/effect_prior.stan
#include functions/t_test.stan

  real logistic_log_mass(data vector range, data real loc, data real scale) {
    real side = range[1] > loc ? -1 : 1;  // the nearer tail keeps its digits
    return log(abs(inv_logit(side * (range[2] - loc) / scale)
                   - inv_logit(side * (range[1] - loc) / scale)));
  }

  vector pair_log_lik(data vector d, real changed, real log_odds) {
    return (1 - abs(d)) * log1m(changed) + abs(d) * log(changed)
           + (abs(d) + d) / 2 * log_inv_logit(log_odds) + (abs(d) - d) / 2 * log_inv_logit(-log_odds);
  }

  real pairs_lpdf(data vector d, data vector weight, real changed, real log_odds) {
    return weight' * pair_log_lik(d, changed, log_odds);
  }
}
data {
  int<lower=1> N;
  vector<lower=-1, upper=1>[N] d;
  vector<lower=0>[N] weight;         // how often each row occurred: 1 for raw data
  int<lower=0, upper=1> has_effect;  // 1 is H1; 0 fixes log_odds_ratio at fixed_effect
  real fixed_effect;                 // 0 for H0
  int<lower=0, upper=1> logistic;    // 1 is the logistic prior; Logistic(0, 1) is uniform on the share
  real<lower=0> effect_df;           // for the other prior: 1 is Cauchy; Inf is normal
  real effect_loc;
  real<lower=0> effect_scale;
  vector[2] effect_range;            // the prior is cut to this: (0, Inf) is "greater"
#include blocks/outputs.stan
}
transformed data {
  real log_mass = logistic ? logistic_log_mass(effect_range, effect_loc, effect_scale)
                           : log_effect_mass(effect_range, effect_df, effect_loc, effect_scale);
}
parameters {
  real<lower=0, upper=1> changed;
  array[has_effect] real<lower=effect_range[1], upper=effect_range[2]> effect;
}
transformed parameters {
  real log_odds_ratio = has_effect ? effect[1] : fixed_effect;
  real log_effect_prior = (logistic ? logistic_lpdf(log_odds_ratio | effect_loc, effect_scale)
                           : effect_lpdf(log_odds_ratio | effect_df, effect_loc, effect_scale))
                          - log_mass;
}
model {
  if (has_effect) {
    target += log_effect_prior;
  }
  target += beta_lpdf(changed | 0.5, 0.5);
  target += pairs_lpdf(d | weight, changed, log_odds_ratio);
}
generated quantities {
  real mean_diff = changed * tanh(log_odds_ratio / 2);
  real odds_ratio = exp(log_odds_ratio);
  vector[write_log_lik * N] log_lik;
  vector[write_y_rep * N] y_rep;
  if (write_log_lik) {
    log_lik = pair_log_lik(d, changed, log_odds_ratio);
  }
  if (write_y_rep) {
    y_rep = to_vector(bernoulli_rng(rep_vector(changed, N)))
            .* (2 * to_vector(bernoulli_logit_rng(rep_vector(log_odds_ratio, N))) - 1);
  }
}
