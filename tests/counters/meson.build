host_tests += {'counters': files('site_text_test.cpp')}
