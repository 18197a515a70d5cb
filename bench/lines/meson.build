executable('fifty', 'fifty.cu', cuda_args: '-lineinfo', dependencies: cuda_dep, build_by_default: false)  # for cost.py
