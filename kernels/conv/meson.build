suite_embedded += files(
  'cpu.cpp',
  'cpu_blas.hpp',
  'cpu_dense.hpp',
  'cpu_pack.hpp',
  'cpu_stencil.hpp',
  'cuda.cu',
  'cuda.toml',
  'cuda_copy.hpp',
  'cuda_direct.hpp',
  'cuda_gemm.hpp',
  'cuda_tile.hpp',
  'cuda_winograd.hpp',
  'module.toml',
  'problem.hpp',
)
parts += [['conv', files('conv.cpp', 'cpu_plan.cpp', 'gpu_plan.cpp', 'gpu_variants.cpp')]]
suite_checks += files('check.cpp')
