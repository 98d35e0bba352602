#include <cblas.h>

/// A stride of -1 reads as four billion to a BLAS whose integers are wider than the header's.
extern "C" double reversed_dot(int n, const double* x, const double* y) { return cblas_ddot(n, x, -1, y, 1); }
