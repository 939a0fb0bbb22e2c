real log_mass = log_effect_mass(delta_range, delta_df, delta_loc, delta_scale);
// Data put delta and sigma on a thin curve, so the sampler moves in the mean difference instead,
// from the range's finite edge. Within two edges, or with no data, it moves in delta itself.
int in_delta = sum(n) == 0 || !is_inf(delta_range[2] - delta_range[1]);
real edge = in_delta ? 0 : !is_inf(delta_range[1]) ? delta_range[1]
                         : !is_inf(delta_range[2]) ? delta_range[2] : 0;
real z_lower = delta_range[1] - edge;
real z_upper = delta_range[2] - edge;
