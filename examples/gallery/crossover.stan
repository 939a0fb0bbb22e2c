// A two-period crossover, with no carry-over. Each patient's own level cancels from their change
// between the periods, and the two orders tell the treatment from the passage of time.
// Test `effect`, the treatment less the control.
data {
  int<lower=1> N;
  vector[N] first;
  vector[N] second;
  vector[N] treated_second;  // 1 if the treatment came second, and 0 if it came first
}
transformed data {
  vector[N] change = second - first;
  vector[N] order = 2 * treated_second - 1;
}
parameters {
  real effect;
  real period;
  real<lower=0> sigma;  // of a change
}
model {
  effect ~ normal(0, 5);
  period ~ normal(0, 10);
  sigma ~ normal(0, 20);
  change ~ normal(period + effect * order, sigma);
}
generated quantities {
  vector[N] log_lik;
  for (n in 1:N) {
    log_lik[n] = normal_lpdf(change[n] | period + effect * order[n], sigma);
  }
}
