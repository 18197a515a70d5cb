# Each *_test.py runs the command as a user would.
python3 = find_program('python3', required: false)
command_env = {}
if cli.found()
  command_env = {'AUTOKERNEL': cli.full_path(), 'PYTHONDONTWRITEBYTECODE': '1'}
endif

foreach name : run_command('ls', meson.current_source_dir(), check: true).stdout().split()
  title = 'command ' + name.replace('_test.py', '')
  if not name.endswith('_test.py')
    continue
  elif python3.found() and cli.found()
    test(title, python3, args: files(name), env: command_env, depends: cli, suite: 'command', timeout: 300)
  else
    test(title, skip, args: 'needs Python and the command', suite: 'command')
  endif
endforeach

foreach folder : ['compare', 'fuzz', 'run']
  if cli.found()
    subdir(folder)
  else
    test('command ' + folder, skip, args: 'needs the command', suite: 'command')
  endif
endforeach
