// Participants crossed with items: everyone responds to every item, in both conditions.
// Each participant and each item has its own level, and each participant an effect of their own.
// Test `effect`, the mean change in the log reaction time.
data {
  int<lower=1> N;
  int<lower=1> participants;
  int<lower=1> items;
  array[N] int<lower=1, upper=participants> participant;
  array[N] int<lower=1, upper=items> item;
  vector[N] condition;  // 0.5 for the treatment, and -0.5 for the control
  vector<lower=0>[N] rt;
}
parameters {
  real level;
  real effect;
  real<lower=0> sd_participant;
  real<lower=0> sd_item;
  real<lower=0> sd_effect;
  real<lower=0> sigma;
  // The data say much about each level, so those are sampled as they are, and the effects in SDs.
  // A participant's level is their mean over these items, which the sampler finds far easier.
  vector[participants] own_level;
  vector[items] item_level;
  vector[participants] z_effect;
}
model {
  effect ~ normal(0, 0.1);
  level ~ normal(6.5, 1);
  sd_participant ~ normal(0, 0.5);
  sd_item ~ normal(0, 0.5);
  sd_effect ~ normal(0, 0.1);
  sigma ~ normal(0, 1);
  own_level ~ normal(level + mean(item_level), sd_participant);
  item_level ~ normal(0, sd_item);
  z_effect ~ std_normal();
  vector[participants] own_effect = effect + sd_effect * z_effect;
  vector[items] item_gap = item_level - mean(item_level);
  rt ~ lognormal(own_level[participant] + item_gap[item] + condition .* own_effect[participant],
                 sigma);
}
generated quantities {
  real ratio = exp(effect);
  vector[N] log_lik;
  {
    vector[N] own_effect = effect + sd_effect * z_effect[participant];
    vector[N] item_gap = item_level[item] - mean(item_level);
    vector[N] expected = own_level[participant] + item_gap + condition .* own_effect;
    for (n in 1:N) {
      log_lik[n] = lognormal_lpdf(rt[n] | expected[n], sigma);
    }
  }
}
