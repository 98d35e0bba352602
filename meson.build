project('kbuild', 'cpp',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.63',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'optimization=2', 'warning_level=3'],
)

cpp = meson.get_compiler('cpp')
sanitized = get_option('b_sanitize') != 'none'
windows = host_machine.system() == 'windows'
elf = not windows and host_machine.system() != 'darwin'
# The tracer stands in for glibc's functions.
has_tracer = host_machine.system() == 'linux' and cpp.has_header('gnu/libc-version.h')

# Each of these is used for its headers alone, so the library needs none of them at run time.
boost = dependency('boost', version: '>= 1.80', include_type: 'system')
header_only = [boost]
foreach header : ['toml++/toml.h', 'xxhash.h', 'cereal/cereal.hpp', 'nlohmann/json.hpp']
  cpp.has_header(header, required: true)
endforeach
system_libraries = [dependency('threads')] + (windows ? [] : [dependency('dl')])

# Newer versions of Meson take a part of Boost for found if only its headers are there, so each part is tried in a link.
use_process = '''#include <boost/process/v2/error.hpp>
int main() { return *boost::process::v2::error::get_exit_code_category().name(); }'''
use_program_options = '''#include <boost/program_options/positional_options.hpp>
int main() { boost::program_options::positional_options_description options; }'''

# Boost.Process is a compiled library from 1.86. Windows goes without it.
links_boost_process = not windows and boost.version().version_compare('>= 1.86')
if links_boost_process
  process = dependency('boost', modules: ['process'], include_type: 'system')
  assert(cpp.links(use_process, name: 'Boost.Process', args: '-std=c++20', dependencies: process),
         'The library of Boost.Process is missing (Debian: libboost-process-dev)')
  system_libraries += process
endif

# Static where it can be had, so that the command travels alone. conda has only the shared form.
program_options = dependency('boost', modules: ['program_options'], static: true, include_type: 'system', required: false)
has_static_options = (not get_option('command').disabled() and program_options.found() and
  cpp.links(use_program_options, name: 'static Boost.Program_options', args: '-std=c++20', dependencies: program_options))
if not has_static_options
  program_options = dependency('boost', modules: ['program_options'], static: false, include_type: 'system',
                               required: get_option('command'), disabler: true)
endif

# For the shared cache. The system's are linked statically where they can be, so that nodes need no package for them.
redis = get_option('redis').require(not windows, error_message: 'The shared cache does not run on Windows')
redis_libraries = []
foreach name, parts : {'hiredis': ['libhiredis.a', 'redisFree'], 'libsodium': ['libsodium.a', 'sodium_init']}
  package = dependency(name, method: 'pkg-config', include_type: 'system', required: redis)
  # Not `static: true`, with which Meson takes the system's archive for another prefix's headers.
  archive = '-l:' + parts[0]
  from_system = elf and package.found() and package.get_variable('libdir').startswith('/usr/lib')
  if from_system and cpp.links('', name: parts[0], args: ['-shared', '-Wl,--exclude-libs,ALL,-u,' + parts[1], archive])
    package = declare_dependency(dependencies: package.partial_dependency(compile_args: true), link_args: archive)
  endif
  redis_libraries += package
endforeach
has_redis = redis_libraries[0].found() and redis_libraries[1].found()
system_libraries += has_redis ? redis_libraries : []

add_project_arguments(cpp.get_supported_arguments('-ffunction-sections', '-fdata-sections'), language: 'cpp')
# GCC takes the files of a joined target for headers, in which an unnamed namespace would be a mistake.
if cpp.get_id() == 'gcc'
  add_project_arguments('-Wno-subobject-linkage', language: 'cpp')
endif
# A host program may hold another hiredis.
small_link = elf ? ['-Wl,--gc-sections', '-Wl,--exclude-libs,libhiredis.a:libsodium.a'] : []
program_link = small_link
# An exception that a shared Boost throws would abort a program that has its own copy of the C++ runtime.
has_shared_boost = links_boost_process or not (has_static_options or get_option('command').disabled())
if get_option('static_runtime') and elf and not sanitized and not has_shared_boost
  program_link += ['-static-libstdc++', '-static-libgcc', '-Wl,--exclude-libs,ALL']
endif
if windows
  assert(cpp.get_argument_syntax() == 'gcc', 'On Windows, build kbuild itself with MinGW-w64. It then drives MSVC.')
  add_project_arguments(cpp.get_supported_arguments('-Wa,-mbig-obj'), language: 'cpp')
  # The worker runs from the cache, where none of MinGW's DLLs stands beside it.
  program_link += '-static'
endif
# src/platform/path_encoding_windows.cpp says why.
mends_paths = windows and cpp.get_id() == 'gcc' and cpp.version().version_compare('< 12.3')
if mends_paths
  system_libraries += declare_dependency(link_args: '-Wl,--wrap=_ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_')
endif

public_include = include_directories('include')
all_include = [public_include, include_directories('.', 'src', 'kernels')]
common = {
  'include_directories': all_include,
  'dependencies': header_only + system_libraries,
  'gnu_symbol_visibility': 'inlineshidden',
}
# Compiling a target's files together parses the standard headers and instantiates their templates once.
joined = get_option('join_sources') ? ['unity=on', 'unity_size=100'] : []

embed = find_program('scripts/embed.py')

parts = [] # Of the library: pairs of a name and its sources.
worker_sources = []
embedded_sources = []
subdir('kernels')
subdir('toolchains')
subdir('backends')
subdir('profiles')
subdir('src')

harness_headers = files(
  'include/kbuild/check.hpp',
  'include/kbuild/check_buffer.hpp',
  'include/kbuild/check_element.hpp',
  'include/kbuild/export.hpp',
  'include/kbuild/harness.hpp',
  'include/kbuild/launch.hpp',
)
embedded_sources += custom_target('embedded_files',
  input: harness_headers + profile_files + toolchain_files + backend_files + suite_embedded,
  output: 'embedded_files.cpp',
  command: [embed, 'files', '@OUTPUT@', meson.current_source_dir(), '@INPUT@'],
)

objects = []
foreach part : warm_parts + parts + [['embedded', embedded_sources]]
  library = static_library('kbuild_' + part[0], part[1], pic: true, build_by_default: false,
    override_options: part[0] == 'embedded' ? [] : joined,
    kwargs: common,
  )
  objects += library.extract_all_objects(recursive: false)
endforeach

# The worker is the library's code with a main; the library is that code with the worker inside it.
core = static_library('kbuild_core', objects: objects, kwargs: common)
checks = static_library('kbuild_checks', suite_checks, pic: true, kwargs: common)
worker = executable('kbuild-worker', worker_sources,
  link_with: [checks, core],
  link_args: program_link + (elf or windows ? ['-s'] : []),
  export_dynamic: not windows,
  override_options: joined,
  kwargs: common,
)
embedded_worker = custom_target('embedded_worker',
  input: worker,
  output: 'embedded_worker.cpp',
  command: [embed, 'worker', '@OUTPUT@', '@INPUT@'],
)
libraries = both_libraries('kbuild', embedded_worker,
  objects: objects,
  link_args: small_link + (elf ? ['-Wl,-Bsymbolic-functions'] : []), # Spares the first load hundreds of look-ups.
  version: meson.project_version(),
  soversion: '0.2', # Until 1.0, a minor release may change the layout of the API's structs.
  install: true,
  kwargs: common,
)
static_kbuild = libraries.get_static_lib()

command = executable('kbuild', command_sources,
  include_directories: all_include,
  dependencies: system_libraries + program_options,
  cpp_args: '-DKBUILD_VERSION="@0@"'.format(meson.project_version()),
  link_whole: static_kbuild, # This keeps the order of its objects, with those of a warm load side by side.
  link_args: program_link,
  override_options: joined,
  install: true,
)

kbuild_dep = declare_dependency(include_directories: public_include, link_with: libraries)
meson.override_dependency('kbuild', kbuild_dep)
meson.override_find_program('kbuild', command)

if program_options.found()
  subdir('packaging')
  subdir('tests')
endif
