# tools/cli builds these.
advice_sources = files(
  'attention_rule.cpp',
  'dtype_rules.cpp',
  'memory_rules.cpp',
  'program_changes.cpp',
  'pytorch_advice.cpp',
  'rows.cpp',
)
