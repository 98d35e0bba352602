// Divides each row by its root mean square.
#include <torch/extension.h>

#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>

template <class T> __global__ void rms_norm(const T* x, T* y, float epsilon, int columns) {
    __shared__ float sums[8];
    const T* row = x + int64_t(blockIdx.x) * columns;
    float sum = 0;
    for (int i = threadIdx.x; i < columns; i += blockDim.x) {
        sum += float(row[i]) * float(row[i]);
    }
    for (int step = 16; step > 0; step /= 2) {
        sum += __shfl_xor_sync(~0U, sum, step);
    }
    if (threadIdx.x % 32 == 0) {
        sums[threadIdx.x / 32] = sum;
    }
    __syncthreads();
    sum = 0;
    for (const float part : sums) {
        sum += part;
    }
    const float scale = rsqrtf(sum / columns + epsilon);
    for (int i = threadIdx.x; i < columns; i += blockDim.x) {
        y[int64_t(blockIdx.x) * columns + i] = T(float(row[i]) * scale + EDIT);
    }
}

torch::Tensor forward(torch::Tensor x, double parameter) {
    TORCH_CHECK(x.dim() == 2, "x must be a matrix");
    const c10::cuda::CUDAGuard guard(x.device());
    auto y = torch::empty_like(x);
    AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "rms_norm", [&] {
        rms_norm<<<x.size(0), 256, 0, at::cuda::getCurrentCUDAStream()>>>(x.data_ptr<scalar_t>(),
                                                                          y.data_ptr<scalar_t>(), parameter, x.size(1));
    });
    return y;
}
