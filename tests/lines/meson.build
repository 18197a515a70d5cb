# `autokernel run --lines` and `--stalls`. tests/ptx has the twins' own tests.
if not (has_cuda and cli.found() and python3.found())
  test('lines', skip, args: 'needs nvcc, Python and the command', suite: 'lines')
  subdir_done()
endif

lines_kernels = executable('lines_kernels', 'kernels.cu', cuda_args: '-lineinfo', dependencies: cuda_dep, override_options: ['warning_level=1'])
lines_env = command_env + {'PYTHONPATH': meson.current_source_dir() / '../command:' + meson.current_source_dir() / '../command/run'}
test(
  'lines gpu',
  python3,
  args: files('gpu_test.py'),
  env: lines_env + {'KERNELS': lines_kernels.full_path()},
  depends: [cli, inject, lines_kernels],
  suite: ['lines', 'gpu'],
  is_parallel: false,
  priority: -1,
  timeout: 600,
)

test('lines advice', python3, args: files('advice_test.py'), env: lines_env, depends: cli, suite: 'lines')

if run_command(find_header, 'elfutils/libdw.h', check: false).returncode() != 0
  test('lines counting', skip, args: 'needs libdw-dev', suite: 'lines')
  subdir_done()
endif
lines_program = executable(
  'lines_program',
  'program.cpp',
  '../../tools/ptx/module.cpp',
  link_args: fake_rpath,
  link_with: [fake_runtime, fake_cupti, fake_driver],
  dependencies: test_support_dep,
  override_options: joined_options,
)
cubins = []
foreach name, options : {'CUBIN': ['-lineinfo'], 'BARE_CUBIN': []}
  cubins += custom_target(
    input: '../ptx/kernels.cu',
    output: name.to_lower(),
    command: [nvcc.cmd_array(), '-std=c++17', '-arch=sm_90', '-cubin', options, '@INPUT@', '-o', '@OUTPUT@'],
    env: {'NVCC_APPEND_FLAGS': ''},
  )
  lines_env += {name: cubins[-1].full_path()}
endforeach
test(
  'lines counting',
  python3,
  args: files('counting_test.py'),
  env: lines_env + {'PROGRAM': lines_program.full_path()},
  depends: [cli, inject, lines_program, cubins],
  suite: 'lines',
  timeout: 120,
)
