// A kernel's launch call, as CUPTI's callbacks show it.
#pragma once

#include "inject/lines/cuda.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace lines {

/// Valid during one callback.
class Launch {
 public:
  explicit Launch(const cupti::CallData& of)
      : call(of), is_extended_(std::string_view(of.function).rfind("cuLaunchKernelEx", 0) == 0) {}

  /// The driver launches whatever this holds when the entry callback returns. CUPTI does not
  /// promise that, so a twin's counts are used only if they have every thread of the launch.
  [[nodiscard]] Handle& function() const {
    return is_extended_ ? extended().function : plain().function;
  }

  [[nodiscard]] bool is_valid() const {
    return call.symbol != nullptr && call.context != nullptr && function() != nullptr &&
           (!is_extended_ || extended().config != nullptr);
  }

  [[nodiscard]] const LaunchShape& shape() const {
    return is_extended_ ? extended().config->shape : plain().shape;
  }

  /// Why a twin cannot take this launch, or null.
  [[nodiscard]] const char* obstacle() const {
    constexpr const char* cooperative = "it is launched cooperatively";
    if (std::string_view(call.function).rfind("cuLaunchCooperative", 0) == 0) return cooperative;
    for (unsigned at = 0; is_extended_ && at < extended().config->attribute_count; ++at) {
      if (extended().config->attributes == nullptr) break;
      const auto& [id, value] = extended().config->attributes[at];
      if (id == cooperative_attribute && value[0] != 0) return cooperative;
      if (id == cluster_attribute && std::max({value[0], value[1], value[2]}) > 1)
        return "it runs in clusters";
    }
    return nullptr;
  }

  /// Makes the call again, and gives the program that result instead.
  void repeat() const {
    int& status = *const_cast<int*>(call.status);
    if (is_extended_) {
      const auto [config, kernel, arguments, extra] = extended();
      status = Imported<const LaunchConfig*, Handle, void**, void**>(
          driver().library, call.function)(config, kernel, arguments, extra);
      return;
    }
    const auto [kernel, of, arguments, extra] = plain();
    status = Imported<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                      Handle, void**, void**>(driver().library, call.function)(
        kernel, of.grid[0], of.grid[1], of.grid[2], of.block[0], of.block[1], of.block[2],
        of.shared_bytes, of.stream, arguments, extra);
  }

  const cupti::CallData& call;

 private:
  [[nodiscard]] LaunchParameters& plain() const {
    return *static_cast<LaunchParameters*>(const_cast<void*>(call.parameters));
  }
  [[nodiscard]] LaunchExParameters& extended() const {
    return *static_cast<LaunchExParameters*>(const_cast<void*>(call.parameters));
  }

  bool is_extended_;
};

inline std::uint64_t blocks_of(const LaunchShape& shape) {
  return std::uint64_t{shape.grid[0]} * shape.grid[1] * shape.grid[2];
}

inline std::uint32_t threads_of(const LaunchShape& shape) {
  return shape.block[0] * shape.block[1] * shape.block[2];
}

}  // namespace lines
