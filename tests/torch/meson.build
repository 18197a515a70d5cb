# The first two look for PyTorch as they run, and build what they need: the build does without it.
test('torch listener', find_program('check_listener'), args: cxx_command, suite: 'torch', timeout: 300)

python3 = find_program('python3', required: false)
if python3.found()
  test('torch extension', python3, args: files('gpu_test.py'), suite: ['torch', 'gpu'], priority: 2, timeout: 900)
else
  test('torch extension', skip, args: 'needs Python', suite: ['torch', 'gpu'])
endif

check_header = cxx_command + ['-fsyntax-only', '-Wall', '-Wextra', '-Werror', files('listener.cpp')]
test(
  'torch.hpp needs no PyTorch when disabled',
  find_program('env'),
  args: [check_header, '-DAUTOKERNEL_DISABLE'],
  suite: 'torch',
)

title = 'torch.hpp says how to find PyTorch'
if cpp.has_header('ATen/record_function.h', args: deps_args)
  test(title, skip, args: 'PyTorch is on the default path', suite: 'torch')
else
  test(title, must_not_compile, args: ['needs PyTorch: add -I', check_header], suite: 'torch')
endif
