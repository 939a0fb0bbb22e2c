/**
 * Log likelihood of values that each count `weight` times (1 for raw data).
 *
 * @param y Values, divided by `unit`. The density is that of the values before the division
 * @param nu Degrees of freedom of a Student-t likelihood; empty for a normal one
 */
real location_scale_lpdf(vector y, vector weight, real location, real scale, array[] real nu,
                         real unit) {
  real n = sum(weight);
  vector[rows(y)] z2 = square((y - location) / scale);
  if (size(nu) == 0) {
    return -n * (0.5 * log(2 * pi()) + log(scale * unit)) - 0.5 * dot_product(weight, z2);
  }
  return -n * (lbeta(nu[1] / 2, 0.5) + 0.5 * log(nu[1]) + log(scale * unit))
         - (nu[1] + 1) / 2 * dot_product(weight, log1p(z2 / nu[1]));
}

/** The log likelihood of one observation at each value, for LOO. */
vector location_scale_pointwise(vector y, real location, real scale, array[] real nu, real unit) {
  vector[rows(y)] log_lik;
  for (i in 1:rows(y)) {
    log_lik[i] = location_scale_lpdf(y[i:i] | [1]', location, scale, nu, unit);
  }
  return log_lik;
}
