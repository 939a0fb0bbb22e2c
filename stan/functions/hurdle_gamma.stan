/**
 * Log likelihood of values that each count `weight` times (1 for raw data). A value is 0 with
 * probability 1 - rate, and otherwise gamma with this mean and shape.
 *
 * gamma_lpdf subtracts terms of size shape * log(shape), and so loses every digit on precise
 * measurements. Here they are cancelled by hand, with Stirling's series for a large shape.
 */
real hurdle_gamma_lpdf(vector y, vector weight, real positive_mean, real shape, real rate) {
  real constant = shape > 1000 ? 0.5 * log(shape / (2 * pi())) - 1 / (12 * shape)
                               : shape * (log(shape) - 1) - lgamma(shape);
  real lp = 0;
  for (i in 1:rows(y)) {
    if (y[i] == 0) {
      lp += weight[i] * log1m(rate);
    } else {
      real u = log(y[i] / positive_mean);
      lp += weight[i] * (log(rate) + constant + shape * (u - expm1(u)) - log(y[i]));
    }
  }
  return lp;
}

/** The log likelihood of one observation at each value, for LOO. */
vector hurdle_gamma_pointwise(vector y, real positive_mean, real shape, real rate) {
  vector[rows(y)] log_lik;
  for (i in 1:rows(y)) {
    log_lik[i] = hurdle_gamma_lpdf(y[i:i] | [1]', positive_mean, shape, rate);
  }
  return log_lik;
}
