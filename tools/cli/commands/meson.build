command_parts += {
  'commands': {
    'sources': files(
      '../library.cpp',  # First in the unit, because its macro must precede every header.
      'diff.cpp',
      'inputs.cpp',
      'merge.cpp',
      'output.cpp',
      'overwrite.cpp',
      'report.cpp',
      'name_rules.cpp',
      'shorten.cpp',
    ),
    'override_options': cold_options,
  },
}
