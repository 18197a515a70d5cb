// Wraps the host API in functions, so that only one source file has to compile it.
#pragma once

#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <functional>
#include <string>

using Work = std::function<void()>;

autokernel::Profile profile_of(const Work& work, std::size_t max_rows = 1000);

/// Under `per_launch`.
autokernel::Profile launches_of(const Work& work, std::size_t max_launches);

/// Runs `work` in a range, which the profile calls `name` followed by "[]".
void in_op(const std::string& name, const Work& work);

std::string report_of(const autokernel::Profile& profile);
double wasted_in(const autokernel::Profile& profile, const std::string& where);

/// Launches 100 elements in 4 blocks of 32, from a file that includes profile.hpp before
/// emulate.hpp.
void launch_after_profile_hpp();
