run_env = command_env + {'PYTHONPATH': meson.current_source_dir() / '..', 'EMULATED': emulated_examples['first'].full_path()}
run_emulated = executable('run_emulated', 'emulated.cpp', dependencies: autokernel_dep, override_options: test_options)
run_env += {'EMULATED_STEPS': run_emulated.full_path()}
run_depends = [cli, inject, emulated_examples['first'], run_emulated]

if has_cuda  # for NVTX's headers
  run_program = executable(
    'run_program',
    'program.cpp',
    dependencies: [fake_dep, test_support_dep, cuda_dep.partial_dependency(compile_args: true, includes: true)],
    override_options: test_options,
  )
  run_env += {'PROGRAM': run_program.full_path()}
  run_depends += run_program
endif

if python3.found()
  runs = {'env': run_env, 'depends': run_depends}
  foreach name : ['launcher', 'injection', 'files']
    test('command run ' + name, python3, args: files(name + '_test.py'), suite: 'command', timeout: 120, kwargs: runs)
  endforeach
  # Without run_program, for which Meson would put the fake driver on LD_LIBRARY_PATH.
  runs += {'depends': [cli, inject]}
  test('command run gpu', python3, args: files('gpu_test.py'), suite: ['command', 'gpu'], priority: 2, timeout: 900, kwargs: runs)
else
  test('command run', skip, args: 'needs Python', suite: 'command')
endif
