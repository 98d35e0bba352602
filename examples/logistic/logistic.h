// The logistic function and its logarithm, in forms that neither overflow nor lose a small result.
#pragma once

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef REAL real;

// inv_logit gives 1 / (1 + exp(-z)).
static real inv_logit(real z) { return exp(fmin(z, (real)0)) / (1 + exp(-fabs(z))); }

// log_inv_logit gives log(inv_logit(z)).
static real log_inv_logit(real z) { return fmin(z, (real)0) - log1p(exp(-fabs(z))); }
