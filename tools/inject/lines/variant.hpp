// One function of the program, and its twin on the GPU.
#pragma once

#include "inject/lines/modules.hpp"

#include <ptx/counts.hpp>
#include <ptx/twin.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace lines {

inline constexpr const char* no_line_information =
    "it has no line information. Build it with -lineinfo";

/// Its functions call the driver, so they belong on a helper thread, one at a time and in this
/// order. Each throws ptx::Unsupported with the reason why there will be no counts.
class Variant {
 public:
  /// `function` is a CUfunction or a CUkernel that has been launched.
  Variant(Handle context, Handle function, std::string name)
      : context_(context), original_(function), name_(std::move(name)) {}

  /// Asks the driver about the original, which must stay loaded meanwhile.
  void identify(const Modules& modules);

  /// Writes and compiles the twin. It uses neither the GPU nor the original, so the program may
  /// run.
  void build();

  [[nodiscard]] bool may_wait() const { return twin_.may_wait; }

  /// Loads the twin if need be, clears its table, and returns it. The GPU must be idle.
  Handle prepare(const LaunchShape& shape);

  /// Waits for the twin's launch.
  ptx::LaunchCounts read(const LaunchShape& shape);

 private:
  void enter() const;
  void check_launch(const LaunchShape& shape) const;

  Handle context_;
  Handle original_;
  std::string name_;
  std::shared_ptr<Cubin> cubin_;
  std::map<std::string, std::uint64_t> addresses_;
  int max_threads_ = 0;
  ptx::Twin twin_;
  std::string image_;
  Handle function_ = nullptr;
  Handle stream_ = nullptr;
  DeviceAddress table_ = 0;
};

}  // namespace lines
