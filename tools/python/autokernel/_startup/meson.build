configure_file(input: 'sitecustomize.py', output: 'sitecustomize.py', copy: true, install_dir: package_dir / '_startup')
