host_tests += {'core': files('busy_time_test.cpp', 'elf_test.cpp', 'idle_time_test.cpp', 'shapes_test.cpp', 'wall_time_test.cpp', 'site_aggregator_test.cpp', 'site_text_test.cpp')}
