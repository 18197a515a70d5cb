// `autokernel run`: starts a program under the injection library, and gathers its profile.
#pragma once

#include <autokernel/model/profile.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace command {

struct RunOptions {
  std::vector<std::string> program;  ///< with its arguments
  std::string output;                ///< where to save; may hold %p and %r
  std::optional<double> delay_seconds;
  std::optional<double> duration_seconds;
  std::string toggle_signal;  ///< as the user wrote it
  bool timeline = false;
  bool keeps_warmup = false;
  bool no_python = false;
  bool lines = false;
  bool stalls = false;
};

/// Calls `report` whenever a recording window closes, including at the program's exit. Returns the
/// program's exit status, or 2 if that is 0 and the profile could not be gathered or saved. If a
/// signal killed the program, this process is killed by the same signal.
int run_program(const RunOptions& options,
                const std::function<void(const autokernel::Profile&)>& report);

/// The path of the injection library.
std::string injection_library();

}  // namespace command
