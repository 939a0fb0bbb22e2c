/** The log CDF of the standardised effect prior. */
real log_mass_below(data real z, data real df) {
  if (is_inf(z)) {
    return z > 0 ? 0.0 : negative_infinity();
  }
  return is_inf(df) ? std_normal_lcdf(z) : student_t_lcdf(z | df, 0, 1);
}

/** The log mass that the effect prior keeps within a range, taken in the nearer tail. */
real log_effect_mass(data vector range, data real df, data real loc, data real scale) {
  if (range[1] > loc) {
    return log_diff_exp(log_mass_below((loc - range[1]) / scale, df),
                        log_mass_below((loc - range[2]) / scale, df));
  }
  return log_diff_exp(log_mass_below((range[2] - loc) / scale, df),
                      log_mass_below((range[1] - loc) / scale, df));
}

/** A Student-t distribution's SD over its scale; 1 for a normal one, whose `nu` is empty. */
real sd_per_scale(array[] real nu) {
  return size(nu) == 0 ? 1.0 : sqrt(nu[1] / (nu[1] - 2));
}

/** An end of delta's range, in other units. Multiplying an infinite one would spoil the gradient. */
real bound(data real delta, real sd) {
  if (is_inf(delta)) {
    return delta;
  }
  return delta * sd;
}
