if not wants_command
  subdir_done()
endif

ptx_cases = files('counts_test.cpp', 'rewriting_test.cpp')
if not has_cuda or run_command(find_header, 'elfutils/libdw.h', check: false).returncode() != 0
  test('ptx', skip, args: ['needs nvcc and libdw-dev', ptx_cases])
  subdir_done()
endif

doctest_programs += {
  'ptx': executable(
    'ptx_test',
    ptx_cases,
    ptx_sources,
    cpp_args: sanitizers,
    link_args: sanitizers,
    dependencies: host_test_dep,
    override_options: joined_options,
  ),
}
# LeakSanitizer crashes on the thread-local storage of a library that dlopen loaded.
ptx_env = {'NVCC': ' '.join(nvcc.cmd_array()), 'NVCC_APPEND_FLAGS': '', 'ASAN_OPTIONS': 'intercept_tls_get_addr=0'}

nvrtc_dep = dependency('cuda', modules: ['nvrtc'], include_type: 'system', required: false)
if nvrtc_dep.found()
  nvrtc_cubin = executable('nvrtc_cubin', 'nvrtc_cubin.cpp', dependencies: nvrtc_dep, override_options: test_options)
  test_depends += {'ptx': nvrtc_cubin}
  ptx_env += {'NVRTC_CUBIN': nvrtc_cubin.full_path()}
endif
test_env += {'ptx': ptx_env}
