project('autokernel-sqlite', 'c', default_options: ['warning_level=0', 'werror=false'])
dep = declare_dependency(
  include_directories: include_directories('.', is_system: true),
  link_with: static_library(
    'sqlite3',
    'sqlite3.c',
    c_args: '-DSQLITE_OMIT_LOAD_EXTENSION',
    dependencies: dependency('threads'),
    override_options: ['optimization=1'],
  ),
)
