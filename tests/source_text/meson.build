host_tests += {'source_text': files('files_test.cpp', 'statement_test.cpp')}
