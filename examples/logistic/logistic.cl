// The log density of a logistic regression, y[i] ~ bernoulli_logit(alpha + x[i] . beta), and its gradient.
// The matrix x has n rows and k columns, and is stored column by column.
#include "logistic.h"

// Each item takes one row. It stores the row's log density, and the derivative of that by the linear predictor.
kernel void row_terms(int n, int k, global const real* x, global const int* y, real alpha, global const real* beta,
                      global real* densities, global real* slopes) {
    const size_t row = get_global_id(0);
    if (row >= (size_t)n) {
        return;
    }
    real predictor = alpha;
    for (int column = 0; column < k; ++column) {
        predictor += x[(size_t)column * n + row] * beta[column];
    }
    const real sign = 2 * y[row] - 1;
    densities[row] = log_inv_logit(sign * predictor);
    slopes[row] = sign * inv_logit(-sign * predictor);
}

// Each of k + 2 groups makes one total: the log density, its derivative by alpha, then those by each of beta.
// A group's size is a power of two, and `sums` has room for one real for each item.
kernel void totals(int n, global const real* x, global const real* densities, global const real* slopes,
                   global real* result, local real* sums) {
    const size_t total = get_group_id(0);
    const size_t item = get_local_id(0);
    real sum = 0;
    for (size_t row = item; row < (size_t)n; row += get_local_size(0)) {
        if (total == 0) {
            sum += densities[row];
        } else if (total == 1) {
            sum += slopes[row];
        } else {
            sum += slopes[row] * x[(total - 2) * n + row];
        }
    }
    sums[item] = sum;
    for (size_t width = get_local_size(0) / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < width) {
            sums[item] += sums[item + width];
        }
    }
    if (item == 0) {
        result[total] = sums[0];
    }
}
