int<lower=0, upper=1> write_log_lik;  // 1 gives each row's log likelihood, for LOO
int<lower=0, upper=1> write_y_rep;    // 1 gives a new value for each row
