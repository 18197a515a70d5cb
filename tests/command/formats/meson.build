doctest_programs += {
  'markdown': executable(
    'markdown_test',
    'markdown_test.cpp',
    link_with: command_libraries,
    dependencies: [command_deps, host_test_dep],
    override_options: test_options,
  ),
}
