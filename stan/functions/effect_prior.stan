/** A Student-t prior on an effect. It is Cauchy for df = 1, and normal for infinite df. */
real effect_lpdf(real effect, data real df, data real loc, data real scale) {
  if (is_inf(df)) {
    return normal_lpdf(effect | loc, scale);
  }
  return student_t_lpdf(effect | df, loc, scale);
}
