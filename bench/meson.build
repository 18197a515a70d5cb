executable(
  'emulator',
  'emulator.cpp',
  cpp_args: [kernel_warnings, '-DBENCH_DIR="@0@"'.format(meson.current_source_dir())],
  dependencies: autokernel_dep,
)

if not has_cuda
  subdir_done()
endif

workloads = []
foreach variant, flags : {'plain': ['-DAUTOKERNEL_DISABLE'], 'annotated': []}
  workloads += static_library(
    variant + '_workloads',
    'workloads.cu',
    cuda_args: ['-DBENCH_VARIANT=' + variant, flags],
    dependencies: [header_only_dep, cuda_dep],
  )
endforeach

foreach name : ['overhead', 'accuracy', 'per_launch']
  executable(name, name + '.cu', link_with: workloads, dependencies: [autokernel_dep, cuda_dep])
endforeach

executable('gate_decode', 'gate/decode.cu', dependencies: [autokernel_dep, cuda_dep])  # for gate/pairs.py

# Only on request: it takes a minute to compile.
deep_workloads = static_library(
  'deep_workloads',
  'workloads.cu',
  cuda_args: ['-DBENCH_VARIANT=annotated', '-DAUTOKERNEL_DEEP'],
  dependencies: [header_only_dep, cuda_dep],
  build_by_default: false,
)
executable(
  'overhead_deep',
  'overhead.cu',
  link_with: [workloads[0], deep_workloads],
  dependencies: [autokernel_dep, cuda_dep],
  build_by_default: false,
)

subdir('host')
subdir('lines')
