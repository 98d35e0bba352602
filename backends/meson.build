parts += [['backends', files(
  'bundled.cpp',
  'cpu/cpu.cpp',
  'cuda/backend.cpp',
  'cuda/code.cpp',
  'cuda/driver.cpp',
  'cuda/session.cpp',
  'cuda/targets.cpp',
  'cuda/test_device.cpp',
)]]
worker_sources += files('tasks.cpp')

# These travel inside the library.
backend_files = files('cuda/probe.cu')
