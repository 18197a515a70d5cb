// The page's flame graph: each op, under it its shapes, and under those their ops and kernels.
#pragma once

#include <cli/html/data.hpp>

#include <autokernel/detail/analysis/op_tree.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace command::page {

/// Where the bracket that closes `op` opens, or its size if it has no shapes.
inline std::size_t start_of_shapes(std::string_view op) {
  int depth = 0;
  for (std::size_t at = op.size(); at-- > 1 && op.back() == ']';) {
    if (op[at] == ']') ++depth;
    if (op[at] == '[' && --depth == 0) return at;
  }
  return op.size();
}

/// The root is first, and a frame comes after its parent.
inline std::string frames_data(const Profile& profile, const Positions& kernels, Names& names) {
  struct Frame {
    std::size_t parent;
    const char* kind;
    std::string subject;  ///< the number of a name, or a kernel's position
    std::uint64_t total_ns = 0;
    std::uint64_t calls = 0;
  };
  std::vector<Frame> frames{{0, "root", "0"}};
  detail::NumberByName numbers;
  const auto child = [&](std::size_t parent, const char* kind, const std::string& subject) {
    const std::size_t at = 1 + detail::number_of(numbers, std::to_string(parent) + kind + subject);
    if (at == frames.size()) frames.push_back({parent, kind, subject});
    return at;
  };

  const detail::OpTree tree = detail::op_tree(profile);
  std::vector<std::size_t> frame_of(tree.size());
  for (std::size_t i = 0; i < tree.size(); ++i) {
    std::size_t& frame = frame_of[i];
    if (i > 0) {
      const std::string_view op = tree[i].name;
      const std::size_t bracket = start_of_shapes(op);
      frame = child(frame_of[tree[i].parent], "op", names(op.substr(0, bracket)));
      if (bracket + 2 < op.size())
        frame = child(frame, "shape", names(op.substr(bracket + 1, op.size() - bracket - 2)));
    }
    for (const auto& [kernel, timing] : tree[i].kernels) {
      Frame& leaf = frames[child(frame, "kernel", count(kernels(kernel->name)))];
      leaf.total_ns += timing.total_ns.value_or(0);
      leaf.calls += timing.calls;
    }
  }
  for (const autokernel::Kernel& kernel : profile.kernels) {
    if (!kernel.splits.empty()) continue;
    Frame& leaf = frames[child(0, "kernel", count(kernels(kernel.name)))];
    leaf.total_ns += kernel.total_ns.value_or(0);
    leaf.calls += kernel.calls;
  }
  for (std::size_t at = frames.size(); at-- > 1;) {
    frames[frames[at].parent].total_ns += frames[at].total_ns;
    frames[frames[at].parent].calls += frames[at].calls;
  }
  return array(frames, [](const Frame& frame) {
    return object({{"parent", count(frame.parent)},
                   {"kind", text(frame.kind)},
                   {"subject", frame.subject},
                   {"total_ns", count(frame.total_ns)},
                   {"calls", count(frame.calls)}});
  });
}

}  // namespace command::page
