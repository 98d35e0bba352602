// The binding of the second pair of extensions.
#include "extension.h"

std::vector<torch::Tensor> each(const std::vector<torch::Tensor>& batch, double parameter) {
    std::vector<torch::Tensor> results;
    for (const torch::Tensor& x : batch) {
        results.push_back(forward(x.contiguous(), parameter));
    }
    return results;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
    module.def("each", &each, py::arg("batch"), py::arg("parameter"));
    module.def("forward", [](const torch::Tensor& x) { return torch::cat(each(x.chunk(2), 1.0 / EDIT)); });
}
