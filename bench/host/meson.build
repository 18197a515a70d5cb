cupti_bench_dep = dependency('cuda', modules: ['cupti'], include_type: 'system', required: false)

executable('ranges', 'ranges.cpp', dependencies: [autokernel_dep, cuda_dep])

if not cupti_bench_dep.found()
  subdir_done()
endif

launch_dep = declare_dependency(
  link_with: static_library(
    'launch_support',
    ['bare_cupti.cpp', 'kernels.cu'],
    dependencies: [header_only_dep, cupti_bench_dep],
  ),
  dependencies: [autokernel_dep, cupti_bench_dep],
)

foreach name : ['launches', 'soak', 'shapes']
  executable(name, name + '.cpp', dependencies: launch_dep)
endforeach

shared_module('tracers', 'tracers.cpp', dependencies: launch_dep)  # for peers.py

driver_dep = dependency('cuda', modules: ['cuda', 'cupti'], include_type: 'system', required: false)
if driver_dep.found()
  executable('waits', 'waits.cu', dependencies: driver_dep, build_by_default: false)
endif
