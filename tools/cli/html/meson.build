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
    'web/history.js',
    'web/parts.js',
    'web/table.js',
    'web/stacks.js',
    'web/totals.js',
    'web/plan.js',
    'web/hot_lines.js',
    'web/ops.js',
    'web/frames.js',
    'web/flame.js',
    'web/overview.js',
    'web/kernels.js',
    'web/source.js',
    'web/roofline.js',
    'web/ranks.js',
    'web/compare.js',
    'web/panel.js',
    'web/main.js',  # Last, because it is the only module that runs on load.
  ),
  output: 'assets.cpp',
  command: [find_program('embed'), '@INPUT@'],
  capture: true,
)

# Not in a unit with others, which would include it by a path that Ninja does not know to be generated.
command_libraries += static_library('command_page_assets', page_assets, dependencies: command_deps)

# The SVG and the Chrome trace use the same headers as the page, so one unit compiles all three.
command_parts += {
  'html': {
    'sources': files(
      '../formats/chrome_trace.cpp',
      '../formats/svg.cpp',
      'page.cpp',
    ),
    # The hot code, which is name shortening and zlib, is optimised elsewhere.
    'override_options': ['optimization=0'] + one_unit,
  },
}
