command_parts += {
  'import': {
    'sources': files(
      'csv/find_tables.cpp',
      'file_names.cpp',
      'jax/jax_trace.cpp',
      'load.cpp',
      'ncu/ncu.cpp',
      'nsys/database.cpp',
      'nsys/nsys.cpp',
      'nsys/report_file.cpp',
      'profile/profile_file.cpp',
      'proton/proton.cpp',
      'proton/proton_trace.cpp',
      'repeats.cpp',
      'tally.cpp',
    ),
    'override_options': cold_options,
  },
}

# Only the files that process every event of a trace are worth the compile time of -O2.
command_parts += {
  'import_hot': {
    'sources': files(
      '../../common/pytorch/op_work.cpp',
      'decode.cpp',
      'input.cpp',
      'json/read_json.cpp',
      'pytorch/trace.cpp',
      'pytorch/trace_profile.cpp',
    ),
    # By default GCC stops inlining before it reaches the parser's loops, which costs 40% more time.
    'cpp_args': cpp.get_supported_arguments('--param=inline-unit-growth=300'),
  },
}
