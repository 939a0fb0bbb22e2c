// A yes-or-no outcome, adjusted for a baseline score. Test `effect`, the log odds ratio.
data {
  int<lower=1> N;
  vector[N] treated;   // 1 or 0
  vector[N] baseline;  // in SDs from its mean
  array[N] int<lower=0, upper=1> improved;
}
parameters {
  real intercept;
  real slope;
  real effect;
}
model {
  effect ~ normal(0, 1);
  intercept ~ normal(0, 2.5);
  slope ~ normal(0, 2.5);
  improved ~ bernoulli_logit(intercept + slope * baseline + effect * treated);
}
generated quantities {
  real odds_ratio = exp(effect);
  // Over these patients: the rate if all were treated, less the rate if none were.
  real rate_diff = mean(inv_logit(intercept + slope * baseline + effect)
                        - inv_logit(intercept + slope * baseline));
  vector[N] log_lik;
  for (n in 1:N) {
    log_lik[n] = bernoulli_logit_lpmf(improved[n] | intercept + slope * baseline[n]
                                                    + effect * treated[n]);
  }
}
