// Runs a test under each warp schedule and counting path, none of which may change a count.
#pragma once

#include "fake/runtime.hpp"
#include "fake/session.hpp"
#include "fake/views.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <functional>
#include <string>

namespace fake {

inline void launch_128(const std::string& name, const Work& body) {
  launch({name, {2}, {64}, body});
}

/// Runs `test` under each schedule, with patterns and under AUTOKERNEL_VERIFY=1 without them.
inline void in_every_mode(const Work& test) {
  for (const Schedule schedule : {Schedule::together, Schedule::apart}) {
    for (const std::string verify : {"1", "0"}) {
      INFO("AUTOKERNEL_VERIFY=", verify, ", together: ", schedule == Schedule::together);
      setenv("AUTOKERNEL_VERIFY", verify.c_str(), 1);
      use_schedule(schedule);
      test();
    }
  }
}

/// In every mode, profiles `work`, checks that there is no warning, and passes the profile to
/// `check`.
inline void check_counts(const Work& work, const std::function<void(const Profile&)>& check) {
  in_every_mode([&] {
    const Profile profile = profile_of(work);
    CHECK(warnings_in(profile) == "");
    check(profile);
  });
}

}  // namespace fake
