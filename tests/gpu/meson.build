# End-to-end tests through the public API, on a GPU.

gpu_sources = {
  'counts': files(
    'counts/callers_test.cu',
    'counts/first_launches_test.cu',
    'counts/guards_test.cu',
    'counts/large_test.cu',
    'counts/loops_test.cu',
    'counts/masks_test.cu',
    'counts/scopes_test.cu',
    'counts/softmax_test.cu',
    'counts/values_test.cu',
    'counts/warps_test.cu',
  ),
  'no_loops': files('counts/loops_disabled_test.cu'),
  'trace': files(
    'trace/busy_gpu_test.cpp',
    'trace/footprint_test.cpp',
    'trace/graphs_test.cpp',
    'trace/launches_test.cpp',
    'trace/ops_test.cpp',
    'trace/records_test.cpp',
    'trace/sessions_test.cpp',
    'trace/times_test.cpp',
  ),
  'cublas': files('cublas_test.cpp'),
  'units': files('linking/first_unit.cu', 'linking/second_unit.cu', 'linking/units_test.cpp'),
  'rdc': files(
    'linking/first_unit.cu',
    'linking/rdc_callee.cu',
    'linking/rdc_test.cu',
    'linking/second_unit.cu',
    'linking/units_test.cpp',
  ),
  'plugin': files('linking/plugin_test.cpp'),
  'process': files('process/process_test.cpp'),
}

if not has_cuda
  foreach name, sources : gpu_sources
    test('gpu_' + name, skip, args: ['needs nvcc', sources], suite: 'gpu')
  endforeach
  test('occupancy equals ncu', skip, args: 'needs nvcc', suite: 'gpu')
  subdir_done()
endif

separate_dep = declare_dependency(dependencies: [autokernel_dep, test_support_dep, cuda_dep])

gpu_kernels = static_library('gpu_kernels', 'kernels.cu', dependencies: separate_dep, override_options: test_options)
gpu_harness = static_library('gpu_harness', 'harness.cpp', dependencies: separate_dep, override_options: test_options)

title = 'counting takes no shared memory'
if cuobjdump.found()
  test(title, find_program('no_shared_memory'), args: [cuobjdump.full_path(), gpu_kernels])
else
  test(title, skip, args: 'needs cuobjdump')
endif

# The programs that use these find them in their own folder.
gpu_companions = {
  'plugin': shared_module(
    'gpu_plugin',
    'linking/plugin.cu',
    gnu_symbol_visibility: 'hidden',
    dependencies: separate_dep,
    override_options: test_options,
  ),
  'process': [
    executable(
      'gpu_child',
      'process/child.cpp',
      link_with: gpu_kernels,
      dependencies: separate_dep,
      override_options: test_options,
    ),
    shared_module('gpu_sessions', link_whole: runtime, dependencies: header_only_dep),
  ],
}

occupancy_kernels = executable(
  'occupancy_kernels',
  'occupancy/kernels.cu',
  dependencies: [separate_dep, cuda_dep],
  override_options: test_options,
)
test('occupancy equals ncu', with_gpu, args: [files('occupancy/equals_ncu'), occupancy_kernels], suite: 'gpu', is_parallel: false, priority: -1, timeout: 120)

foreach name, sources : gpu_sources
  if name == 'cublas' and not cublas_dep.found()
    test('gpu_cublas', skip, args: ['needs cuBLAS', sources], suite: 'gpu')
    continue
  endif

  rdc_args = name == 'rdc' ? ['-rdc=true'] : []
  program = executable(
    'gpu_' + name + '_test',
    sources,
    cuda_args: rdc_args,
    link_args: rdc_args,
    link_with: [gpu_harness, gpu_kernels],
    dependencies: [cuda_test_dep, separate_dep, name == 'cublas' ? cublas_dep : []],
    override_options: name in ['counts', 'trace'] ? joined_options : test_options,
  )

  measures_time = name in ['trace', 'process', 'cublas']
  runs = {'gpu_' + name: {}}
  if name in ['counts', 'no_loops']
    runs += {'gpu_@0@_verified'.format(name): {'AUTOKERNEL_VERIFY': '1'}}
  endif
  foreach title, variables : runs
    test(
      title,
      program,
      env: variables,
      depends: gpu_companions.get(name, []),
      suite: ['doctest', 'gpu'],
      is_parallel: not measures_time,
      priority: measures_time ? -1 : 0,
      timeout: 300,
    )
  endforeach
endforeach
