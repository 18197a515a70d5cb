// Reads a JSON file, which is a profile or a trace of PyTorch or JAX. One pass parses it as each,
// because the key that identifies the format may come last.
#include <cli/import/decimal.hpp>
#include <cli/import/foreign.hpp>
#include <cli/import/jax/jax_trace.hpp>
#include <cli/import/json/cursor.hpp>
#include <cli/import/json/tree.hpp>
#include <cli/import/profile/profile_file.hpp>
#include <cli/import/pytorch/trace.hpp>
#include <cli/import/readers.hpp>

#include <autokernel/detail/json/profile_fields.hpp>

#include <fmt/format.h>

#include <optional>
#include <utility>

namespace command::import {
namespace {

class JsonFile {
 public:
  explicit JsonFile(Input& input) : input_(input), cursor_(input) {}

  LoadedFile read() {
    bool is_complete = true;
    try {
      read_root();
    } catch (const Truncated&) {
      is_complete = false;
    }
    if (is_profile_) return {finish_profile(is_complete), std::move(parts_)};
    if (!has_event_list_ && !trace_.has_events()) {
      if (!is_complete) fail_truncated("before any trace events or profile");
      throw BadInput(
          fmt::format("this JSON is neither a profile nor a trace: it has no \"format\": "
                      "\"autokernel-profile\" and no \"traceEvents\". {}",
                      what_is_read));
    }
    if (is_complete) expect_end();
    autokernel::Profile profile = jax_.is_from_jax() ? jax_.finish() : trace_.finish();
    if (!is_complete || input_.is_truncated()) {
      profile.run.partial = true;
      profile.warnings.insert(
          profile.warnings.begin(),
          fmt::format("The trace is truncated at line {}, so only the events before that are "
                      "counted. Let the export or the copy finish.",
                      cursor_.last_line()));
    }
    return {std::move(profile)};
  }

 private:
  void read_root() {
    if (cursor_.consume('[')) return read_events();
    cursor_.consume('{');
    cursor_.for_each_item('}', [&] { read_value(cursor_.read_key(tree_)); });
  }

  void read_events() {
    cursor_.enable_repairs();
    const auto add = [&] {
      trace_.add(event_);
      if (event_[Field::cat].empty()) jax_.add(event_);
    };
    cursor_.for_each_item(']', [&] { cursor_.read(event_, add); });
  }

  void read_value(const std::string& key) {
    if (key == "rocprofiler-sdk-tool") throw BadInput(unread_profiler("rocprof"));
    if (key == "traceEvents") {
      if (!cursor_.consume('[')) throw BadInput("\"traceEvents\" should be a list", cursor_.line());
      has_event_list_ = true;
      read_events();
    } else if (is_profile_list(key) && cursor_.consume('[')) {
      cursor_.for_each_item(
          ']', [&] { read_deferring_errors([&] { read_entry(profile_, key, tree_.root()); }); });
    } else if (key == "parts" && cursor_.consume('[')) {
      cursor_.for_each_item(
          ']', [&] { read_deferring_errors([&] { parts_.push_back(read_part(tree_.root())); }); });
    } else {
      read_deferring_errors([&] {
        const JsonValue member = tree_.root(key);
        if (key == "format") is_profile_ = member.text() == autokernel::detail::profile_file_format;
        if (key == "version" && version_.second == 0)
          version_ = {std::string(member.text()), cursor_.line()};
        trace_.read_member(member);
        read_member(profile_, member);
      });
      // The writer puts "format" first. The entries after it have no size limit, because a kernel's
      // splits grow with each rank that is merged.
      if (is_profile_) input_.lift_limits();
    }
  }

  /// Saves the first error for later: the file may turn out to be a trace or a newer version.
  template <class Use>
  void read_deferring_errors(const Use& use) {
    cursor_.read(tree_, [&] {
      try {
        use();
      } catch (const BadInput& bad) {
        if (!first_error_) first_error_.emplace(bad.what(), input_.line_at(tree_.error_offset()));
      }
    });
  }

  autokernel::Profile finish_profile(bool is_complete) {
    const auto& [text, line] = version_;
    const std::optional<Decimal> version = parse_decimal(text);
    constexpr std::uint64_t newest = autokernel::detail::profile_file_version;
    if (version && version->value > newest) {
      throw BadInput(fmt::format("the profile has version {}, which is newer than this autokernel "
                                 "reads ({}). Upgrade autokernel.",
                                 clipped(text, 20), newest),
                     line);
    }
    if (!is_complete) fail_truncated("inside the profile");
    if (!version || !version->whole || version->value < 1)
      throw BadInput("the profile's \"version\" should be a whole number from 1", line);
    if (first_error_) throw BadInput(*first_error_);
    expect_end();
    if (input_.is_truncated()) fail_truncated("before the end of its encoding");
    check_profile(profile_);
    return std::move(profile_);
  }

  void expect_end() {
    if (cursor_.has_more())
      cursor_.fail("more follows the end. To combine files, name them one by one.");
  }

  [[noreturn]] void fail_truncated(const std::string& where) const {
    throw BadInput("the file is truncated: it ends " + where, cursor_.last_line());
  }

  Input& input_;
  JsonCursor cursor_;
  JsonTree tree_;
  TraceEvent event_;
  Trace trace_{{"kineto",
                "torch.profiler.profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], "
                "record_shapes=True)"}};
  JaxTrace jax_;
  autokernel::Profile profile_;
  std::vector<Part> parts_;
  std::pair<std::string, std::uint64_t> version_;  ///< Its text and line number.
  std::optional<BadInput> first_error_;
  bool is_profile_ = false;
  bool has_event_list_ = false;
};

}  // namespace

LoadedFile read_json(Input& input) { return JsonFile(input).read(); }

}  // namespace command::import
