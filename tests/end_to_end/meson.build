examples = []
foreach name : ['axpy', 'backend', 'compiler', 'expression']
  examples += executable('example-' + name, '../../examples' / name / 'main.cpp',
    dependencies: [kbuild_dep] + (windows ? [] : [dependency('dl')]),
    override_options: ['optimization=0'],
    build_by_default: false,
  )
endforeach

# With this file, the commands in the docs build against the library that was just built.
configure_file(input: 'kbuild.pc.in', output: 'kbuild.pc', configuration: {
  'source': meson.project_source_root(),
  'build': meson.project_build_root(),
  'sanitize': sanitized ? '-fsanitize=' + get_option('b_sanitize') : '',
})

# A generated header is built before the tests are, and so this one brings the examples with it.
test_sources += custom_target(output: 'examples_built.h', depends: examples, command: ['echo'], capture: true)
