page_assets = custom_target(
  'page_assets',
  input: files(
    'web/page.css',
    'web/table.css',
    'web/plan.css',
    'web/charts.css',
    'web/flame.css',
    'web/plots.css',
    'web/source.css',
    'web/dom.js',
    'web/numbers.js',
    'web/route.js',
    'web/parts.js',
    'web/table.js',
    'web/stacks.js',
    'web/flame.js',
    'web/overview.js',
    'web/kernels.js',
    'web/source.js',
    'web/roofline.js',
    'web/ranks.js',
    'web/compare.js',
    'web/main.js',  # last, since it alone runs as it loads
  ),
  output: 'assets.cpp',
  command: [find_program('embed'), '@INPUT@'],
  capture: true,
)

command_libraries += static_library(
  'command_html',
  'page.cpp',
  page_assets,
  dependencies: command_deps,
  override_options: ['optimization=0'],  # the slow parts, names and zlib, are compiled elsewhere
)
