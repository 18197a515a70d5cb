if has_cuda
  first_example = executable('first', 'first.cu', dependencies: [autokernel_dep, cuda_dep])
  if cublas_dep.found()
    subdir('transformer')
  endif
endif
