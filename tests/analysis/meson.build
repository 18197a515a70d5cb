host_tests += {
  'analysis': files('loops_test.cpp', 'ranking_test.cpp', 'totals_test.cpp'),
}
