// Times to an event, of which some are censored: the study ended first.
// Test `effect`, the log hazard ratio.
functions {
  /** The log density of a time that ended in an event; for any other, the log chance of lasting. */
  vector each_time(data vector time, data vector event, real shape, vector log_rate) {
    return event .* (log(shape) + log_rate + (shape - 1) * log(time))
           - exp(log_rate + shape * log(time));
  }

  real survival_lpdf(data vector time, data vector event, real shape, vector log_rate) {
    return sum(each_time(time, event, shape, log_rate));
  }
}
data {
  int<lower=1> N;
  vector[N] treated;  // 1 or 0
  vector<lower=0>[N] years;
  vector[N] event;    // 1 if the event was seen, and 0 if the time is censored
}
parameters {
  real log_rate;
  real effect;
  real<lower=0> shape;
}
model {
  effect ~ normal(0, 0.5);
  log_rate ~ normal(0, 3);
  shape ~ lognormal(0, 0.5);
  years ~ survival(event, shape, log_rate + effect * treated);
}
generated quantities {
  real hazard_ratio = exp(effect);
  vector[N] log_lik = each_time(years, event, shape, log_rate + effect * treated);
}
