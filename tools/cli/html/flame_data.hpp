// Writes the page's flame graph. An op's children are its shapes, and theirs are ops and kernels.
#pragma once

#include <cli/html/data.hpp>

#include <autokernel/detail/analysis/op_tree.hpp>

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace command::html {

/// The position of the '[' that matches the final ']', or the size of `op` if it has no shapes.
inline std::size_t start_of_shapes(std::string_view op) {
  int depth = 0;
  for (std::size_t at = op.size(); at-- > 1 && op.back() == ']';) {
    if (op[at] == ']') ++depth;
    if (op[at] == '[' && --depth == 0) return at;
  }
  return op.size();
}

/// The root is first, and a frame comes after its parent.
inline void write_frames(RunData& run) {
  struct Frame {
    std::size_t parent;
    const char* kind;
    std::size_t subject;  ///< The index of a name, or of a kernel.
    std::uint64_t total_ns = 0;
    std::uint64_t calls = 0;
  };
  std::vector<Frame> frames{{0, "root", 0}};
  detail::NumberByName numbers;
  const auto child = [&](std::size_t parent, const char* kind, std::size_t subject) {
    const std::size_t at =
        1 + detail::number_of(numbers, fmt::format("{}{}{}", parent, kind, subject));
    if (at == frames.size()) frames.push_back({parent, kind, subject});
    return at;
  };
  const auto add_kernel = [&](std::size_t parent, const Kernel& kernel, const Timing& timing) {
    Frame& leaf = frames[child(parent, "kernel", run.kernel_position(kernel.name).value_or(0))];
    leaf.total_ns += timing.total_ns.value_or(0);
    leaf.calls += timing.calls;
  };

  const detail::OpTree tree = detail::op_tree(run.profile);
  std::vector<std::size_t> frame_of(tree.size());
  for (std::size_t i = 0; i < tree.size(); ++i) {
    std::size_t& frame = frame_of[i];
    if (i > 0) {
      const std::string_view op = tree[i].name;
      const std::size_t bracket = start_of_shapes(op);
      frame = child(frame_of[tree[i].parent], "op", run.names(op.substr(0, bracket)));
      if (bracket + 2 < op.size())
        frame = child(frame, "shape", run.names(op.substr(bracket + 1, op.size() - bracket - 2)));
    }
    for (const auto& [kernel, timing] : tree[i].kernels) add_kernel(frame, *kernel, timing);
  }
  for (const Kernel& kernel : run.profile.kernels) {
    if (kernel.splits.empty()) add_kernel(0, kernel, kernel);
  }
  for (std::size_t at = frames.size(); at-- > 1;) {
    frames[frames[at].parent].total_ns += frames[at].total_ns;
    frames[frames[at].parent].calls += frames[at].calls;
  }
  JsonWriter& json = run.json;
  json.key("frames").objects(frames, [&](const Frame& frame) {
    json.member("parent", frame.parent);
    json.member("kind", frame.kind);
    json.member("subject", frame.subject);
    json.member("total_ns", frame.total_ns);
    json.member("calls", frame.calls);
  });
}

}  // namespace command::html
