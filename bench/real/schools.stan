// Effects that are drawn around a common mean.
data {
  int<lower=0> groups;
  array[groups] real measured;
}
parameters {
  real mean_effect;
  real<lower=0> spread;
  vector[groups] offsets;
}
model {
  offsets ~ std_normal();
  spread ~ cauchy(0, EDIT);
  measured ~ normal(mean_effect + spread * offsets, 10);
}
