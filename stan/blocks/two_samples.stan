int<lower=1> N_x;
vector[N_x] x;                  // the treatment
vector<lower=0>[N_x] weight_x;  // how often each row occurred: 1 for raw data
int<lower=1> N_y;
vector[N_y] y;                  // the control
vector<lower=0>[N_y] weight_y;
