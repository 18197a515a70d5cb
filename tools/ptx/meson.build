# tools/inject and tests/ptx build these.
ptx_sources = files(
  'accesses.cpp',
  'control_flow.cpp',
  'counts.cpp',
  'cubin.cpp',
  'instructions.cpp',
  'module.cpp',
  'probes.cpp',
  'rounding.cpp',
  'samples.cpp',
  'statements.cpp',
  'twin.cpp',
)
