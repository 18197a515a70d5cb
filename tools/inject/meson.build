# The host program may use any version of fmt and libstdc++, so this links private copies.
inject_map = meson.current_source_dir() / 'exports.map'
inject_link_args = ['-Wl,--version-script=' + inject_map, '-Wl,-z,nodelete', '-Wl,-z,defs']
if cpp.has_link_argument('-static-libstdc++')
  inject_link_args += '-static-libstdc++'
endif

# tools/python/autokernel makes the library of these.
inject_kwargs = {
  'sources': ptx_sources + files(
    '../common/pytorch/op_work.cpp',
    'client.cpp',
    'exports.cpp',
    'lines/interceptor.cpp',
    'lines/line_counter.cpp',
    'lines/stall_sampler.cpp',
    'lines/variant.cpp',
    'nvtx.cpp',
    'pytorch/op_hooks.cpp',
    'pytorch/python_calls.cpp',
    'pytorch/python_frames.cpp',
    'pytorch/python_hooks.cpp',
    'pytorch/thread_ranges.cpp',
    'pytorch/torch_abi.cpp',
    'recording.cpp',
    'sudden_exit.cpp',
  ),
  'cpp_args': '-DFMT_HEADER_ONLY',
  'include_directories': include_directories('..'),
  'dependencies': header_only_dep,
  'gnu_symbol_visibility': 'inlineshidden',
  'link_args': inject_link_args,
  'link_depends': inject_map,
  # One unit, since each would otherwise compile the same parts of the library.
  'override_options': ['unity=on', 'unity_size=32'],
}
