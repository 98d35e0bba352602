# It is preloaded into other people's programs, so it has no sanitizer and needs only the C library.
# Its `dlopen` must end in a tail call, so it is optimised whatever the build's type and flags are.
tracer = shared_library('kbuild-tracer',
  files('files.cpp', 'huge_pages.cpp', 'libraries.cpp', 'log.cpp', 'other_inputs.cpp', 'programs.cpp'),
  include_directories: all_include,
  dependencies: dependency('dl'),
  cpp_args: [
    '-O2',
    '-foptimize-sibling-calls',
    '-fno-exceptions',
    '-fno-rtti',
    '-fno-sanitize=all',
    '-fno-delete-null-pointer-checks',
  ],
  link_args: ['-s', '-fno-sanitize=all', '-Wl,--as-needed', '-Wl,-Bsymbolic-functions', '-Wl,-z,now', '-Wl,-z,noseparate-code', '-Wl,-z,norelro'],
  gnu_symbol_visibility: 'hidden',
  override_options: ['unity=off'],
)
embedded_sources += custom_target('embedded_tracer',
  input: tracer,
  output: 'embedded_tracer.cpp',
  command: [embed, 'tracer', '@OUTPUT@', '@INPUT@'],
)
