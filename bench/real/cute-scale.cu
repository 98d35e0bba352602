// Scales a strided matrix, one element to a thread. It instantiates few templates, so the headers take most of its
// compile time. Launch it with one block for each column, and one thread for each row.
#include <cute/tensor.hpp>

extern "C" __global__ void scale(const float* in, float* out, int rows, int columns, int pitch) {
    using namespace cute;
    const auto layout = make_layout(make_shape(rows, columns), make_stride(_1{}, pitch));
    const Tensor source = make_tensor(make_gmem_ptr(in), layout);
    Tensor target = make_tensor(make_gmem_ptr(out), layout);
    target(threadIdx.x, blockIdx.x) = source(threadIdx.x, blockIdx.x) * float(EDIT);
}
