anywhere = files('counts_test.cpp', 'numbers_test.cpp', 'threads_test.cpp', 'warps_test.cpp')
toolkit_args = ['-I' + meson.project_source_root() / 'include/autokernel/emulator/toolkit']

sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
if not cpp.links('int main() {}', args: sanitizers, name: 'ASan and UBSan')
  sanitizers = []
  test('the emulator is clean under ASan and UBSan', skip, args: 'needs their run-time libraries')
endif
sanitized = {'link_args': sanitizers, 'dependencies': host_test_dep, 'override_options': test_options}
emulator_session = static_library(
  'emulator_session',
  'session.cpp',
  cpp_args: sanitizers,
  dependencies: [test_support_dep, autokernel_dep],
  override_options: test_options,
)
emulator_args = [sanitizers, toolkit_args, '-DAUTOKERNEL_EMULATE']
emulator_cases = static_library(
  'emulator_cases',
  anywhere,
  'faults_test.cpp',
  'profile_test.cpp',
  cpp_args: emulator_args,
  dependencies: test_support_dep,
  override_options: joined_options,
)

doctest_programs += {
  'emulator': executable(
    'emulator_test',
    'disabled_test.cpp',
    cpp_args: emulator_args,
    link_whole: emulator_cases,
    link_with: emulator_session,
    kwargs: sanitized,
  ),
}
test_env += {'emulator': {'ASAN_OPTIONS': 'detect_stack_use_after_return=1'}}

test('the emulator works under clang', find_program('with_clang'), args: [meson.project_source_root(), runtime, library_args, toolkit_args], timeout: 300)

if has_cuda
  gpu_session = static_library(
    'gpu_session',
    'session.cpp',
    cpp_args: '-DON_GPU',
    dependencies: [test_support_dep, autokernel_dep],
    override_options: test_options,
  )
  needs_gpu += 'emulator_cases_on_gpu'
  doctest_programs += {
    'emulator_cases_on_gpu': executable(
      'emulator_cases_on_gpu_test',
      'on_gpu.cu',
      link_with: gpu_session,
      dependencies: [cuda_test_dep, autokernel_dep],
      override_options: test_options,
    ),
  }
else
  test('emulator_cases_on_gpu', skip, args: ['needs nvcc', anywhere], suite: 'gpu')
endif

foreach title, lack : {
  'the emulator names tensor cores as lacking': ['error.*no tensor cores', '-DTENSOR_CORES'],
  'the emulator names grid-wide sync as lacking': ['error.*no grid-wide sync', '-DGRID_SYNC'],
  'inline PTX does not compile for the emulator': ['rror.*cp.async', '-DINLINE_PTX'],
  'the emulator has no events to time with': ['error.*cudaEventRecord', '-DEVENTS'],
}
  arguments = [cxx_command, toolkit_args, '-c', '-o', meson.current_build_dir() / 'lacking.o', lack[1]]
  test(title, must_not_compile, args: [lack[0], arguments, files('compile_fail/lacking.cpp')], timeout: 120)
endforeach
