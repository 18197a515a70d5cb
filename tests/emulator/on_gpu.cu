// Builds the TEST_CASE_ANYWHERE cases for a GPU.
#include "counts_test.cpp"
#include "numbers_test.cpp"
#include "threads_test.cpp"
#include "warps_test.cpp"
