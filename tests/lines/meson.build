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
