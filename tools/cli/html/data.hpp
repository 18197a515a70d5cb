// What the writers of the page's JSON share. web/data.d.ts declares the shape of that JSON.
//
// Each `write_*` function adds members to the object that its caller has opened.
#pragma once

#include <cli/formats/line_tables.hpp>
#include <cli/formats/phrases.hpp>

#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/base/utf8.hpp>
#include <autokernel/detail/json/writer.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace command::html {

using detail::JsonWriter;

inline constexpr detail::JsonStyle page_style = {
    /*multiline_object_depth=*/0, /*multiline_array_depth=*/0, /*indent=*/0, /*decimals=*/4,
    /*for_display=*/true};

/// Full names make up most of a large page, so each is stored once and referred to by its index.
class Names {
 public:
  std::size_t operator()(std::string_view name) {
    const std::size_t index = detail::number_of(indices_, std::string(name));
    if (index == names_.size()) names_.push_back(detail::printable(name));
    return index;
  }

  void write(JsonWriter& json, std::size_t max_columns) const {
    json.key("names").begin_array();
    for (const std::string& name : names_)
      json.string(name.size() > max_columns ? detail::clipped(name, max_columns) : name);
    json.end_array();
  }

  [[nodiscard]] std::size_t longest() const {
    std::size_t bytes = 0;
    for (const std::string& name : names_) bytes = std::max(bytes, name.size());
    return bytes;
  }

 private:
  detail::NumberByName indices_;
  std::vector<std::string> names_;
};

inline void write_waste(JsonWriter& json, const detail::Waste& waste) {
  json.member("idle", waste.idle);
  json.member("total", waste.total);
}

/// What the writers of one profile's data share.
struct RunData {
  JsonWriter& json;
  const Profile& profile;
  Names& names;
  detail::KernelLabels labels;
  detail::Ranking ranking;
  detail::NumberByName kernel_positions = {};  ///< in the page's list of kernels
  std::vector<const Place*> lines = {};        ///< the page's list: sites, loops and counted lines
  LineTotals counted{profile};
  std::map<const KernelSplit*, std::size_t> split_positions = {};

  [[nodiscard]] std::optional<std::size_t> kernel_position(const std::string& name) const {
    const auto found = kernel_positions.find(name);
    return found == kernel_positions.end() ? std::nullopt : std::optional(found->second);
  }

  [[nodiscard]] std::optional<std::size_t> line_position(const Place* place) const {
    // A finding points to the line of one op, and the page has one for all of a kernel's ops.
    for (const CountedLine& line : profile.lines) {
      if (&line != place) continue;
      for (const CountedLine& sum : counted.lines) {
        if (sum.kernel == line.kernel && sum.line == line.line && sum.file == line.file)
          place = &sum;
      }
    }
    const auto found = std::find(lines.begin(), lines.end(), place);
    if (found == lines.end()) return std::nullopt;
    return static_cast<std::size_t>(found - lines.begin());
  }

  /// Writes which kernel, if any, and which op the open object is about.
  void write_subject(const Kernel* kernel, std::string_view op) {
    json.member("kernel", kernel != nullptr ? kernel_position(kernel->name) : std::nullopt);
    json.member("op", names(op));
  }
};

}  // namespace command::html
