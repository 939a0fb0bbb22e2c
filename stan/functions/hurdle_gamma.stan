/**
 * The log density at each value of a gamma distribution with this mean and shape.
 *
 * gamma_lpdf subtracts terms of size shape * log(shape), and so loses every digit on precise
 * measurements. Here they are cancelled by hand, with Stirling's series for a large shape.
 */
vector gamma_log_lik(data vector y, real mean_y, real shape) {
  real constant = shape > 1000 ? 0.5 * log(shape / (2 * pi())) - 1 / (12 * shape)
                               : shape * (log(shape) - 1) - lgamma(shape);
  vector[rows(y)] u = log(y / mean_y);
  return constant + shape * (u - expm1(u)) - log(y);
}

/** The same, but a value is above 0 with probability rate[1]; or always, if `rate` is empty. */
vector hurdle_gamma_log_lik(data vector y, real positive_mean, real shape, array[] real rate) {
  if (size(rate) == 0) {
    return gamma_log_lik(y, positive_mean, shape);
  }
  vector[rows(y)] is_zero = 1 - ceil(fmin(y, 1));
  // A 1 stands in for each zero, and is multiplied away.
  vector[rows(y)] positive = gamma_log_lik(y + (1 - ceil(fmin(y, 1))), positive_mean, shape);
  return is_zero * log1m(rate[1]) + (1 - is_zero) .* (log(rate[1]) + positive);
}

/** The log likelihood of rows that each count `weight` times. */
real hurdle_gamma_lpdf(data vector y, data vector weight, real positive_mean, real shape,
                       array[] real rate) {
  return weight' * hurdle_gamma_log_lik(y, positive_mean, shape, rate);
}

/** `n` new values. The floor keeps a tiny shape from underflowing to the hurdle's zero. */
vector hurdle_gamma_rng(int n, real positive_mean, real shape, real rate) {
  vector[n] positive = to_vector(gamma_rng(rep_vector(shape, n), shape / positive_mean));
  return fmax(positive, 1e-300) .* to_vector(bernoulli_rng(rep_vector(rate, n)));
}

/** The SD of all the values, zeros included. */
real hurdle_gamma_sd(real positive_mean, real cv, real rate) {
  return positive_mean * sqrt(rate * (square(cv) + (1 - rate)));
}
