# `command_deps` is left empty if a library is missing.
command_deps = [header_only_dep]
linked = {'sqlite': 'sqlite3', 'zlib': 'z'}
foreach header, name : {'CLI/CLI.hpp': 'cli11', 'rapidjson/reader.h': 'rapidjson', 'sqlite3.h': 'sqlite', 'zlib.h': 'zlib'}
  if run_command(find_header, header, check: false).returncode() == 0
    command_deps += name in linked ? cpp.find_library(linked[name], dirs: deps_dirs) : []
  elif is_wheel
    command_deps += subproject('autokernel-' + name).get_variable('dep')
  else
    assert(not get_option('command').enabled(), 'The command needs <@0@>. Install it, or run tools/quickstart build autokernel.'.format(header))
    command_deps = []
    subdir_done()
  endif
endforeach
# library.cpp has the bodies of the library's public functions.
command_deps += declare_dependency(include_directories: '..', compile_args: '-DAK_DETAIL_LINKS_RUNTIME')

one_unit = ['unity=on', 'unity_size=64']
# For code that does not run for each event of a trace.
cold_options = one_unit + (get_option('optimization') in ['2', '3'] ? ['optimization=1'] : [])

# Each folder adds its parts, as the keywords of a static library. The optimised parts come first,
# since the linker keeps the first copy of an inline function.
command_parts = {}
command_libraries = []
foreach folder : ['commands', 'import', 'compare']
  subdir(folder)
endforeach
command_parts += {'advice': {'sources': advice_sources, 'override_options': cold_options}}
subdir('html')
subdir('run')

# Unoptimised, the parts spend most of their time on the same headers, so they are one unit.
if get_option('optimization') == 'plain'
  all_sources = []
  foreach _, part : command_parts
    all_sources += part['sources']
  endforeach
  command_parts = {'whole': command_parts['run'] + {'sources': all_sources, 'override_options': one_unit}}
endif
foreach name, part : command_parts
  command_libraries += static_library('command_' + name, dependencies: command_deps, kwargs: part)
endforeach

# With the Toolkit's headers, occupancy comes from CUDA's own calculator.
toolkit = dependency('cuda', include_type: 'system', required: false)
calculator = static_library(
  'command_calculator',
  'calculator.cpp',
  dependencies: [command_deps, toolkit.partial_dependency(compile_args: true, includes: true)],
)

# The top folder makes the program of these, so that it is build/autokernel.
command_kwargs = {
  'sources': files('main.cpp'),
  'link_with': command_libraries,
  'link_whole': calculator,
  'dependencies': command_deps,
  'link_depends': inject,  # so that building the command gives `run` its library
  'install': true,
  'override_options': ['optimization=0'],  # main.cpp is all CLI11
}
if is_wheel
  command_kwargs += {'install_dir': package_dir, 'link_args': cpp.get_supported_link_arguments('-static-libstdc++')}
endif
