# The library as other projects take it. Each check builds in a folder of its own, outside the checkout.
slow = {'timeout': 600, 'priority': 1}
# These run their programs on a GPU if there is one.
on_gpu = ['meson_subproject', 'pkg_config', 'cmake_find_package', 'cmake_fetch_content', 'vendored', 'bundled']

foreach script, checks : {
  'check_package': ['meson_subproject', 'pkg_config', 'cmake_find_package', 'cmake_fetch_content', 'cmake_without_fmt', 'cmake_mixed_project'],
  'check_single_header': ['vendored', 'bundled', 'beside_another_fmt', 'with_torch', 'same_code', 'bad_usage'],
}
  foreach check : checks
    test(script.replace('check_', '') + ' ' + check, find_program(script), args: check, suite: check in on_gpu ? ['consumers', 'gpu'] : 'consumers', kwargs: slow)
  endforeach
endforeach

test('shared objects and releases in one process', find_program('check_objects'), suite: ['consumers', 'gpu'], kwargs: slow)

foreach line : fs.read('matrix.txt').split('\n')
  if line.startswith('ci ')
    row = line.substring(3).split()
    test('toolchain ' + ' '.join(row), find_program('check_matrix'), args: ['row', row], suite: ['consumers', 'gpu'], kwargs: slow)
  endif
endforeach

test('a wrong build gets a message with the fix', find_program('check_mistakes'), suite: 'consumers', kwargs: slow)
