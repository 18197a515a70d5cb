host_tests += {
  'names': files(
    'classify_test.cpp',
    'labels_test.cpp',
    'limits_test.cpp',
    'parse_test.cpp',
    'rules_test.cpp',
  ),
}
