// Turns each pair of columns by an angle that grows with the row.
#include "extension.h"

#include <c10/cuda/CUDAStream.h>

static __global__ void rotate(torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits> x, float base) {
    const int row = blockIdx.x;
    for (int column = 2 * threadIdx.x; column + 1 < x.size(1); column += 2 * blockDim.x) {
        float sine = 0;
        float cosine = 0;
        sincosf(row * powf(base, -float(column) / x.size(1)), &sine, &cosine);
        const float first = x[row][column];
        const float second = x[row][column + 1];
        x[row][column] = first * cosine - second * sine + EDIT;
        x[row][column + 1] = first * sine + second * cosine;
    }
}

torch::Tensor forward(torch::Tensor x, double parameter) {
    CHECK_MATRIX(x);
    torch::Tensor y = x.clone();
    rotate<<<y.size(0), 128, 0, c10::cuda::getCurrentCUDAStream()>>>(
        y.packed_accessor32<float, 2, torch::RestrictPtrTraits>(), parameter);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return y;
}
