// Sums each row from its start, with a decay.
#include "extension.h"

#include <cuda_fp16.h>

#include <algorithm>

namespace scan {

template <class T> struct Decayed {
    T factor;
    __device__ T operator()(T sum, T value) const { return sum * factor + value; }
};

template <class T, class Step> __global__ void by_rows(const T* x, T* y, int rows, int columns, Step step) {
    for (int row = blockIdx.x * blockDim.x + threadIdx.x; row < rows; row += gridDim.x * blockDim.x) {
        T sum = EDIT;
        for (int column = 0; column < columns; ++column) {
            sum = step(sum, x[row * columns + column]);
            y[row * columns + column] = sum;
        }
    }
}

} // namespace scan

torch::Tensor forward(torch::Tensor x, double parameter) {
    CHECK_MATRIX(x);
    torch::Tensor y = torch::zeros(x.sizes(), x.options());
    const int blocks = std::min<int64_t>((x.size(0) + 63) / 64, 1024);
    AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "running_sum", [&] {
        scan::by_rows<<<blocks, 64>>>(x.const_data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), x.size(0), x.size(1),
                                      scan::Decayed<scalar_t>{scalar_t(parameter)});
    });
    return y;
}
