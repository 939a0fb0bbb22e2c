// Two groups of positive values, as tutorials write it. The prior on rate has units.
//   x, y ~ Gamma(shape, rate)
//   shape ~ Exponential(shape_rate)
//   rate ~ Exponential(rate_rate)
functions {
#include functions/hurdle_gamma.stan
}
data {
#include data/two_groups.stan
  vector<lower=0>[2] shape_rate;  // x first
  vector<lower=0>[2] rate_rate;
}
parameters {
  vector<lower=0>[2] shape;
  vector<lower=0>[2] rate;
}
model {
  target += exponential_lpdf(shape | shape_rate);
  target += exponential_lpdf(rate | rate_rate);
  target += hurdle_gamma_lpdf(x | weight_x, shape[1] / rate[1], shape[1], 1);
  target += hurdle_gamma_lpdf(y | weight_y, shape[2] / rate[2], shape[2], 1);
}
generated quantities {
  real mean_diff = shape[1] / rate[1] - shape[2] / rate[2];
  vector[pointwise ? N_x + N_y : 0] log_lik;
  if (pointwise) {
    log_lik = append_row(hurdle_gamma_pointwise(x, shape[1] / rate[1], shape[1], 1),
                         hurdle_gamma_pointwise(y, shape[2] / rate[2], shape[2], 1));
  }
}
