/** The log CDF of the standardised effect prior. */
real log_mass_below(data real z, data real df) {
  if (is_inf(z)) {
    return z > 0 ? 0.0 : negative_infinity();
  }
  return is_inf(df) ? std_normal_lcdf(z) : student_t_lcdf(z | df, 0, 1);
}

/** The log mass that the effect prior keeps between two bounds, taken in the nearer tail. */
real log_effect_mass(data real low, data real high, data real df, data real loc, data real scale) {
  if (low > loc) {
    return log_diff_exp(log_mass_below((loc - low) / scale, df),
                        log_mass_below((loc - high) / scale, df));
  }
  return log_diff_exp(log_mass_below((high - loc) / scale, df),
                      log_mass_below((low - loc) / scale, df));
}

/** The SD of a Student-t likelihood with this scale, or of a normal one if `nu` is empty. */
real sd_from_scale(real scale, array[] real nu) {
  return size(nu) == 0 ? scale : scale * sqrt(nu[1] / (nu[1] - 2));
}

/** A bound on delta as a bound on delta * sigma. An infinite one has no gradient. */
real shift_bound(data real delta_bound, real sigma) {
  return is_inf(delta_bound) ? delta_bound : delta_bound * sigma;
}

/**
 * The priors on sigma and nu. The sampler moves in the likelihood's scale, which stays put as nu
 * nears 2 and sigma grows without bound; log(sigma / scale) is the Jacobian.
 */
real spread_lpdf(real scale, array[] real nu, int half_normal) {
  real sigma = sd_from_scale(scale, nu);
  real lp = log(sigma / scale) + (half_normal ? log2() + std_normal_lpdf(sigma) : -log(sigma));
  if (size(nu) > 0) {
    lp += exponential_lpdf(nu[1] - 2 | 1);
  }
  return lp;
}
