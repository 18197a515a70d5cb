project('autokernel-zlib', 'c', default_options: ['warning_level=0', 'werror=false'])
sources = ['adler32.c', 'compress.c', 'crc32.c', 'deflate.c', 'inffast.c', 'inflate.c', 'inftrees.c', 'trees.c', 'zutil.c']
dep = declare_dependency(
  include_directories: include_directories('.', is_system: true),
  link_with: static_library('z', sources),
)
