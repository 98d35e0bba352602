// For `kbuild doctor`.
extern "C" __global__ void count(unsigned* numbers) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    numbers[index] = index;
}
