host_tests += {
  'aggregate': files(
    'busy_time_test.cpp',
    'idle_time_test.cpp',
    'shapes_test.cpp',
    'site_aggregator_test.cpp',
    'wall_time_test.cpp',
  ),
}
