command_libraries += static_library(
  'command_commands',
  'diff.cpp',
  'inputs.cpp',
  '../library.cpp',
  'merge.cpp',
  'output.cpp',
  'overwrite.cpp',
  'report.cpp',
  'rules.cpp',
  'shorten.cpp',
  dependencies: command_deps,
  override_options: ['optimization=1', 'unity=on', 'unity_size=16'],
)
