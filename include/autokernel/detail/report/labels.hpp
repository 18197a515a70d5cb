// The labels that a report gives to kernels, ops and source lines.
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/names/shortener.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Shortens kernel names on demand. A name keeps its label throughout the report, and " #2",
/// " #3"... is added to a label that another name already has.
class KernelLabels {
 public:
  explicit KernelLabels(const KernelNameShortener& shortener) : shortener_(&shortener) {}

  std::string operator()(std::string_view name) {
    const std::size_t number = number_of(numbers_, std::string(name));
    if (number == labels_.size())
      labels_.push_back(unique(name.empty() ? "(unknown kernel)" : shortener_->detailed(name)));
    return labels_[number];
  }

 private:
  std::string unique(const std::string& plain) {
    // Resuming from the last number keeps the time linear when many names share a label.
    std::size_t& uses = uses_[plain];
    if (++uses == 1) return plain;
    for (;; ++uses) {
      std::string label = fmt::format("{} #{}", plain, uses);
      if (uses_.try_emplace(label, 1).second) return label;
    }
  }

  const KernelNameShortener* shortener_;
  NumberByName numbers_;
  NumberByName uses_;
  std::vector<std::string> labels_;
};

/// Truncated, since an op that takes a list of tensors can have a name of any length.
inline std::string op_label(std::string_view op) {
  return op.empty() ? "(outside any op)" : clipped(op, 4 * page_columns);
}

/// "file:line", with " #2" added for the second identical macro on that line, and so on.
inline std::string place_label(const Place& place, std::string_view file) {
  const std::string label = fmt::format("{}:{}", file.empty() ? "?" : file, place.line);
  return place.ordinal > 0 ? fmt::format("{} #{}", label, place.ordinal + 1ULL) : label;
}

/// "train.py:12: loss = model(x)", or an empty string.
inline std::string python_line(const CallSite* site) {
  if (site == nullptr || site->file.empty()) return {};
  return clipped(fmt::format("{}:{}{}{}", site->file.substr(site->file.rfind('/') + 1), site->line,
                             site->code.empty() ? "" : ": ", site->code),
                 page_columns - 2);
}

inline std::string python_line(const std::optional<CallSite>& site) {
  return python_line(site ? &*site : nullptr);
}

/// Gives "file:line" with the fewest folders that distinguish the profile's source files.
class ShortPlaces {
 public:
  explicit ShortPlaces(const Profile& profile) {
    for (const Site& site : profile.sites) add_file(site.file);
    for (const Loop& loop : profile.loops) add_file(loop.file);
    for (const CountedLine& line : profile.lines) add_file(line.file);
  }

  std::string operator()(const Place& place) const {
    const std::string& file = place.file;
    for (std::size_t slash = file.size(); slash-- > 0;) {
      if (file[slash] != '/') continue;
      const auto found = files_by_ending_.find(file.substr(slash));
      if (found == files_by_ending_.end() || found->second == 1) {
        return place_label(place, file.substr(slash + 1));
      }
    }
    return place_label(place, file);
  }

 private:
  void add_file(const std::string& file) {
    if (++seen_[file] > 1) return;
    const std::string rooted = '/' + file;
    for (std::size_t at = 0; at != std::string::npos; at = rooted.find('/', at + 1)) {
      ++files_by_ending_[rooted.substr(at)];
    }
  }

  NumberByName seen_;
  NumberByName files_by_ending_;
};

/// The source statement, or the macro if the statement is unknown.
inline const std::string& code_of(const Place& place) {
  return place.code.empty() ? place.macro : place.code;
}

/// Collapses each run of white space into one space.
inline std::string on_one_line(std::string_view source) {
  std::string text;
  for (const char byte : source) {
    if (byte != ' ' && byte != '\t' && byte != '\r' && byte != '\n') {
      text += byte;
    } else if (!text.empty() && text.back() != ' ') {
      text += ' ';
    }
  }
  return text;
}

/// The statement if it is one line, else the macro: in joined lines, a `//` would hide the rest.
inline std::string one_line_of(const Place& place) {
  const bool several_lines = place.code.find('\n') != std::string::npos;
  return on_one_line(several_lines && !place.macro.empty() ? place.macro : code_of(place));
}

/// The macro on one line, or the statement if the macro is unknown.
inline std::string macro_of(const Place& place) {
  if (is_branch(place)) return "branch";
  return on_one_line(place.macro.empty() ? place.code : place.macro);
}

/// Appends `item` to `list`, after `comma` unless either is empty.
inline void list_item(std::string& list, std::string_view item, std::string_view comma = ", ") {
  if (!list.empty() && !item.empty()) list += comma;
  list += item;
}

/// "rows=8, cols=576".
inline std::string values_label(const Origin& origin) {
  std::string text;
  for (const NamedValue& value : origin.values)
    list_item(text, fmt::format("{}={}", value.name, value.value));
  return text;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
