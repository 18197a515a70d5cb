session_plugin = shared_module(
  'session_plugin',
  'plugin.cpp',
  cpp_args: fake_unloadable,
  dependencies: [fake_dep, test_support_dep],
  gnu_symbol_visibility: 'hidden',
  override_options: test_options,
)

session_child = executable(
  'session_child',
  'child.cpp',
  dependencies: [fake_dep, test_support_dep],
  link_args: '-Wl,--wrap=dlopen,--wrap=write',
  build_rpath: '$ORIGIN',
  override_options: test_options,
)

# Those of these that use threads run again under ThreadSanitizer.
in_process_tests = static_library(
  'session_cases',
  files('boundaries_test.cpp', 'busy_gpu_test.cpp', 'snapshots_test.cpp', 'threads_test.cpp'),
  dependencies: [fake_dep.partial_dependency(compile_args: true, includes: true), test_support_dep],
  override_options: joined_options,
)

doctest_programs += {
  'session': executable(
    'session_test',
    files('footprint_test.cpp', 'launch_records_test.cpp', 'local_memory_test.cpp', 'open_ranges_test.cpp', 'per_launch_test.cpp', 'process_test.cpp', 'timeline_test.cpp'),
    link_whole: in_process_tests,
    dependencies: [fake_dep, host_test_dep],
    build_rpath: '$ORIGIN',
    override_options: joined_options,
  ),
  'session_failures': executable(
    'session_failures_test',
    ['failures_test.cpp', 'safety_test.cpp'],
    link_args: '-Wl,--wrap=dlsym',
    dependencies: [fake_dep, host_test_dep],
    override_options: joined_options,
  ),
}
test_depends += {'session': [session_child, session_plugin]}

# Only the library is compiled again. It is linked first, so its inline functions are the ones kept.
# Some kernels lay out memory in a way that ThreadSanitizer refuses, so it is tried first.
tsan = '-fsanitize=thread'
tsan_trial = cpp.run('int main() {}', args: tsan, name: 'ThreadSanitizer')
if tsan_trial.compiled() and tsan_trial.returncode() == 0
  tsan_program = executable(
    'session_tsan_test',
    '../fake/session.cpp',
    cpp_args: tsan,
    link_args: tsan,
    link_whole: [in_process_tests, cupti_cases],
    dependencies: [fake_dep, host_test_dep],
    override_options: test_options,
  )
  # Those in which threads meet; all together would take half a minute.
  threaded = '--test-case=*thread*,*a snapshot has*,*snapshots run*,*a snapshot neither*,*last range found*'
  test('session_tsan', tsan_program, args: threaded, suite: 'doctest', timeout: 300)
else
  test('session_tsan', skip, args: 'ThreadSanitizer cannot run here')
endif
