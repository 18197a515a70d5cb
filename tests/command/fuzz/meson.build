test(
  'command mutated files',
  executable(
    'mutate',
    'mutate.cpp',
    'target.cpp',
    link_with: command_import,
    dependencies: command_deps,
    override_options: ['optimization=0'],
  ),
  args: files(
    'seeds/jax.json',
    'seeds/ncu.txt',
    'seeds/ncu_long.csv',
    'seeds/ncu_wide.csv',
    'seeds/nsys.csv',
    'seeds/nsys.txt',
    'seeds/profile.json',
    'seeds/proton.hatchet',
    'seeds/trace.json',
  ),
  suite: 'command',
  timeout: 120,
)
