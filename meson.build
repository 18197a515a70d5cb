project(
  'autokernel',
  'cpp',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++17',
    'cuda_std=c++17',
    'warning_level=2',
    'werror=true',
    # A debug build passes -G to nvcc, which ruins every timing.
    'buildtype=release',
    'optimization=2',
    'b_ndebug=true',
    'pkgconfig.relocatable=true',
  ],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')

# The library

deps_prefix = get_option('deps_prefix')
deps_args = deps_prefix == '' ? [] : ['-isystem' + deps_prefix / 'include']
deps_dirs = deps_prefix == '' ? [] : [deps_prefix / 'lib']

fmt_dep = dependency('', required: false)
if deps_prefix == '' or not fs.exists(deps_prefix / 'include/fmt')
  fmt_dep = dependency('fmt', include_type: 'system', required: false, allow_fallback: true)
endif
if not fmt_dep.found()
  fmt_dep = cpp.find_library('fmt', dirs: deps_dirs)
endif

autokernel_dep = declare_dependency(
  include_directories: 'include',
  compile_args: deps_args,
  dependencies: [fmt_dep, dependency('threads'), cpp.find_library('dl', required: false)],
)
meson.override_dependency('autokernel', autokernel_dep)

if meson.is_subproject()
  subdir_done()
endif

subdir('tools/packaging')

# Our own programs

if get_option('single_header')
  subdir('tests/single_header')
endif

# For `run_command(find_header, HEADER)`. Meson's own has_header would remember that a library was
# missing, even after it is installed.
find_header = cpp.cmd_array() + get_option('cpp_args') + deps_args + ['-std=c++17', '-M', '-xc++', '/dev/null', '-include']

extra_warnings = ['-Wconversion', '-Wshadow']
add_project_arguments(extra_warnings, language: 'cpp')
# For kernels under a host compiler: they mix int with the unsigned threadIdx, as nvcc lets them.
kernel_warnings = ['-Wno-sign-conversion', '-Wno-sign-compare', '-Wno-unknown-pragmas']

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

cli = dependency('', required: false)
wants_command = not get_option('command').disabled() and not get_option('single_header')
if wants_command
  subdir('tools/inject')
  subdir('tools/cli')
  if command_deps.length() > 0
    cli = executable('autokernel', kwargs: command_kwargs)
  endif
endif
summary('The command', cli.found(), bool_yn: true)

if get_option('tests').disabled()
  summary('Examples, benchmarks and tests', 'not built: use tools/quickstart, or -Dtests=enabled')
  subdir_done()
endif

foreach folder : ['examples', 'bench', 'tests']
  subdir(folder)
endforeach

summary({'CUDA': has_cuda, 'cuBLAS': cublas_dep.found(), 'GPU architecture': gpu_arch}, bool_yn: true)
