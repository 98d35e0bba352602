#include <cub/block/block_reduce.cuh>
#include <cuda_fp16.h>
#include <stdint.h>

extern "C" __global__ void total(const __half* values, float* sum, uintptr_t offset) {
    using Reduce = cub::BlockReduce<float, 256>;
    __shared__ Reduce::TempStorage storage;
    const float result = Reduce(storage).Sum(__half2float(values[offset + threadIdx.x]));
    if (threadIdx.x == 0) {
        *sum = result;
    }
}
