transformer_example = executable(
  'transformer',
  'main.cu',
  'problem.cpp',
  'reference.cpp',
  cpp_args: '-O3',  # vectorises the CPU reference
  dependencies: [autokernel_dep, cublas_dep],
)
