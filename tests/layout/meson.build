check_alone = find_program('check_alone')
check_layers = find_program('check_layers')
check_light = find_program('check_light')
include_root = meson.project_source_root() / 'include'

test('a folder includes only those before it', check_layers, args: include_root, suite: 'layout')
test('device.hpp reaches neither fmt nor CUPTI', check_light, args: include_root, suite: 'layout')

# Each public header is compiled alone, with no more than it may depend on. An empty command needs the Toolkit.
# clang is the quicker at this, and the build shows the other compiler's warnings.
clang = find_program('clang++', required: false)
host_alone = (clang.found() ? [clang.full_path()] + library_args : cxx_command) + ['-fsyntax-only', '-Wall', '-Wextra', '-Werror'] + extra_warnings
device_alone = has_cuda ? nvcc_command + ['-x', 'cu', '-ptx', '-Werror=all-warnings'] : []

foreach part, command : {
  'model': host_alone,
  'names': host_alone,
  'ops': host_alone,
  'report': host_alone,
  'session': host_alone,
  'device.hpp': device_alone,
  'profile.hpp': device_alone,
}
  title = part + ' compiles header by header'
  if command.length() == 0
    test(title, skip, args: 'needs nvcc', suite: 'layout')
  else
    test(title, check_alone, args: [include_root / 'autokernel' / part, command], suite: 'layout', timeout: 300)
  endif
endforeach

foreach header : ['device.hpp', 'emulate.hpp']
  test(
    header + ' compiles without the Toolkit',
    check_alone,
    args: [include_root / 'autokernel' / header, host_alone],
    suite: 'layout',
    timeout: 300,
  )
endforeach

# Each check can fail, and says why.
broken_root = meson.current_source_dir() / 'broken'
foreach title, arguments : {
  'an upward include is caught': ['upward.hpp must not include', check_layers.full_path(), broken_root],
  'a way to fmt is caught': ['heavy.hpp reaches fmt', check_light.full_path(), broken_root],
  'a way to CUPTI is caught': ['heavy.hpp reaches cupti', check_light.full_path(), broken_root],
  'a missing include is caught': [
    'needy.hpp does not compile alone',
    check_alone.full_path(),
    broken_root / 'autokernel/report',
    host_alone,
  ],
}
  test(title, must_not_compile, args: arguments, suite: 'layout')
endforeach
