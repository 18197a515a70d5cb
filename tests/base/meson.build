host_tests += {'base': files('elf_test.cpp')}
