// Recognizes the ranges that PyTorch opens around the phases of training.
#pragma once

#include <autokernel/detail/names/text.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pytorch {

using autokernel::detail::names::starts_with;

enum class Phase : std::uint8_t { none, data, forward, backward, optimizer };

/// As in `CallSite::phase`.
inline constexpr const char* phase_names[] = {"", "data", "forward", "backward", "optimizer"};

constexpr const char* phase_name(Phase phase) {
  return phase_names[static_cast<std::size_t>(phase)];
}

inline constexpr std::string_view backward_node_prefix = "autograd::engine::evaluate_function: ";
inline constexpr std::string_view optimizer_step_prefix = "Optimizer.step#";
inline constexpr std::string_view profiler_step_prefix = "ProfilerStep#";

inline Phase phase_of_range(std::string_view name) {
  if (starts_with(name, optimizer_step_prefix) || starts_with(name, "Optimizer.zero_grad#"))
    return Phase::optimizer;
  if (starts_with(name, "enumerate(DataLoader)#")) return Phase::data;
  return starts_with(name, backward_node_prefix) ? Phase::backward : Phase::none;
}

}  // namespace pytorch
