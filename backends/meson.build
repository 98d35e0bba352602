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
parts += [['opencl', files(
  'opencl/backend.cpp',
  'opencl/build_log.cpp',
  'opencl/code.cpp',
  'opencl/compiler.cpp',
  'opencl/devices.cpp',
  'opencl/driver.cpp',
  'opencl/image.cpp',
  'opencl/test_device.cpp',
)]]
worker_sources += files('opencl/parameters.cpp', 'opencl/task.cpp', 'tasks.cpp')

# These travel inside the library.
backend_files = files('cuda/probe.cu')
