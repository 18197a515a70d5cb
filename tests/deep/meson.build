deep_args = ['-DAUTOKERNEL_DEEP']

doctest_programs += {
  'deep_device': executable(
    'deep_device_test',
    'device_test.cpp',
    cpp_args: deep_args,
    dependencies: [fake_dep, host_test_dep],
    override_options: test_options,
  ),
  'deep_emulator': executable(
    'deep_emulator_test',
    'kernels_test.cpp',
    cpp_args: [sanitizers, kernel_warnings, deep_args, '-DAUTOKERNEL_EMULATE'],
    link_with: emulator_session,
    kwargs: sanitized,
  ),
}
test_env += {'deep_emulator': test_env['emulator']}

title = 'sectors and bank conflicts equal those of Nsight Compute'
if not has_cuda
  test('deep_gpu', skip, args: ['needs nvcc', files('kernels_test.cpp')], suite: 'gpu')
  test(title, skip, args: 'needs nvcc', suite: 'gpu')
  subdir_done()
endif

deep_build = {'dependencies': [test_support_dep, autokernel_dep, cuda_dep], 'override_options': test_options}
deep_patterns = static_library('deep_patterns', 'patterns.cu', cuda_args: deep_args, kwargs: deep_build)
# With both switches, since the second must win.
plain_patterns = static_library('plain_patterns', 'patterns.cu', cuda_args: [deep_args, '-DAUTOKERNEL_DISABLE'], kwargs: deep_build)

deep_gpu = executable(
  'deep_gpu_test',
  'on_gpu.cu',
  cuda_args: deep_args,
  link_with: [deep_patterns, gpu_session, doctest_main],
  kwargs: deep_build,
)
test('deep_gpu', deep_gpu, suite: ['doctest', 'gpu'], timeout: 120)

listers = []
foreach name, kernels : {'deep_costs': deep_patterns, 'plain_costs': plain_patterns}
  listers += executable(name, 'list_costs.cpp', link_with: [kernels, gpu_session], kwargs: deep_build)
endforeach
test(title, with_gpu, args: [files('equals_ncu'), listers], suite: 'gpu', is_parallel: false, priority: -1, timeout: 300)
