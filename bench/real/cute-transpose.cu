// Transposes and scales a row-major matrix through swizzled shared memory. Both extents are multiples of 32.
// Launch it with a grid of (rows / 32, columns / 32) blocks of 256 threads.
#include <cute/tensor.hpp>

extern "C" __global__ void __launch_bounds__(256) transpose(const float* in, float* out, int rows, int columns) {
    using namespace cute;
    using Tile = Shape<_32, _32>;
    using Staging = decltype(composition(Swizzle<5, 0, 5>{}, Layout<Tile, Stride<_32, _1>>{}));
    __shared__ float storage[cosize_v<Staging>];

    // Both tensors are indexed by the row and the column of the input.
    const auto extents = make_shape(rows, columns);
    const Tensor source = make_tensor(make_gmem_ptr(in), extents, make_stride(columns, _1{}));
    Tensor target = make_tensor(make_gmem_ptr(out), extents, make_stride(_1{}, rows));
    Tensor staged = make_tensor(make_smem_ptr(storage), Staging{});
    const auto block = make_coord(blockIdx.x, blockIdx.y);

    const Layout<Shape<_8, _32>, Stride<_32, _1>> readers;
    copy(local_partition(local_tile(source, Tile{}, block), readers, threadIdx.x),
         local_partition(staged, readers, threadIdx.x));
    __syncthreads();

    const Layout<Shape<_32, _8>> writers;
    const Tensor from = local_partition(staged, writers, threadIdx.x);
    Tensor to = local_partition(local_tile(target, Tile{}, block), writers, threadIdx.x);
    CUTE_UNROLL
    for (int index = 0; index < size(to); ++index) {
        to(index) = from(index) * float(EDIT);
    }
}
