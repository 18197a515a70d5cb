doctest_programs += {
  'report': executable(
    'report_test',
    files('counting_test.cpp', 'json_test.cpp', 'numbers_test.cpp', 'occupancy_test.cpp', 'save_test.cpp', 'table_test.cpp', 'text_test.cpp'),
    link_whole: static_library('report_disabled', 'disabled_test.cpp', dependencies: test_support_dep, override_options: test_options),
    dependencies: host_test_dep,
    override_options: joined_options,
  ),
}
