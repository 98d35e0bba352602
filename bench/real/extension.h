// What the sources of the second pair of extensions share.
#pragma once

#include <torch/extension.h>

#include <vector>

#define CHECK_MATRIX(x) TORCH_CHECK((x).is_cuda() && (x).dim() == 2, #x " must be a matrix on a GPU")

torch::Tensor forward(torch::Tensor x, double parameter);
