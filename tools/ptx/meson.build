# tests/ptx builds these.
ptx_sources = files(
  'accesses.cpp',
  'control_flow.cpp',
  'counts.cpp',
  'cubin.cpp',
  'module.cpp',
  'probes.cpp',
  'rounding.cpp',
  'twin.cpp',
)
