core_sources = files(
  'build/context.cpp',
  'build/inputs.cpp',
  'build/launch.cpp',
  'build/plan.cpp',
  'build/precompile.cpp',
  'build/queries.cpp',
  'build/scan.cpp',
  'build/step.cpp',
  'build/unit.cpp',
  'cache/bundle.cpp',
  'cache/cache.cpp',
  'cache/standing.cpp',
  'cache/eviction.cpp',
  'cache/observer.cpp',
  'cache/store.cpp',
  'config/document.cpp',
  'config/library_file.cpp',
  'config/module_file.cpp',
  'config/parse.cpp',
  'config/profile.cpp',
  'config/secrets.cpp',
  'config/shared_settings.cpp',
  'interop/editor.cpp',
  'interop/export.cpp',
  'interop/import.cpp',
  'interop/ini.cpp',
  'interop/node.cpp',
  'resolve/identify.cpp',
  'resolve/libraries.cpp',
  'resolve/pkg_config.cpp',
  'resolve/places.cpp',
  'resolve/prove.cpp',
  'resolve/runner.cpp',
  'resolve/toolkit.cpp',
  'resolve/tools.cpp',
  'resolve/usage.cpp',
  'resolve/windows.cpp',
  'runtime/driver.cpp',
  'runtime/kernel.cpp',
  'runtime/module.cpp',
  'session/fit.cpp',
  'session/owners.cpp',
  'session/packing.cpp',
  'session/pipeline.cpp',
  'session/planner.cpp',
  'session/request.cpp',
  'session/rivals.cpp',
  'session/session.cpp',
  'session/sharing.cpp',
  'session/shelf.cpp',
  'verify/doctor.cpp',
  'verify/errands.cpp',
  'verify/machine.cpp',
  'verify/trial.cpp',
  'verify/variants.cpp',
  'verify/verify.cpp',
)
if has_redis
  core_sources += files('base/redis_posix.cpp', 'base/seal.cpp', 'cache/server.cpp', 'cache/shared.cpp')
else
  core_sources += files('cache/shared_absent.cpp')
endif

worker_sources = []

subdir('base')
subdir('worker')
subdir('cli')
