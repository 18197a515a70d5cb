# tools/cli builds these.
advice_sources = files(
  'access_rules.cpp',
  'all_rules.cpp',
  'attention_rule.cpp',
  'demand.cpp',
  'dtype_rules.cpp',
  'jax_changes.cpp',
  'kernel_advice.cpp',
  'memory_rules.cpp',
  'program_changes.cpp',
  'pytorch_advice.cpp',
  'rows.cpp',
  'warp_rules.cpp',
)
