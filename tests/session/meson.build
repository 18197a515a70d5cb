session_plugin = shared_module(
  'session_plugin',
  'plugin.cpp',
  cpp_args: fake_unloadable,
  dependencies: [fake_dep, test_support_dep],
  gnu_symbol_visibility: 'hidden',
  override_options: test_options,
)
loads_plugin = {'build_rpath': '$ORIGIN', 'override_options': test_options}

session_child = executable(
  'session_child',
  'child.cpp',
  dependencies: [fake_dep, test_support_dep],
  link_args: '-Wl,--wrap=dlopen',
  kwargs: loads_plugin,
)

doctest_programs += {
  'session': executable(
    'session_test',
    files('process_test.cpp', 'windows_test.cpp'),
    dependencies: [fake_dep, host_test_dep],
    kwargs: loads_plugin,
  ),
}
test_depends += {'session': [session_child, session_plugin]}
