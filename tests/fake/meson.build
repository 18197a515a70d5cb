# A GPU for machines that have none. A program that links these has them loaded under the real
# libraries' names, so dlopen gives it no others. An RPATH, unlike a RUNPATH, beats LD_LIBRARY_PATH.
fake_rpath = '-Wl,--disable-new-dtags'
fake_frames = '-fno-omit-frame-pointer'  # warp.cpp walks them
fake_library = {'dependencies': test_support_dep, 'link_args': fake_rpath, 'override_options': test_options}
# Not the single header, which would give each of these a session of its own.
fake_library += {'include_directories': '../../include'}
fake_driver = shared_library('cuda', ['driver.cpp', 'driver_graphs.cpp', 'driver_twins.cpp'], soversion: 1, kwargs: fake_library)
fake_cupti = shared_library('cupti', ['cupti.cpp', 'cupti_sampling.cpp'], soversion: 13, link_with: fake_driver, kwargs: fake_library)
fake_runtime = shared_library(
  'fake_runtime',
  ['runtime.cpp', 'warp.cpp'],
  cpp_args: ['-O1', fake_frames],
  link_with: [fake_cupti, fake_driver],
  kwargs: fake_library,
)

# Without it, dlclose leaves a shared object in place.
fake_unloadable = cpp.get_supported_arguments('-fno-gnu-unique')

# Hidden, so that each object that links it has a whole library of its own.
fake_session = static_library(
  'fake_session',
  'session.cpp',
  cpp_args: fake_unloadable,
  dependencies: test_support_dep,
  gnu_symbol_visibility: 'hidden',
  override_options: test_options,
)

# List it before any other dependency: its device/gpu.hpp must be found before the library's.
fake_dep = declare_dependency(
  include_directories: 'cpu',
  compile_args: ['-Wno-unknown-pragmas', fake_frames],
  link_args: fake_rpath,
  link_with: [fake_session, fake_runtime, fake_cupti, fake_driver],
)
fake_include_args = ['-I' + meson.current_source_dir() / 'cpu', '-I' + meson.project_source_root() / 'tests']
