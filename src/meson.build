# Each part is compiled as one translation unit, so the names that are private to its files must differ.

# A warm load runs only this code. Linked side by side and first, it costs a new process half the page faults.
warm = files(
  'cache/local/cache.cpp',
  'cache/local/store.cpp',
  'cache/local/tier.cpp',
  'cache/validity.cpp',
  'config/document.cpp',
  'config/module_file.cpp',
  'config/profile.cpp',
  'config/profile_expansion.cpp',
  'model/registry.cpp',
  'model/request.cpp',
  'model/request_fields.cpp',
  'platform/files.cpp',
  'platform/processor.cpp',
  'platform/unloading.cpp',
  'runtime/module.cpp',
  'session/library_conflicts.cpp',
  'session/pipeline.cpp',
  'session/module_build.cpp',
  'session/request_scope.cpp',
  'session/session.cpp',
  'session/state.cpp',
  'cache/tier.cpp',
  'model/backend.cpp',
  'resolve/settings_reader.cpp',
  'support/digest.cpp',
  'support/jobs.cpp',
  'support/text.cpp',
)
foundation = files(
  'support/error.cpp',
  'support/job_pool.cpp',
  'platform/demangle.cpp',
  'platform/output_file.cpp',
  'platform/pe.cpp',
  'config/library_file.cpp',
  'config/profile_schema.cpp',
  'config/secrets.cpp',
  'config/shared_settings.cpp',
  'model/fact.cpp',
  'model/library_name.cpp',
  'model/macros.cpp',
)
cache = files(
  'cache/evidence.cpp',
  'cache/observer.cpp',
  'cache/observer_folders.cpp',
  'cache/local/build_lock.cpp',
  'cache/local/eviction.cpp',
  'cache/local/known_digests.cpp',
  'cache/shared/tier.cpp',
)
bundle = files(
  'cache/bundle/classify_inputs.cpp',
  'cache/bundle/compatibility.cpp',
  'cache/bundle/folders.cpp',
  'cache/bundle/format.cpp',
  'cache/bundle/index.cpp',
  'cache/bundle/library_match.cpp',
  'cache/bundle/lookups.cpp',
  'cache/bundle/packed_libraries.cpp',
  'cache/bundle/stored_fields.cpp',
  'cache/bundle/tier.cpp',
)
build = files(
  'build/background.cpp',
  'build/compile_queue.cpp',
  'build/header_choice.cpp',
  'build/header_job.cpp',
  'build/host_compile.cpp',
  'build/input_recorder.cpp',
  'build/job_history.cpp',
  'build/library_digests.cpp',
  'build/listed_inputs.cpp',
  'build/object_lists.cpp',
  'build/observed_run.cpp',
  'build/pass.cpp',
  'build/passes.cpp',
  'build/plan.cpp',
  'build/precompile.cpp',
  'build/precompiled_headers.cpp',
  'build/prefix.cpp',
  'build/prefix_survey.cpp',
  'build/process_runner.cpp',
  'build/remote_compile.cpp',
  'build/source_text.cpp',
  'build/step.cpp',
  'build/step_counter.cpp',
  'build/step_inputs.cpp',
  'build/trace.cpp',
  'build/traced_files.cpp',
  'build/traced_scripts.cpp',
  'build/unit.cpp',
)
resolve = files(
  'resolve/ask.cpp',
  'resolve/device_compiler.cpp',
  'resolve/device_selection.cpp',
  'resolve/environment.cpp',
  'resolve/handover.cpp',
  'resolve/handover_memory.cpp',
  'resolve/identify.cpp',
  'resolve/libraries.cpp',
  'resolve/library_copies.cpp',
  'resolve/library_definition.cpp',
  'resolve/library_files.cpp',
  'resolve/library_locations.cpp',
  'resolve/library_search.cpp',
  'resolve/pkg_config.cpp',
  'resolve/planner.cpp',
  'resolve/prove.cpp',
  'resolve/runner.cpp',
  'resolve/toolkit.cpp',
  'resolve/tools.cpp',
  'resolve/usage.cpp',
  'resolve/windows.cpp',
)
session = files(
  'runtime/kernel.cpp',
  'runtime/kernel_signature.cpp',
  'runtime/needed_libraries.cpp',
  'runtime/preloads.cpp',
  'session/host_runtime.cpp',
  'session/input_files.cpp',
  'session/packing.cpp',
)
verify = files(
  'verify/check_listener.cpp',
  'verify/check_runner.cpp',
  'verify/check_watch.cpp',
  'verify/device_list.cpp',
  'verify/device_turn.cpp',
  'verify/doctor.cpp',
  'verify/machine.cpp',
  'verify/needs.cpp',
  'verify/remote_builds.cpp',
  'verify/sanitizer_runtimes.cpp',
  'verify/schedule.cpp',
  'verify/trial.cpp',
  'verify/trial_list.cpp',
  'verify/variants.cpp',
  'verify/verify.cpp',
)
interop = files(
  'interop/editor.cpp',
  'interop/export.cpp',
  'interop/import.cpp',
  'interop/rank.cpp',
)
worker_sources += files(
  'worker/main.cpp',
  'worker/precompile_task.cpp',
  'worker/suite_runner.cpp',
)

# These include the system's headers, whose macros must not reach other code.
system = windows ? 'windows' : 'posix'
warm_system = files(windows ? 'platform/system_windows.cpp' : 'platform/fork_gate_posix.cpp')
foreach name : ['access', 'dynamic_library', 'files', 'host', 'loaded_image']
  warm_system += files('platform/@0@_@1@.cpp'.format(name, system))
endforeach
other_system = files(has_tracer ? 'platform/trace_log_linux.cpp' : 'platform/trace_log_absent.cpp')
foreach name : ['process', 'self', 'stream']
  other_system += files('platform/@0@_@1@.cpp'.format(name, system))
endforeach
if mends_paths
  other_system += files('platform/path_encoding_windows.cpp')
endif

if has_redis
  other_system += files('platform/redis_posix.cpp', 'support/encryption.cpp')
  cache += files('cache/shared/client.cpp', 'cache/shared/server.cpp')
else
  cache += files('cache/shared/client_absent.cpp')
endif

warm_parts = [['warm', warm], ['toml', files('config/parse.cpp')], ['warm_system', warm_system]]
parts += [
  ['foundation', foundation],
  ['cache', cache],
  ['bundle', bundle],
  ['build', build],
  ['resolve', resolve],
  ['session', session],
  ['verify', verify],
  ['interop', interop],
  ['system', other_system],
]

if has_tracer
  subdir('platform/tracer')
endif
subdir('cli')
