command_parts += {
  'compare': {
    'sources': files(
      'changes.cpp',
      'noise.cpp',
      'slowdown_gate.cpp',
      'waste_gate.cpp',
    ),
    'override_options': cold_options,
  },
}
