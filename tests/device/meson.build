doctest_programs += {
  'device': executable(
    'device_test',
    files(
      'arithmetic_test.cpp',
      'callers_test.cpp',
      'capacity_test.cpp',
      'guards_test.cpp',
      'patterns_test.cpp',
      'scopes_test.cpp',
    ),
    dependencies: [fake_dep, host_test_dep],
    override_options: joined_options,
  ),
}

foreach title, misuse : {
  'AK_KERNEL takes at most three values': ['at most three values', '-DFOUR_VALUES'],
  'AK_KERNEL takes only integers': ['takes integers', '-DREAL_VALUE'],
  'AK_LOAD requires a fallback of the loaded type': ['must convert to the loaded type', '-DBAD_OTHER'],
  'AK_READ does not take a mask for a size': ['put the size before the mask', '-DMASK_FOR_SIZE'],
  'AK_WRITE requires the size of a void pointer': ['need a size for a void pointer', '-DVOID_POINTER'],
}
  # Compilers quote source lines, so the pattern must be in the error itself.
  arguments = ['error.*' + misuse[0], cpp.cmd_array(), fake_include_args, library_args, '-fsyntax-only']
  test(title, must_not_compile, args: arguments + [files('compile_fail/misuse.cpp'), misuse[1]], suite: 'device')
endforeach

title = 'launch requires one argument for each parameter'
if has_cuda
  arguments = [nvcc_command, '-ptx', '-o', meson.current_build_dir() / 'short_launch.ptx']
  arguments += files('compile_fail/short_launch.cu')
  test(title, must_not_compile, args: ['one argument for each parameter', arguments], suite: 'device')
else
  test(title, skip, args: 'needs nvcc', suite: 'device')
endif

can_disassemble = has_cuda and cuobjdump.found() and find_program('nvdisasm', required: false).found()
foreach title, check : {
  'disabled macros leave the machine code of the plain source': ['same_sass', 'twins.cu'],
  'disabled macros leave the machine code of many kernels': ['same_sass', 'many_kernels.cu'],
  'counted kernels keep their occupancy and their unrolling': ['stays_light', 'light_kernels.cu'],
  'every wait for lanes checks that their masks agree': ['checks_masks', 'light_kernels.cu'],
}
  if can_disassemble
    arguments = [cuobjdump.full_path(), nvcc_command, files(check[1])]
    test(title, find_program(check[0]), args: arguments, suite: 'device', timeout: 120)
  else
    test(title, skip, args: 'needs nvcc, cuobjdump and nvdisasm', suite: 'device')
  endif
endforeach
