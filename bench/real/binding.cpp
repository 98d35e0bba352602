// The binding of the first pair of extensions.
#include <torch/extension.h>

torch::Tensor forward(torch::Tensor x, double parameter);

torch::Tensor checked(torch::Tensor x) {
    TORCH_CHECK(x.is_cuda(), "x must be on a GPU");
    return forward(x.contiguous(), 1.0 / EDIT);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("forward", &checked, "Runs the kernel"); }
