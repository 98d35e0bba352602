formats = files(
  'bundled.cpp',
  'formats/elf.cpp',
  'formats/gnu_options.cpp',
  'formats/loading.cpp',
  'formats/output.cpp',
  'flags/environment.cpp',
  'flags/known.cpp',
  'flags/link_list.cpp',
  'flags/merge.cpp',
  'flags/portable.cpp',
  'flags/sort.cpp',
)
host_compilers = files(
  'gnu/clang.cpp',
  'gnu/clang_initializers.cpp',
  'gnu/clangd.cpp',
  'gnu/code_flags.cpp',
  'gnu/gcc.cpp',
  'gnu/gnu.cpp',
  'gnu/link.cpp',
  'gnu/prefix.cpp',
  'msvc/msvc.cpp',
  'msvc/output.cpp',
  'msvc/probe.cpp',
)
nvidia = files(
  'nvidia/device_code.cpp',
  'nvidia/gpu_targets.cpp',
  'nvidia/nvcc.cpp',
  'nvidia/nvcc_flags.cpp',
  'nvidia/nvrtc.cpp',
  'nvidia/nvrtc_supplied.cpp',
)
parts += [['formats', formats], ['host_compilers', host_compilers], ['nvidia', nvidia]]
worker_sources += files(
  'msvc/task.cpp',
  'nvidia/nvrtc_task.cpp',
  'nvidia/nvrtc_survey.cpp',
  'nvidia/nvrtc_tokens.cpp',
)

# These travel inside the library.
toolchain_files = files(
  'libraries/blas.toml',
  'libraries/cublas.toml',
  'libraries/cuda.toml',
  'libraries/cuda_driver.toml',
  'libraries/cudadevrt.toml',
  'libraries/cudnn.toml',
  'libraries/cufft.toml',
  'libraries/curand.toml',
  'libraries/cusparse.toml',
  'libraries/lapack.toml',
  'libraries/mpi.toml',
  'libraries/nccl.toml',
  'libraries/opencl.toml',
  'libraries/openmp.toml',
  'libraries/pthreads.toml',
  'libraries/python.toml',
  'libraries/python_embed.toml',
  'nvidia/nvrtc_headers.h',
  'nvidia/nvrtc_implicit.h',
  'probes/compiler.cpp',
  'probes/kernel.cu',
  'probes/opencl.cpp',
)
