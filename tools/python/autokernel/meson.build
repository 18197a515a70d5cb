# The Python package. The injection library is part of it, in the build folder as when installed, so
# that `autokernel run` finds the hooks beside the library.
inject = shared_module('autokernel_inject', kwargs: inject_kwargs, install: true, install_dir: package_dir)

foreach name : [
  '__init__.py',
  '__main__.py',
  '_binding.py',
  '_calls.py',
  '_describe.py',
  '_hooks.py',
  '_imports.py',
  '_library.py',
  '_marks.py',
  '_native.py',
  '_profile.py',
  'py.typed',
]
  configure_file(input: name, output: name, copy: true, install_dir: package_dir)
endforeach
subdir('_startup')
