problem = static_library('transformer_problem', 'problem.cpp', 'reference.cpp', override_options: 'optimization=3')

emulated_examples += {
  'transformer': executable(
    'transformer_emulated',
    'emulated.cpp',
    cpp_args: kernel_warnings,
    link_with: problem,
    dependencies: autokernel_dep,
    override_options: 'optimization=2',
  ),
}

if cublas_dep.found()
  gpu_examples += {
    'transformer': executable('transformer', 'main.cu', link_with: problem, dependencies: [autokernel_dep, cublas_dep]),
  }
endif
