// Helpers for the GPU tests: sessions for sources that include only device.hpp, and lookups in a
// Profile that, on failure, list the rows that are there.
#pragma once

#include <autokernel/model/profile.hpp>

#include "support/gpu.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#define TEST_CASE_ON_GPU(name) TEST_CASE((name) * doctest::skip(!has_gpu()))

namespace gpu_test {

using autokernel::Profile;
using Count = std::uint64_t;
using Work = std::function<void()>;

enum class Without { nothing, masks, loops, cupti };

/// Runs `work` in a session of its own. Fails the case if CUDA has an error afterwards.
Profile profile_of(const Work& work, Without without = Without::nothing);

/// Runs `work` in a range, which the profile calls `name` followed by "[]".
void in_op(const std::string& name, const Work& work);

std::string report_of(const Profile& profile);
std::string warnings_of(const Profile& profile);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Each of these requires exactly one match. Sites and loops are found by their macro's text. Names
// are views, since g++ 13 warns of any reference that is returned from a call with a temporary.

const autokernel::Site& site_of(const Profile& profile, std::string_view macro,
                                unsigned ordinal = 0);
const autokernel::Loop& loop_of(const Profile& profile, std::string_view macro);
const autokernel::Op& op_of(const Profile& profile, std::string_view name);
const autokernel::Kernel& kernel_of(const Profile& profile, std::string_view part_of_name);
const autokernel::Transfer& transfer_of(const Profile& profile, std::string_view kind);
const autokernel::KernelSplit& split_under(const autokernel::Kernel& kernel, std::string_view op);
const autokernel::SiteSplit& split_under(const autokernel::Site& site, std::string_view op);
const autokernel::SiteSplit& split_from(const autokernel::Site& site,
                                        std::string_view part_of_kernel_name);
const autokernel::SiteSplit& split_with(const autokernel::Site& site, std::int64_t first_value);

/// Checks that the site is exact, has these counts, and is the sum of its splits.
const autokernel::Site& expect_site(const Profile& profile, std::string_view macro, Count total,
                                    Count false_count);

struct ExpectedTrips {
  Count entries;
  Count trips;
  Count fewest;
  Count most;
};

/// The same for a loop, whose histogram must also hold every entry.
const autokernel::Loop& expect_loop(const Profile& profile, std::string_view macro,
                                    ExpectedTrips expected);

/// Checks that so many kernels were launched, and that each was timed and is in a row.
void expect_ledger(const Profile& profile, Count launches);

}  // namespace gpu_test
