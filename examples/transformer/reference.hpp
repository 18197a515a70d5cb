// The decoder in plain C++, to check the kernels against. It shares no arithmetic with them.
#pragma once

#include "problem.hpp"

#include <vector>

namespace transformer {

/// The output for the whole batch: tokens x width, and zero at the padding.
std::vector<float> reference_output(const Problem& problem);

/// The largest difference, over the largest expected value. Infinite if `actual` holds a NaN.
float relative_error(const std::vector<float>& actual, const std::vector<float>& expected);

}  // namespace transformer
