suite_embedded += files(
  'cpu.cpp',
  'cuda.cu',
  'cuda.toml',
  'cuda_merge.hpp',
  'custom.hpp',
  'element.hpp',
  'module.toml',
  'operations.hpp',
  'problem.hpp',
)
parts += [['reduce', files('host.cpp')]]
suite_checks += files('check.cpp')
