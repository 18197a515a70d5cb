# tests/session runs some of these again under ThreadSanitizer.
cupti_cases = static_library(
  'cupti_cases',
  files('ledger_test.cpp', 'ranges_test.cpp'),
  dependencies: [fake_dep.partial_dependency(compile_args: true, includes: true), test_support_dep],
  override_options: joined_options,
)

doctest_programs += {
  'cupti': executable(
    'cupti_test',
    files('launch_log_test.cpp', 'recording.cpp', 'records_test.cpp', 'replay_test.cpp'),
    link_whole: cupti_cases,
    dependencies: [fake_dep, host_test_dep],
    override_options: joined_options,
  ),
}

cupti_dep = dependency('', required: false)
if has_cuda and nvcc.version().version_compare('>=13.0')
  cupti_dep = dependency('cuda', modules: ['cupti'], include_type: 'system', required: false)
endif

if cupti_dep.found()
  cuda_tests += {'cupti_abi': files('abi_test.cpp')}

  # Run by hand on a GPU, to add a file to streams/.
  executable(
    'record_stream',
    'record_stream.cu',
    dependencies: [cupti_dep, test_support_dep],
    override_options: test_options,
  )
else
  test('cupti_abi', skip, args: ['needs the CUDA Toolkit, 13 or later, with CUPTI', files('abi_test.cpp')])
endif
