# Finds nvcc and the Toolkit for our own examples, benchmarks and tests, and picks the GPU architecture.
has_cuda = not get_option('tests').disabled() and add_languages('cuda', native: false, required: get_option('cuda'))
gpu_arch = 'none'
cuda_dep = dependency('', required: false)
cublas_dep = dependency('', required: false)

if has_cuda
  # An nvcc without the rest of its Toolkit must not stop the host parts and the emulator.
  cuda_dep = dependency('cuda', include_type: 'system', required: get_option('cuda'))
  has_cuda = cuda_dep.found()
endif

if has_cuda
  nvcc = meson.get_compiler('cuda')
  cublas_dep = dependency('cuda', modules: ['cublas'], include_type: 'system', required: false)

  gpu_arch = get_option('gpu_arch')
  if gpu_arch == 'auto'
    gpu_arch = 'sm_75'  # -arch also embeds PTX, which any later GPU can run
    nvidia_smi = find_program('nvidia-smi', required: false)
    if nvidia_smi.found()
      gpus = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
      present = 'sm_' + gpus.stdout().split('\n')[0].strip().replace('.', '')
      if present in run_command(nvcc.cmd_array(), '--list-gpu-code', check: true).stdout().split()
        gpu_arch = present
      endif
    endif
  endif

  add_project_arguments('-arch=' + gpu_arch, language: 'cuda')
  add_project_link_arguments('-arch=' + gpu_arch, language: 'cuda')
  add_project_arguments('-Xcompiler=' + ','.join(extra_warnings), language: 'cuda')
  if get_option('werror')
    add_project_arguments('-Werror=all-warnings', language: 'cuda')
  endif
endif
