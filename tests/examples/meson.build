# The examples, run as a user would.
check_example = find_program('check_example')
recorded = meson.current_source_dir() / 'gpu_counts'

gpu_checks = {
  'first': ['first_report'],
  'transformer': ['whole_report', 'same_output', 'sanitizer_is_clean', 'calls_equal_ncu'],
}
emulated_checks = {'first': 'first_report', 'transformer': 'emulated_report'}
# The sizes at which gpu_counts/ was recorded.
sizes = {'first': [], 'transformer': ['--eager', '--own-gemm', '--batch', '4', '--steps', '1', '--warmup', '0']}

foreach name, program : emulated_examples
  test(name + ' emulated', check_example, args: [emulated_checks[name], program], suite: 'examples', timeout: 300)
  same_counts = ['same_counts', program, recorded / name + '.tsv', sizes[name]]
  test(name + ' emulated counts as a GPU did', check_example, args: same_counts, suite: 'examples', timeout: 300)

  checks = {'same_counts': [recorded / name + '.tsv', sizes[name]]}
  foreach check : gpu_checks[name]
    checks += {check: []}
  endforeach
  if name not in gpu_examples
    foreach check, _ : checks + {'one_message_without_gpu': []}
      test(name + ' ' + check, skip, args: 'needs nvcc and cuBLAS', suite: 'examples')
    endforeach
    continue
  endif

  test(name + ' one_message_without_gpu', check_example, args: ['one_message_without_gpu', gpu_examples[name]], suite: 'examples')
  foreach check, arguments : checks
    test(
      name + ' ' + check,
      with_gpu,
      args: [check_example.full_path(), check, gpu_examples[name], arguments],
      suite: ['examples', 'gpu'],
      is_parallel: check != 'calls_equal_ncu',
      priority: check == 'calls_equal_ncu' ? -1 : 0,
      timeout: 120,
    )
  endforeach
endforeach

title = 'following the plan gains what it predicts'
if has_cuda and cli.found()
  arguments = [meson.project_source_root() / 'examples/advice/check', cli, meson.current_build_dir() / 'advice', advice]
  test(title, with_gpu, args: arguments, suite: ['examples', 'gpu'], is_parallel: false, priority: -1, timeout: 120)
else
  test(title, skip, args: 'needs nvcc and the command', suite: 'examples')
endif

waste_test = executable(
  'waste_test',
  meson.project_source_root() / 'examples/waste_test.cpp',
  dependencies: autokernel_dep,
  override_options: test_options,
)
doctest_programs += {'waste_example': waste_test}
test('waste_test emulated counts as a GPU did', check_example, args: ['same_counts', waste_test, recorded / 'waste_test.tsv'], suite: 'examples')
