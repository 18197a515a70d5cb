# Programs by name, for the tests.
gpu_examples = {}
emulated_examples = {
  'first': executable('first_emulated', 'first_emulated.cpp', dependencies: autokernel_dep, override_options: 'optimization=g'),
}

if has_cuda
  gpu_examples += {'first': executable('first', 'first.cu', dependencies: [autokernel_dep, cuda_dep])}
  subdir('advice')
endif

subdir('transformer')
