int<lower=1> N_x;
vector[N_x] x;
vector<lower=0>[N_x] weight_x;  // how often each value counts: 1 for raw data
int<lower=1> N_y;
vector[N_y] y;
vector<lower=0>[N_y] weight_y;
int<lower=0, upper=1> pointwise;  // 1 writes log_lik, for LOO
