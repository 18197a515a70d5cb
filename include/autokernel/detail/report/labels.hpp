// What one report calls its kernels, ops and lines of source.
#pragma once

#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/names/shortener.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Adds " #2", " #3"... to a label that is already taken.
class UniqueLabels {
 public:
  std::string operator()(const std::string& plain) {
    // Counting on from the last number keeps the time linear when many names share a label.
    std::size_t& uses = uses_[plain];
    if (++uses == 1) return plain;
    for (;; ++uses) {
      std::string label = plain + " #" + std::to_string(uses);
      if (uses_.try_emplace(label, 1).second) return label;
    }
  }

 private:
  NumberByName uses_;
};

/// Detailed labels, made on demand and unique. A name keeps its label throughout the report.
class KernelLabels {
 public:
  explicit KernelLabels(const KernelNameShortener& shortener) : shortener_(&shortener) {}

  std::string operator()(const std::string& name) {
    const std::size_t number = number_of(numbers_, name);
    if (number == labels_.size())
      labels_.push_back(unique_(name.empty() ? "(unknown kernel)" : shortener_->detailed(name)));
    return labels_[number];
  }

 private:
  const KernelNameShortener* shortener_;
  NumberByName numbers_;
  UniqueLabels unique_;
  std::vector<std::string> labels_;
};

/// An op that takes a list of tensors can have a name of any length.
inline std::string op_label(std::string_view op) {
  return op.empty() ? "(outside any op)" : clipped(op, 4 * page_columns);
}

/// "file:line", and which of the equal macros on that line it is, if not the first.
inline std::string place_label(const Place& place, std::string_view file) {
  std::string label = std::string(file.empty() ? "?" : file) + ':' + std::to_string(place.line);
  if (place.ordinal > 0) label += " #" + std::to_string(place.ordinal + 1ULL);
  return label;
}

/// For tables: "file:line" with as few folders as tell the profile's files apart.
class ShortPlaces {
 public:
  explicit ShortPlaces(const Profile& profile) {
    for (const Site& site : profile.sites) add_file(site.file);
    for (const Loop& loop : profile.loops) add_file(loop.file);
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

/// The statement, or failing that the macro.
inline const std::string& code_of(const Place& place) {
  return place.code.empty() ? place.macro : place.code;
}

/// `source` with each run of white space as one space.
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

/// The statement if it is one line, else the macro: joined, a `//` would seem to swallow the rest.
inline std::string one_line_of(const Place& place) {
  const bool several_lines = place.code.find('\n') != std::string::npos;
  return on_one_line(several_lines && !place.macro.empty() ? place.macro : code_of(place));
}

/// Appends `item` to a list in prose.
inline void list_item(std::string& list, std::string_view item, std::string_view comma = ", ") {
  if (!list.empty() && !item.empty()) list += comma;
  list += item;
}

/// "rows=8, cols=576".
inline std::string values_label(const Origin& origin) {
  std::string text;
  for (const NamedValue& value : origin.values) {
    list_item(text, value.name + '=' + std::to_string(value.value));
  }
  return text;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
