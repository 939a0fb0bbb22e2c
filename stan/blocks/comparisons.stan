real relative_mean_diff = mean_diff / abs(mu_y);
real sigma_diff = sigma_x - sigma_y;
real effect_size = mean_diff / hypot(sigma_x, sigma_y) * sqrt2();
