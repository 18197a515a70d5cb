host_tests += {'base': files('elf_test.cpp', 'struct_size_test.cpp')}
