// One pass serves both kinds of JSON file, since the key that tells them apart may come last.
#include <cli/import/decimal.hpp>
#include <cli/import/foreign.hpp>
#include <cli/import/json/cursor.hpp>
#include <cli/import/json/tree.hpp>
#include <cli/import/profile/profile_file.hpp>
#include <cli/import/pytorch/trace.hpp>
#include <cli/import/readers.hpp>

#include <autokernel/detail/json/profile_writer.hpp>

#include <optional>
#include <utility>

namespace command::import {
namespace {

class JsonFile {
 public:
  explicit JsonFile(Input& input) : input_(input), cursor_(input) {}

  LoadedFile read() {
    bool is_whole = true;
    try {
      read_top();
    } catch (const Truncated&) {
      is_whole = false;
    }
    if (is_ours_) return {finish_ours(is_whole), std::move(parts_)};
    if (!lists_events_ && !trace_.has_events()) {
      if (!is_whole) fail_truncated("before any trace events or profile");
      throw BadInput(
          std::string("this JSON is neither a profile nor a trace: it has no \"format\": "
                      "\"autokernel-profile\" and no \"traceEvents\". ") +
          what_is_read);
    }
    if (is_whole) expect_end();
    autokernel::Profile profile = trace_.finish();
    if (!is_whole || input_.was_cut()) {
      profile.run.partial = true;
      profile.warnings.insert(
          profile.warnings.begin(),
          "The trace is truncated at line " + std::to_string(cursor_.last_line()) +
              ", so only the events before that are counted. Let the export or the copy finish.");
    }
    return {std::move(profile)};
  }

 private:
  void read_top() {
    if (cursor_.take('[')) return read_events();
    cursor_.take('{');
    cursor_.each_item('}', [&] {
      if (cursor_.peek() != '"') cursor_.fail("expected a key in double quotes");
      std::string key;
      cursor_.read(tree_, [&] { key = tree_.root().text(); });
      if (!cursor_.take(':')) cursor_.fail("expected a colon");
      read_value(key);
    });
  }

  void read_events() {
    cursor_.begin_mending();
    cursor_.each_item(']', [&] { cursor_.read(event_, [&] { trace_.add(event_); }); });
  }

  void read_value(const std::string& key) {
    if (key == "traceEvents") {
      if (!cursor_.take('[')) throw BadInput("\"traceEvents\" should be a list", cursor_.line());
      lists_events_ = true;
      read_events();
    } else if (is_profile_list(key) && cursor_.take('[')) {
      cursor_.each_item(']', [&] { read_ours([&] { read_entry(ours_, key, tree_.root()); }); });
    } else if (key == "parts" && cursor_.take('[')) {
      cursor_.each_item(']', [&] { read_ours([&] { parts_.push_back(part_in(tree_.root())); }); });
    } else {
      read_ours([&] {
        const JsonValue member = tree_.root(key);
        if (key == "format") is_ours_ = member.text() == "autokernel-profile";
        if (key == "version" && version_.second == 0)
          version_ = {std::string(member.text()), cursor_.line()};
        trace_.read_member(member);
        read_member(ours_, member);
      });
      // We write "format" first, and nothing bounds the entries after it: a kernel's splits grow
      // with each rank that is merged.
      if (is_ours_) lift_limits();
    }
  }

  void lift_limits() {
    input_.lift_limit();
    cursor_.lift_limit();
    tree_.lift_limit();
  }

  /// What looks like damage may yet turn out to be another format, or a newer version.
  template <class Use>
  void read_ours(const Use& use) {
    cursor_.read(tree_, [&] {
      try {
        use();
      } catch (const BadInput& bad) {
        if (!damage_) damage_.emplace(bad.what(), input_.line_at(tree_.place()));
      }
    });
  }

  autokernel::Profile finish_ours(bool is_whole) {
    const auto& [text, line] = version_;
    const std::optional<Decimal> version = parse_decimal(text);
    constexpr std::uint64_t newest = autokernel::detail::profile_file_version;
    if (version && version->value > newest) {
      throw BadInput("the profile has version " + clipped(text, 20) +
                         ", which is newer than this autokernel reads (" + std::to_string(newest) +
                         "). Upgrade autokernel.",
                     line);
    }
    if (!is_whole) fail_truncated("inside the profile");
    if (!version || !version->whole || version->value < 1)
      throw BadInput("the profile's \"version\" should be a whole number from 1", line);
    if (damage_) throw BadInput(*damage_);
    expect_end();
    if (input_.was_cut()) fail_truncated("before the end of its encoding");
    check_whole(ours_);
    return std::move(ours_);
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
  Trace trace_;
  autokernel::Profile ours_;
  std::vector<Part> parts_;
  std::pair<std::string, std::uint64_t> version_;  ///< and its line
  std::optional<BadInput> damage_;
  bool is_ours_ = false;
  bool lists_events_ = false;
};

}  // namespace

LoadedFile read_json(Input& input) { return JsonFile(input).read(); }

}  // namespace command::import
