test_program = {
  'include_directories': test_include,
  'dependencies': header_only + system_libraries,
  'link_with': static_kbuild,
  'link_args': windows ? program_link : [],
  'override_options': ['optimization=0'],
  'build_by_default': false,
}
mock = executable('kbuild-mock', 'mock.cpp', kwargs: test_program)
# A generated header is built before the tests are, and so this one brings the mock with it.
mock_path = custom_target(output: 'mock_path.h', depends: mock, capture: true, command: [
  import('python').find_installation(), '-c', 'import json, sys; print("#define KBUILD_MOCK", json.dumps(sys.argv[1]))', mock.full_path(),
])

portable_sources = [mock_path, files('../../toolchains/msvc/msvc_test.cpp', '../../platform/system_test.cpp')]
test_sources += portable_sources

# The rest of the tests need a POSIX shell, so Windows has a program of its own. Elsewhere it holds the slow routes.
executable(windows ? 'kbuild-windows-tests' : 'kbuild-cross-tests', test_support,
  windows ? portable_sources + files('native_test.cpp') : [mock_path, files('routes_test.cpp')],
  cpp_args: [
    '-DKBUILD_COMMAND="@0@"'.format('/'.join(command.full_path().split('\\'))),
    '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
  ],
  kwargs: test_program,
)
