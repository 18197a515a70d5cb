// The annotated kernel of the session tests.
// lint flags: -Itests/fake/cpu -isystem include
#pragma once

#include "fake/macros.hpp"

#include <cstdint>
#include <string>

namespace fake {

/// Launches 32 threads. `idle` of them have a false mask, and each makes `trips` trips of a loop.
inline void run_annotated(const std::string& name, unsigned idle, unsigned trips = 1) {
  const auto kernel = [=] {
    AK_KERNEL();
    AK_MASK(threadIdx.x >= idle);
    AK_FOR(unsigned i = 0; i < trips; ++i) {
    }
  };
  launch({name, {}, {32}, kernel});
}

}  // namespace fake
