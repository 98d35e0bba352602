// Computes a scaled A x transpose(B) on the tensor cores of sm_80 or later. A is m x k, B is n x k and C is m x n, all
// row-major. m and n are multiples of 64, and k of 32. Launch it with a grid of (m / 64, n / 64) blocks of 128 threads.
#include <cute/tensor.hpp>

extern "C" __global__ void __launch_bounds__(128)
    multiply(const cute::half_t* a, const cute::half_t* b, float* c, int m, int n, int k) {
    using namespace cute;
    using Slab = Shape<_64, _32>;
    using Staging = Layout<Slab, Stride<_40, _1>>; // The padding spreads a column over the banks.
    __shared__ alignas(16) half_t a_storage[cosize_v<Staging>];
    __shared__ alignas(16) half_t b_storage[cosize_v<Staging>];
    Tensor a_staged = make_tensor(make_smem_ptr(a_storage), Staging{});
    Tensor b_staged = make_tensor(make_smem_ptr(b_storage), Staging{});

    const Tensor a_whole = make_tensor(make_gmem_ptr(a), make_shape(m, k), make_stride(k, _1{}));
    const Tensor b_whole = make_tensor(make_gmem_ptr(b), make_shape(n, k), make_stride(k, _1{}));
    Tensor c_whole = make_tensor(make_gmem_ptr(c), make_shape(m, n), make_stride(n, _1{}));
    const Tensor a_slabs = local_tile(a_whole, Slab{}, make_coord(blockIdx.x, _));
    const Tensor b_slabs = local_tile(b_whole, Slab{}, make_coord(blockIdx.y, _));
    Tensor c_tile = local_tile(c_whole, Shape<_64, _64>{}, make_coord(blockIdx.x, blockIdx.y));

    const auto loader = make_tiled_copy(Copy_Atom<SM80_CP_ASYNC_CACHEALWAYS<uint128_t>, half_t>{},
                                        Layout<Shape<_32, _4>, Stride<_4, _1>>{}, Layout<Shape<_1, _8>>{});
    const auto my_loads = loader.get_slice(threadIdx.x);
    const auto multiplier = make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, Layout<Shape<_2, _2>>{});
    const auto my_products = multiplier.get_slice(threadIdx.x);
    Tensor a_fragment = my_products.partition_fragment_A(a_staged);
    Tensor b_fragment = my_products.partition_fragment_B(b_staged);
    Tensor sums = my_products.partition_fragment_C(c_tile);
    clear(sums);

    for (int slab = 0; slab < size<2>(a_slabs); ++slab) {
        copy(loader, my_loads.partition_S(a_slabs(_, _, slab)), my_loads.partition_D(a_staged));
        copy(loader, my_loads.partition_S(b_slabs(_, _, slab)), my_loads.partition_D(b_staged));
        cp_async_fence();
        cp_async_wait<0>();
        __syncthreads();
        copy(my_products.partition_A(a_staged), a_fragment);
        copy(my_products.partition_B(b_staged), b_fragment);
        gemm(multiplier, a_fragment, b_fragment, sums);
        __syncthreads();
    }

    Tensor results = my_products.partition_C(c_tile);
    CUTE_UNROLL
    for (int index = 0; index < size(sums); ++index) {
        results(index) = sums(index) * float(EDIT);
    }
}
