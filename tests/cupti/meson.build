cupti_dep = dependency('', required: false)
if has_cuda
  cupti_dep = dependency('cuda', modules: ['cupti'], include_type: 'system', required: false)
endif

if cupti_dep.found()
  # Run by hand on a GPU, to add a file to streams/.
  executable(
    'record_stream',
    'record_stream.cu',
    dependencies: [cupti_dep, test_support_dep],
    override_options: test_options,
  )
endif
