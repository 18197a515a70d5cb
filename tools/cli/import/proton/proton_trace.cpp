// Imports the .chrome_trace file of Triton's Proton. It has one trace for each stream, one after
// another, and each kernel carries its own stack of scopes. It has no copies, and names no GPU.
#include <cli/import/json/cursor.hpp>
#include <cli/import/json/tree.hpp>
#include <cli/import/readers.hpp>
#include <cli/import/tally.hpp>
#include <cli/import/wall_times.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace command::import {
namespace {

class ProtonTrace {
 public:
  explicit ProtonTrace(Input& input) : cursor_(input) {}

  LoadedFile read() {
    try {
      while (cursor_.has_more()) read_stream();
    } catch (const Truncated&) {
      throw BadInput("the file is truncated: it ends inside Proton's trace", cursor_.last_line());
    }
    autokernel::Profile profile = tally_.finish("proton");
    if (profile.kernels.empty()) {
      profile.warnings.emplace_back(
          "The trace has no kernels. Proton's timings from inside a kernel are not read: record "
          "with its default backend, or with `autokernel run --lines -- PROGRAM`.");
    }
    return {std::move(profile)};
  }

 private:
  void read_stream() {
    if (!cursor_.consume('{')) cursor_.fail("expected a trace");
    cursor_.for_each_item('}', [&] {
      if (cursor_.read_key(tree_) != "traceEvents" || !cursor_.consume('['))
        return cursor_.read(tree_, [] {});
      cursor_.for_each_item(']', [&] { cursor_.read(tree_, [&] { add(tree_.root()); }); });
    });
  }

  void add(JsonValue event) {
    if (event["cat"].text() != "kernel" || event["ph"].text() != "X") return;
    const std::optional<std::uint64_t> duration_ns = time_ns_of(event["dur"].text());
    if (!duration_ns) throw BadInput(R"(a kernel's "dur" should be a time in microseconds)");
    // The stack begins with "ROOT", and ends with the kernel.
    std::vector<std::string_view> frames;
    for (const JsonValue frame : event["args"]["call_stack"]) frames.push_back(frame.text());
    std::uint32_t stack = Tally::no_stack;
    for (std::size_t depth = 1; depth + 1 < frames.size() && depth <= Tally::max_depth; ++depth) {
      const std::string_view name = frames[depth].empty() ? "(unnamed)" : frames[depth];
      stack = tally_.stack(stack, tally_.op(clipped(name, Tally::max_op_name_bytes)));
    }
    tally_.add_launch({tally_.kernel(event["name"].text()), stack, 0}, std::nullopt, duration_ns);
  }

  JsonCursor cursor_;
  JsonTree tree_;
  Tally tally_;
};

}  // namespace

bool is_proton_trace(std::string_view start) {
  const std::size_t stack = start.find(R"("call_stack")");
  return starts_with(trim(start), "{") && stack != std::string_view::npos &&
         contains(start.substr(0, stack), R"("traceEvents")") &&
         !contains(start, R"("schemaVersion")") && !contains(start, R"("External id")");
}

LoadedFile read_proton_trace(Input& input) { return ProtonTrace(input).read(); }

}  // namespace command::import
