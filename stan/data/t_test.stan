real<lower=0> unit;                 // the values have been divided by this
int<lower=0, upper=1> has_effect;   // 0 fixes delta at 0
real<lower=0> delta_df;             // 1 is Cauchy; Inf is normal
real delta_loc;
real<lower=0> delta_scale;
real delta_lower;                   // the prior is cut to these bounds, which may be infinite
real<lower=delta_lower> delta_upper;
int<lower=0, upper=1> half_normal;  // the prior on sigma: 1 is HalfNormal(1); 0 is Jeffreys'
int<lower=0, upper=1> robust;       // the likelihood: 1 is Student-t; 0 is normal
