# Each area is a folder with a meson.build. Most need one line, which makes one doctest program:
#
#   host_tests += {'names': files('shortener_test.cpp')}
#   cuda_tests += {'device': files('masks_test.cu')}
#
# Keys are unique across both. Without nvcc, the cases in `cuda_tests` count as skipped.
#
# An area that needs more builds its own targets from the variables below (CUDA ones only
# `if has_cuda`), and has them counted in one of two ways:
#
#   doctest_programs += {'rdc': executable('rdc_test', files(...), cuda_args: '-rdc=true',
#       link_args: '-rdc=true', dependencies: cuda_test_dep, override_options: test_options)}
#
#   test('a range cannot be copied', must_not_compile,
#       args: ['deleted', cxx_command, '-fsyntax-only', files('copied_range.cpp')])
#
# Whatever needs a GPU goes in the suite 'gpu', which `tools/quickstart gpu` runs. If it measures time,
# or uses Nsight Compute, give it `is_parallel: false, priority: -1`, so that it runs alone and last.
#
# A doctest program counts once per case. Any other test() counts once, by its exit status (77 is
# a skip), unless it prints its own `N passed, N failed, N skipped`.

missing = find_program('support/missing')  # PART LIBRARIES
foreach header : ['doctest/doctest.h', 'nlohmann/json.hpp']
  if run_command(find_header, header, check: false).returncode() != 0
    assert(not get_option('tests').enabled(), 'The tests need <@0@>. Install it, or run tools/quickstart test.'.format(header))
    test('the suite is whole', missing, args: ['its tests', 'doctest and nlohmann JSON'])
    subdir_done()
  endif
endforeach
if wants_command and not cli.found()
  test('the suite is whole', missing, args: ['the command and its tests', 'CLI11, RapidJSON, SQLite and zlib'])
endif

# Host code at -O0, with assertions. Device code stays optimised: `optimization=0` would pass -G.
test_options = ['optimization=plain', 'b_ndebug=false']
# Several files as one, which shares the library's compile time. Not for those that set its switches.
joined_options = test_options + ['unity=on', 'unity_size=16']

# The library, AK_SOURCE_DIR and "support/...", without main(): for shared objects and plain programs.
test_support_dep = declare_dependency(
  include_directories: ['.', '../tools'],
  compile_args: '-DAK_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
  dependencies: header_only_dep,
)

# The same with doctest's main(), and then with the CUDA Toolkit too.
doctest_main = static_library(
  'doctest_main',
  'support/main.cpp',
  cpp_args: deps_args,
  override_options: test_options,
)
host_test_dep = declare_dependency(link_with: doctest_main, dependencies: test_support_dep)
cuda_test_dep = declare_dependency(dependencies: [host_test_dep, cuda_dep])

# Compiler command lines that find the library, for tests that compile something themselves.
library_args = ['-std=c++17', '-I' + meson.project_source_root() / 'include']
if deps_prefix != ''
  library_args += ['-isystem', deps_prefix / 'include']
endif
cxx_command = cpp.cmd_array() + library_args
nvcc_command = has_cuda ? nvcc.cmd_array() + library_args + ['-arch=' + gpu_arch] : []

must_not_compile = find_program('support/must_not_compile')  # PATTERN COMMAND...
skip = find_program('support/skip')  # REASON [SOURCE...]: one skip, or one per case in the sources
with_gpu = executable('with_gpu', 'support/with_gpu.cpp', dependencies: test_support_dep)  # COMMAND...
cuobjdump = find_program('cuobjdump', required: false)

tally_cases = executable('tally_cases', 'support/tally_cases.cpp', dependencies: host_test_dep, override_options: test_options)
test('cases that a filter leaves out are not counted', find_program('support/check_tally'), args: tally_cases)

host_tests = {}
cuda_tests = {}
doctest_programs = {}
test_depends = {}  # by key: targets that the program loads or runs, such as a shared module
needs_gpu = []  # the keys of programs with cases that need a GPU
test_env = {}  # by key: a dictionary of environment variables

foreach area : [
  'layout',
  'names',
  'analysis',
  'report',
  'ops',
  'source_text',
  'fake',
  'base',
  'counters',
  'aggregate',
  'device',
  'cupti',
  'session',
  'emulator',
  'deep',
  'ptx',
  'gpu',
  'examples',
  'command',
  'lines',
  'page',
  'torch',
  'python',
  'consumers',
  'quickstart',
  'docs',
]
  # These compile against include/ themselves or need the command, so they would only repeat the ordinary run.
  if not (get_option('single_header') and area in ['lines', 'torch', 'python', 'consumers'])
    subdir(area)
  endif
endforeach

foreach name, sources : host_tests
  doctest_programs += {
    name: executable(name + '_test', sources, dependencies: host_test_dep, override_options: joined_options),
  }
endforeach

foreach name, sources : cuda_tests
  if name in doctest_programs
    error('Two test programs are called', name)
  elif has_cuda
    doctest_programs += {
      name: executable(name + '_test', sources, dependencies: cuda_test_dep, override_options: test_options),
    }
  else
    test(name, skip, args: ['needs nvcc', sources])
  endif
endforeach

foreach name, program : doctest_programs
  test(
    name,
    program,
    suite: name in needs_gpu ? ['doctest', 'gpu'] : 'doctest',
    depends: test_depends.get(name, []),
    env: test_env.get(name, {}),
    priority: name == 'ptx' ? 1 : 0,  # it is long, and would run alone at the end
    timeout: 300,
  )
endforeach
