// x * sigmoid(beta * x), for each element.
#include <torch/extension.h>

#include <cuda.h>
#include <cuda_runtime.h>

namespace {
template <class T> __device__ __forceinline__ T sigmoid(T z) { return T(1) / (T(1) + exp(-z)); }

template <class T> __global__ void swish_kernel(const T* x, T* y, T beta, int64_t n) {
    const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n) {
        y[i] = x[i] * sigmoid(beta * x[i]) + EDIT;
    }
}
} // namespace

torch::Tensor forward(torch::Tensor x, double parameter) {
    auto y = torch::empty_like(x);
    TORCH_CHECK(x.is_contiguous(), "contiguous");
    const int64_t n = x.numel();
    AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "swish", [&] {
        swish_kernel<scalar_t><<<(n + 255) / 256, 256>>>(x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), parameter, n);
    });
    return y;
}
