command_libraries += static_library(
  'command_compare',
  'changes.cpp',
  'noise.cpp',
  'slowdown_gate.cpp',
  'waste_gate.cpp',
  dependencies: command_deps,
  override_options: cold_options,
)
