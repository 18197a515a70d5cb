// A PyTorch program as its rules see it: one row for each kernel under each stack of ops.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/report/split_text.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace advice {

using namespace autokernel;
using namespace autokernel::detail;
using names::starts_with;

struct Tensor {
  std::vector<std::uint64_t> sizes;  ///< 0 for one that varies
  std::string dtype;

  [[nodiscard]] double elements() const;
  /// Counts from the last axis, which is 0. It is 0 if there is no such axis.
  [[nodiscard]] std::uint64_t from_end(std::size_t axis) const {
    return axis < sizes.size() ? sizes[sizes.size() - 1 - axis] : 0;
  }
};

constexpr std::string_view without_shapes(std::string_view op) {
  return op.substr(0, op.find('['));
}

constexpr bool is_half(std::string_view dtype) { return dtype == "fp16" || dtype == "bf16"; }

struct Row {
  std::size_t number;  ///< of the workload
  const Workload* workload;
  const KernelSplit* split;
  const std::vector<Tensor>* tensors;  ///< of the innermost op, without scalars
  bool is_claimed = false;             ///< a more specific finding explains it

  [[nodiscard]] const std::string& kernel() const { return workload->kernel->name; }
  [[nodiscard]] OpType type() const { return workload->kernel->op_type; }
  [[nodiscard]] double time_ns() const { return time_of(*split); }
  [[nodiscard]] bool is_eager() const { return is_aten(split->op); }
  /// The outermost of its ops whose name, without the shapes, has any of the space-separated
  /// `parts`. Null if none has.
  [[nodiscard]] const std::string* inside(std::string_view parts) const;
  [[nodiscard]] bool has_dtype(std::string_view name) const;
  /// Of its first tensor that holds real numbers, or else judged by the kernel's name.
  [[nodiscard]] std::string_view dtype() const;
};

/// The rows that one finding is about.
struct Selection {
  std::vector<Row*> rows;
  double time_ns = 0;
  double saved_ns = 0;  ///< of the kernels' time
  std::uint64_t calls = 0;

  void add(Row& row, double saved_share) {
    rows.push_back(&row);
    time_ns += row.time_ns();
    saved_ns += saved_share * row.time_ns();
    calls += row.split->calls;
  }

  void claim() const {
    for (Row* row : rows) row->is_claimed = true;
  }

  [[nodiscard]] const Row& slowest() const;
};

class Program {
 public:
  explicit Program(ProgramContext& of);

  const std::vector<Tensor>& tensors_of(const std::string& op);

  /// Adds a finding for a change that also takes `host_ns` off the host. Returns it, or null if it
  /// is too small to mention. The pointer is valid until the next finding is added.
  Finding* report(Cause cause, const Selection& selection, const FindingText& text,
                  double host_ns = 0);

  /// Null if there is no finding with that cause.
  [[nodiscard]] Finding* finding(Cause cause) const;

  [[nodiscard]] std::string time(double time_ns) const {
    return step_time(time_ns, context.profile.run);
  }

  /// The first GPU's, or 8 if that is unknown.
  [[nodiscard]] std::uint32_t compute_major() const;

  /// The dtype of the products that take the most time, other than fp64; fp32 if there are none.
  [[nodiscard]] std::string_view main_dtype() const;

  ProgramContext& context;
  std::vector<Row> rows;

 private:
  std::unordered_map<std::string_view, std::vector<Tensor>> tensors_;
};

/// The line that runs a forward pass in `dtype`, which is "bf16" or "fp16".
std::string autocast_code(std::string_view dtype);

}  // namespace advice
