ops_disabled = static_library('ops_disabled', 'disabled_unit.cpp', dependencies: test_support_dep, override_options: test_options)
doctest_programs += {
  'ops': executable(
    'ops_test',
    'foreign_test.cpp',
    'listeners_test.cpp',
    'names_test.cpp',
    'range_test.cpp',
    'shapes_test.cpp',
    'stacks_test.cpp',
    'tensor_meta_test.cpp',
    link_with: ops_disabled,
    dependencies: host_test_dep,
    override_options: joined_options,
  ),
}
cuda_tests += {'ops_nvcc': files('nvcc_test.cu')}

ops_plugin = shared_module(
  'ops_plugin',
  'plugin.cpp',
  dependencies: test_support_dep,
  gnu_symbol_visibility: 'hidden',
  override_options: test_options,
)
test_depends += {'ops': ops_plugin}
test_env += {'ops': {'AK_OPS_PLUGIN': ops_plugin.full_path()}}

if has_cuda
  nvtx_tool = shared_module('nvtx_tool', 'nvtx_tool.cpp', dependencies: cuda_dep, override_options: test_options)
  doctest_programs += {
    'ops_nvtx': executable(
      'ops_nvtx_test',
      files('disabled_unit.cpp', 'nvtx_test.cpp'),
      dependencies: cuda_test_dep,
      override_options: test_options,
    ),
  }
  test_depends += {'ops_nvtx': nvtx_tool}
  test_env += {'ops_nvtx': {'NVTX_INJECTION64_PATH': nvtx_tool.full_path()}}
else
  test('ops_nvtx', skip, args: ['needs the CUDA Toolkit', files('nvtx_test.cpp')])
endif

foreach title, misuse : {
  'a range cannot be copied': ['deleted', '-DCOPY'],
  'a range with a run-time name cannot be copied': ['deleted', '-DCOPY_NAMED'],
  'a disabled range cannot be copied': ['deleted', '-DCOPY', '-DAUTOKERNEL_DISABLE'],
  'a range cannot be moved': ['deleted', '-DMOVE'],
  'a range cannot be made with new': ['deleted', '-DNEW'],
  'OpRange requires a name': ['the name comes first', '-DNO_NAME'],
  'ScopedOpRange requires a class': ['takes a class', '-DNO_CLASS'],
  'a signature must be text': ['static constexpr auto signature', '-DBAD_SIGNATURE'],
  'tensor_traits must have meta': ['give tensor_traits<T> a public', '-DBAD_TRAITS'],
  'arg requires the name first': ['takes the name first', '-DSWAPPED_ARG'],
  'a void pointer has no dtype': ['has no dtype', '-DVOID_POINTER'],
  'extents must be integers': ['extents are integers', '-DREAL_EXTENT'],
}
  arguments = [misuse[0], cxx_command, '-fsyntax-only', files('compile_fail/misuse.cpp'), misuse[1]]
  test(title, must_not_compile, args: arguments + misuse.get(2, []), suite: 'ops')
endforeach
