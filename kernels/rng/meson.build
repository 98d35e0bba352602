suite_embedded += files(
  'cpu.cpp',
  'cuda.cu',
  'cuda.toml',
  'draw.hpp',
  'module.toml',
  'mrg.hpp',
  'philox.hpp',
  'start.hpp',
)
parts += [['rng', files('host.cpp')]]
suite_checks += files('check.cpp')
