project(
  'autokernel',
  'cpp',
  version: '0.4.0',
  license: 'MIT',
  meson_version: '>=1.0',
  subproject_dir: 'tools/packaging/subprojects',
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

# For `run_command(find_header, HEADER)`. Meson's own has_header would remember that a library was
# missing, even after it is installed.
find_header = cpp.cmd_array() + get_option('cpp_args') + deps_args + ['-std=c++17', '-M', '-xc++', '/dev/null', '-include']

is_wheel = get_option('wheel')
fmt_dep = dependency('', required: false)
if is_wheel
  # A wheel links no fmt, and gets the headers itself if the machine lacks them.
  if run_command(find_header, 'fmt/format.h', check: false).returncode() != 0
    fmt_dep = subproject('autokernel-fmt').get_variable('dep')
  endif
  fmt_dep = declare_dependency(compile_args: '-DFMT_HEADER_ONLY', dependencies: fmt_dep)
elif deps_prefix == '' or not fs.exists(deps_prefix / 'include/fmt')
  fmt_dep = dependency('fmt', include_type: 'system', required: false, allow_fallback: true)
endif
if not fmt_dep.found()
  fmt_dep = cpp.find_library('fmt', dirs: deps_dirs, required: not meson.is_subproject())
endif

header_only_dep = declare_dependency(
  include_directories: 'include',
  compile_args: deps_args,
  dependencies: [fmt_dep, dependency('threads'), cpp.find_library('dl', required: false)],
)

if not meson.is_subproject()
  if not is_wheel
    subdir('tools/packaging')
  endif
  extra_warnings = ['-Wconversion', '-Wshadow']
  add_project_arguments(extra_warnings, language: 'cpp')
  subdir('tools/scripts/find_cuda')
  if get_option('single_header')
    subdir('tests/single_header')
  endif
endif

# Compiles the runtime once. Without fmt there is none to compile, and device.hpp still works.
autokernel_dep = header_only_dep
if fmt_dep.found()
  # One runtime serves every target, so the project's switches are undone, and a debug build does not
  # slow it down.
  runtime_args = ['-UAUTOKERNEL_DISABLE', '-UAUTOKERNEL_EMULATE', '-U_GLIBCXX_DEBUG', '-U_GLIBCXX_USE_CXX11_ABI']
  runtime_options = []
  if meson.is_subproject()
    runtime_args += '-DFMT_HEADER_ONLY=1'  # the project's fmt may not be position-independent
    runtime_options = ['cpp_std=c++17', 'werror=false']
    if get_option('optimization') in ['0', 'g']
      runtime_options += 'optimization=2'
    endif
  endif
  runtime = static_library(
    'autokernel_runtime',
    'include/autokernel/implementation.cpp',
    cpp_args: runtime_args,
    dependencies: header_only_dep,
    pic: true,
    gnu_symbol_visibility: 'hidden',
    build_by_default: false,
    override_options: runtime_options,
  )
  autokernel_dep = declare_dependency(
    compile_args: '-DAK_DETAIL_LINKS_RUNTIME',
    link_with: runtime,
    dependencies: header_only_dep,
  )
endif
meson.override_dependency('autokernel', autokernel_dep)
meson.override_dependency('autokernel-header-only', header_only_dep)

if meson.is_subproject()
  subdir_done()
endif

# Our own programs

# For kernels under a host compiler: they mix int with the unsigned threadIdx, as nvcc lets them.
kernel_warnings = ['-Wno-sign-conversion', '-Wno-sign-compare', '-Wno-unknown-pragmas']

cli = dependency('', required: false)
wants_command = not get_option('command').disabled() and not get_option('single_header')
if wants_command
  package_dir = get_option('libdir') / 'autokernel'
  if is_wheel
    package_dir = import('python').find_installation(pure: false).get_install_dir() / 'autokernel'
  endif
  subdir('tools/ptx')
  subdir('tools/inject')
  subdir('tools/python/autokernel')
  subdir('tools/advice')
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
