int<lower=0, upper=1> has_effect;   // 1 is H1; 0 fixes delta at 0
real<lower=0> delta_df;             // 1 is Cauchy; Inf is normal
real delta_loc;
real<lower=0> delta_scale;
vector[2] delta_range;              // the prior is cut to this: (0, Inf) is "greater"
int<lower=0, upper=1> half_normal;  // 1 is sigma ~ HalfNormal(sigma_scale); 0 is Jeffreys' prior
real<lower=0> sigma_scale;
real<lower=0> unit;                 // roughly the data's SD; it only guides the sampler
