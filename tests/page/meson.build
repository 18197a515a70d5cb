if cli.found()
  test('page', find_program('run'), env: command_env, depends: cli, suite: 'command', priority: 1, timeout: 600)
else
  test('page', skip, args: 'needs the command', suite: 'command')
endif
