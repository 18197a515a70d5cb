# The Python hooks and package. Each test says which PyTorch it needs, and skips without it.
host_tests += {'python_keys': files('keys_test.cpp')}

if not python3.found() or not cli.found()
  test('python', skip, args: 'needs Python and the command', suite: 'python')
  subdir_done()
endif

fake_gpu = shared_module(
  'fake_gpu',
  'fake_gpu.cpp',
  link_args: fake_rpath,
  link_with: [fake_runtime, fake_cupti, fake_driver],
  dependencies: test_support_dep,
  override_options: test_options,
)
python_env = command_env + {'PYTHONPATH': meson.current_source_dir() / '../command:' + meson.current_source_dir() / '../command/run', 'FAKE_GPU': fake_gpu.full_path()}
# PyTorch is installed without bytecode, since the tests import only a part of it.
python_env += {'PYTHONDONTWRITEBYTECODE': '', 'PYTHONPYCACHEPREFIX': meson.current_build_dir() / 'bytecode'}

# The classes to run of each file, where none means all. The old PyTorch has a Python without sys.monitoring.
python_tests = {
  'torch': {'names': [], 'steps': [], 'guest': [], 'work': [], 'package': [], 'examples': []},
  'torch-old': {'names': [], 'steps': 'Steps', 'guest': 'Guest', 'work': []},
}
foreach prefix, tests : python_tests
  python = {
    'AUTOKERNEL_TEST_PYTHON': meson.project_source_root() / '.deps' / prefix / 'bin/python',
    'GLIBC_TUNABLES': 'glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864',  # PyTorch starts 15% sooner
  }
  foreach name, classes : tests
    test(
      'python @0@, with @1@'.format(name, prefix),
      python3,
      args: [files(name + '_test.py'), classes],
      env: python_env + python,
      depends: [cli, inject, fake_gpu],
      suite: 'python',
      priority: 1,
      timeout: 900,
    )
  endforeach
endforeach

# Without fake_gpu, for which Meson would put the fake driver on LD_LIBRARY_PATH.
test('python gpu', python3, args: files('gpu_test.py'), env: python_env, depends: [cli, inject], suite: ['python', 'gpu'], is_parallel: false, priority: -1, timeout: 900)
