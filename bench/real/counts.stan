// Counts whose rate drifts.
data {
  int<lower=0> groups;
  array[groups] int measured;
}
parameters {
  real level;
  real slope;
  real<lower=0> dispersion;
}
model {
  level ~ student_t(3, 0, EDIT);
  dispersion ~ gamma(2, 0.1);
  measured ~ neg_binomial_2_log(level + slope * linspaced_vector(groups, 0, 1), dispersion);
}
