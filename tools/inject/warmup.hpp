// Reduces the profile of a warm-up to what is kept of it.
#pragma once

#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

namespace inject {

inline void attach_warmup(autokernel::Profile& steady, autokernel::Profile warmup,
                          std::uint64_t steps, std::uint64_t compile_ns) {
  // Its wall time begins at its first launch, which may follow the compilation.
  steady.warmup = {steps, std::max(warmup.run.wall_ns.value_or(0), compile_ns), compile_ns,
                   std::move(warmup.kernels)};
  for (autokernel::Kernel& kernel : steady.warmup->kernels) kernel.splits.clear();
  for (const std::string& warning : warmup.warnings) {
    // A process that had not used its GPU yet lacks nothing.
    if (!warmup.run.gpu.empty() &&
        std::count(steady.warnings.begin(), steady.warnings.end(), warning) == 0)
      steady.warnings.push_back("In the warm-up: " + warning);
  }
}

}  // namespace inject
