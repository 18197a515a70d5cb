# What `meson install` writes. The package files find the headers wherever the prefix is moved.
datadir = get_option('datadir')
includedir = get_option('includedir')

install_subdir('../../include/autokernel', install_dir: includedir)
install_data('../../LICENSE', install_dir: datadir / 'doc/autokernel')

# Not the threads dependency, whose -pthread nvcc refuses.
has_fmt_package = fmt_dep.type_name() == 'pkgconfig'
# Installing compiles nothing, so both names are header-only here.
foreach name : ['autokernel', 'autokernel-header-only']
  import('pkgconfig').generate(
    name: name,
    description: 'A profiler for CUDA programs',
    requires: has_fmt_package ? ['fmt'] : [],
    extra_cflags: deps_args,
    libraries: [has_fmt_package ? [] : fmt_dep, '-lpthread', '-ldl'],
    install_dir: datadir / 'pkgconfig',
  )
endforeach

cmake_dir = datadir / 'cmake/autokernel'
here = '${CMAKE_CURRENT_LIST_DIR}'
headers = get_option('prefix') / includedir
if not fs.is_absolute(datadir) and not fs.is_absolute(includedir)
  headers = here
  foreach _ : cmake_dir.split('/')
    headers += '/..'
  endforeach
  headers += '/' + includedir
endif

foreach name : ['autokernel-config.cmake', 'autokernel-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'target': fs.read('../../include/CMakeLists.txt').replace(here, headers),
      'version': meson.project_version(),
    },
    install_dir: cmake_dir,
  )
endforeach
