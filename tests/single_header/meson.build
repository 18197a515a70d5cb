# -Dsingle_header=true: puts the single header, as it is when Meson configures, before include/.
run_command(find_program('forward'), meson.current_build_dir(), check: true)
header_only_dep = declare_dependency(include_directories: '.', dependencies: header_only_dep)
# Meson gives nvcc those folders in the opposite order, but after the project's arguments.
add_project_arguments('-I' + meson.current_build_dir(), language: 'cuda')

test('the build reads the single header', find_program('is_used'), args: meson.project_build_root())
