/**
 * The log density at each value of a Student-t distribution, or of a normal one if `nu` is empty.
 * It is written out because Stan's own functions give only the sum, and rows have weights.
 */
vector location_scale_log_lik(data vector y, real location, real scale, array[] real nu) {
  vector[rows(y)] z2 = square((y - location) / scale);
  if (size(nu) == 0) {
    return -0.5 * z2 - log(scale * sqrt(2 * pi()));
  }
  return -(nu[1] + 1) / 2 * log1p(z2 / nu[1]) - (lbeta(nu[1] / 2, 0.5) + log(scale * sqrt(nu[1])));
}

/** The log likelihood of rows that each count `weight` times. */
real location_scale_lpdf(data vector y, data vector weight, real location, real scale,
                         array[] real nu) {
  return weight' * location_scale_log_lik(y, location, scale, nu);
}

/** `n` new values from that distribution. */
vector location_scale_rng(int n, real location, real scale, array[] real nu) {
  if (size(nu) == 0) {
    return to_vector(normal_rng(rep_vector(location, n), scale));
  }
  return to_vector(student_t_rng(nu[1], rep_vector(location, n), scale));
}
