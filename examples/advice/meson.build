advice_harness = static_library(
  'advice_harness',
  'harness.cpp',
  dependencies: [autokernel_dep, cuda_dep],
  override_options: 'optimization=1',
)

advice_programs = {}
foreach program, source : {'advice': 'cases.cu', 'further': 'further.cu'}
  cases = []
  foreach build : ['DEEP', 'DISABLE']
    cases += static_library(
      program + '_' + build.to_lower(),
      source,
      cuda_args: '-DAUTOKERNEL_' + build,
      dependencies: [header_only_dep, cuda_dep],
      build_by_default: false,
    ).extract_all_objects(recursive: false)
  endforeach
  advice_programs += {
    program: executable(
      program,
      objects: [cases, advice_harness.extract_all_objects(recursive: false)],
      dependencies: [autokernel_dep, cuda_dep],
      link_language: 'cuda',
      build_by_default: program == 'advice',
    ),
  }
endforeach
advice = advice_programs['advice']
