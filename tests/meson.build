# When they are demanded there is no check, since Meson would remember a "no" from before doctest was installed.
wanted = get_option('tests').enabled() or (get_option('tests').auto() and cpp.has_header('doctest/doctest.h'))
if not wanted or meson.is_subproject()
  subdir_done()
endif

test_include = all_include + [include_directories('.')]
test_support = files('common/main.cpp', 'common/sandbox.cpp')
test_sources = files(
  'common/service.cpp',
  'backends/cuda/build_test.cpp',
  'backends/cuda/gpu_test.cpp',
  'backends/outside_test.cpp',
  'backends/opencl/build_test.cpp',
  'backends/opencl/launch_test.cpp',
  'backends/opencl/verify_test.cpp',
  'build/inputs_test.cpp',
  'build/object_lists_test.cpp',
  'build/precompile_test.cpp',
  'build/remote_compile_test.cpp',
  'build/scheduling_test.cpp',
  'build/shared_headers_test.cpp',
  'build/strace_test.cpp',
  'cache/bundle/bundle_test.cpp',
  'cache/bundle/libraries_test.cpp',
  'cache/local/store_test.cpp',
  'cache/model_test.cpp',
  'cache/stale_test.cpp',
  'cli/fleet_test.cpp',
  'cli/output_test.cpp',
  'config/config_test.cpp',
  'config/secrets_test.cpp',
  'end_to_end/docs_test.cpp',
  'end_to_end/embedding_test.cpp',
  'end_to_end/layers_test.cpp',
  'end_to_end/paths_test.cpp',
  'end_to_end/property_test.cpp',
  'end_to_end/setup_test.cpp',
  'end_to_end/skips_test.cpp',
  'interop/ini_test.cpp',
  'interop/interop_test.cpp',
  'kernels/conv_test.cpp',
  'kernels/gpus_test.cpp',
  'kernels/reduce_test.cpp',
  'kernels/rng_test.cpp',
  'kernels/suite_test.cpp',
  'platform/pe_test.cpp',
  'platform/signals_test.cpp',
  'platform/tracer_test.cpp',
  'resolve/compiler_test.cpp',
  'resolve/library_test.cpp',
  'runtime/lifetime_test.cpp',
  'support/text_test.cpp',
  'toolchains/flags/flags_test.cpp',
  'toolchains/flags/nvcc_test.cpp',
  'toolchains/flags/sort_test.cpp',
  'toolchains/formats/gnu_options_test.cpp',
  'toolchains/formats/output_test.cpp',
  'toolchains/msvc/output_test.cpp',
  'toolchains/nvidia/device_code_test.cpp',
  'toolchains/nvidia/gpu_targets_test.cpp',
  'toolchains/nvidia/nvcc_passes_test.cpp',
  'toolchains/nvidia/nvrtc_libraries_test.cpp',
  'toolchains/nvidia/nvrtc_test.cpp',
  'toolchains/nvidia/nvrtc_tokens_test.cpp',
  'toolchains/nvidia/nvrtc_witness_test.cpp',
  'verify/harness_test.cpp',
  'verify/parts_test.cpp',
  'verify/verdict_test.cpp',
)
if has_redis
  test_sources += files('cache/shared/ranks_test.cpp', 'cache/shared/shared_test.cpp')
endif
subdir('end_to_end')
subdir('end_to_end/cross')
subdir('fuzz')
if windows
  subdir_done()
endif

tests = executable('kbuild-tests', test_support, test_sources,
  include_directories: test_include,
  dependencies: header_only + system_libraries,
  link_with: static_kbuild,
  cpp_args: [
    '-DKBUILD_COMMAND="@0@"'.format(command.full_path()),
    '-DKBUILD_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
  ],
  override_options: ['optimization=0'],
  build_by_default: false,
)
test('kbuild', tests, depends: command, timeout: 1200)
