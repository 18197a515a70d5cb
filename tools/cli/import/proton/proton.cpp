// Imports the .hatchet file of Triton's Proton: a list of a tree of frames, and the GPUs. The
// frames that have a time are kernels, and those around them are scopes or Python calls.
#include <cli/import/decimal.hpp>
#include <cli/import/json/cursor.hpp>
#include <cli/import/json/tree.hpp>
#include <cli/import/readers.hpp>
#include <cli/import/tally.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

namespace command::import {
namespace {

class ProtonFile {
 public:
  explicit ProtonFile(Input& input) : cursor_(input) {}

  LoadedFile read() {
    try {
      cursor_.consume('[');
      cursor_.for_each_item(']', [&] {
        if (frames_.empty()) return read_frame(0, 0);
        cursor_.read(tree_, [&] { read_gpus(tree_.root()); });
      });
    } catch (const Truncated&) {
      // A frame's name comes after its children, so part of the file is of no use.
      throw BadInput("the file is truncated: it ends inside Proton's tree", cursor_.last_line());
    }
    if (cursor_.has_more())
      cursor_.fail("more follows the end. To combine files, name them one by one.");
    for (std::size_t index = 1; index < frames_.size(); ++index) add_to_tally(frames_[index]);
    autokernel::Profile profile = tally_.finish("proton");
    if (profile.kernels.empty()) {
      profile.warnings.emplace_back(
          "The file has no kernels with times. Record with Proton's default backend, or with "
          "`autokernel run -- PROGRAM`.");
    }
    return {std::move(profile)};
  }

 private:
  static constexpr std::size_t max_frame_depth = 1000;

  struct Frame {
    std::size_t parent = 0;
    std::size_t depth = 0;
    std::string name = {};
    std::uint64_t calls = 0;
    std::optional<std::uint64_t> total_ns = {};
    std::uint32_t device = 0;
    autokernel::Work work = {};
    std::uint32_t stack = Tally::no_stack;  ///< of its children
  };

  void read_frame(std::size_t parent, std::size_t depth) {  // NOLINT(misc-no-recursion): bounded
    if (depth > max_frame_depth) {
      throw BadInput(fmt::format("frames nest deeper than {}, which is the limit", max_frame_depth),
                     cursor_.line());
    }
    if (!cursor_.consume('{')) cursor_.fail("expected a frame");
    const std::size_t index = frames_.size();
    Frame& frame = frames_.emplace_back(Frame{parent, depth});
    cursor_.for_each_item('}', [&] {
      const std::string key = cursor_.read_key(tree_);
      if (key == "children" && cursor_.consume('['))
        return cursor_.for_each_item(']', [&] { read_frame(index, depth + 1); });
      cursor_.read(tree_, [&] {
        if (key == "frame") frame.name = tree_.root()["name"].text();
        if (key != "metrics") return;
        for (const JsonValue metric : tree_.root()) read_metric(frame, metric);
      });
    });
  }

  static std::uint64_t amount_of(JsonValue metric) {
    const std::optional<Decimal> number = parse_decimal(metric.text());
    if (!number || !fits<std::uint64_t>(number->value))
      metric.fail("should be a number from 0 to 2^64 - 1");
    return static_cast<std::uint64_t>(number->value);
  }

  /// Before Triton 3.2 the keys were "Count", "Time (ns)" and "DeviceId".
  static void read_metric(Frame& frame, JsonValue metric) {
    const std::string key = lower(metric.key());
    if (key == "count") frame.calls = amount_of(metric);
    if (key == "time (ns)") frame.total_ns = amount_of(metric);
    if (key == "device_id" || key == "deviceid")
      frame.device = parse_digits<std::uint32_t>(metric.text()).value_or(0);
    // The program gives these. "flops16" does not tell fp16 from bf16, which run at the same rate.
    const std::optional<Decimal> number = parse_decimal(metric.text());
    const double amount = number && number->value > 0 ? static_cast<double>(number->value) : 0;
    if (key == "bytes") frame.work.bytes = amount;
    if (!starts_with(key, "flops") || (key != "flops" && !is_number(key.substr(5)))) return;
    frame.work.flops += amount;
    if (key == "flops16" || key == "flops8") frame.work.dtype = "fp" + key.substr(5);
  }

  void read_gpus(JsonValue by_vendor) {
    for (const JsonValue gpu : by_vendor["HIP"])
      tally_.add_gpu_name(fmt::format("AMD {}", clipped(gpu["arch"].text(), 40)));
  }

  /// Work belongs to ops, so a kernel that has some also gets an op of its name.
  void add_to_tally(Frame& frame) {
    const bool is_kernel = frame.calls != 0 && frame.total_ns;
    const bool has_work = frame.work.flops + frame.work.bytes > 0;
    const Frame& parent = frames_[frame.parent];
    frame.stack = parent.stack;
    if (parent.calls != 0 && frame.parent != 0 && !is_kernel) return;  // a line that was sampled
    // A scope and the kernel in it may both give the same work.
    const bool repeats_work =
        frame.name == parent.name && parent.work.flops + parent.work.bytes > 0;
    if ((!is_kernel || (has_work && !repeats_work)) && frame.depth <= Tally::max_depth) {
      const std::uint32_t op = tally_.op(
          frame.name.empty() ? "(unnamed)" : clipped(frame.name, Tally::max_op_name_bytes));
      frame.stack = tally_.stack(frame.stack, op);
      if (op != Tally::other_op) tally_.add_work(op, frame.work);
    }
    if (is_kernel) {
      tally_.add_summary({tally_.kernel(frame.name), frame.stack, frame.device},
                         {frame.calls, frame.total_ns, {}, {}, {}});
    }
  }

  JsonCursor cursor_;
  JsonTree tree_;
  std::deque<Frame> frames_;  ///< each before its children; the first is the root
  Tally tally_;
};

}  // namespace

bool is_proton(std::string_view start) {
  for (const char* bracket : {"[", "{"}) {
    take_while(start, is_space);
    if (!consume(start, bracket)) return false;
  }
  take_while(start, is_space);
  return starts_with(start, R"("children")") || starts_with(start, R"("frame")") ||
         starts_with(start, R"("metrics")");
}

LoadedFile read_proton(Input& input) { return ProtonFile(input).read(); }

}  // namespace command::import
