// Two translation units, each with a kernel of 4 blocks of 32 that calls shared_helper().
#pragma once

namespace gpu_test {

void run_first_unit(int n);
void run_second_unit(int n);

}  // namespace gpu_test
