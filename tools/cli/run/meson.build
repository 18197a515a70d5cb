# The library's path is relative to the installed program, so that the prefix can be moved.
installed_inject = get_option('prefix') / package_dir
if is_wheel
  installed_inject = '.'
elif not fs.is_absolute(get_option('bindir')) and not fs.is_absolute(package_dir)
  installed_inject = package_dir
  foreach _ : get_option('bindir').split('/')
    installed_inject = '..' / installed_inject
  endforeach
endif

command_parts += {
  'run': {
    'sources': files('run.cpp'),
    'cpp_args': '-DINSTALLED_INJECT_DIR="@0@"'.format(installed_inject),
    'override_options': ['optimization=plain'],
  },
}
