check_code = find_program('check_code')
compiler = [cpp.cmd_array()[-1], library_args]

pages = run_command('grep', '-rlx', '--include=*.md', '```cpp', '../../README.md', '../../docs', check: true)
foreach page : pages.stdout().split()
  test('the code of ' + fs.name(page) + ' compiles', check_code, args: [meson.current_source_dir() / page, compiler], suite: 'docs', timeout: 300)
endforeach

broken = meson.current_source_dir() / 'broken.md'
test('wrong code in a page is caught', must_not_compile, args: ['broken.md:4:.*halt', check_code.full_path(), broken, compiler], suite: 'docs')

# broken_links/ is a small project with mistakes, and its expected.txt lists them.
check_links = files('check_links')
reports_mistakes = ['-c', '{ "$0" "$1"; echo "status $?"; } | diff "$1/expected.txt" -']
if find_program('python3', required: false).found()
  test('links to the docs resolve', find_program('check_links'), args: meson.project_source_root(), suite: 'docs')
  test('broken links are caught', find_program('sh'), args: [reports_mistakes, check_links, meson.current_source_dir() / 'broken_links'], suite: 'docs')
else
  test('links to the docs resolve', skip, args: 'needs Python', suite: 'docs')
endif
