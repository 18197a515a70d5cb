host_tests += {
  'analysis': files(
    'findings_test.cpp',
    'loops_test.cpp',
    'merge_test.cpp',
    'peaks_test.cpp',
    'ranking_test.cpp',
    'totals_test.cpp',
    'wall_split_test.cpp',
  ),
}

# A separate program, since 'analysis' shows that the analyses work without the Toolkit's headers.
cuda_tests += {'calculator': files('calculator_test.cpp')}
