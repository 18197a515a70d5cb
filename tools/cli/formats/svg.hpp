// Stacked bars as a standalone SVG.
#pragma once

#include <cli/formats/stacks.hpp>
#include <cli/html/document.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace command::page {

/// We cannot measure text, so all that is the user's is in a font whose columns have one width.
class SvgChart {
 public:
  explicit SvgChart(const Stacks& stacks) : stacks_(stacks) {
    for (const Bar& bar : stacks.bars) longest_ = std::max(longest_, bar.total);
  }

  /// `notes` are the lines below the heading.
  std::string draw(const std::vector<std::string>& notes) && {
    const std::string title = stacks_.is_timed ? "GPU time per iteration, by kernel"
                                               : "Elements per iteration, by kernel";
    write(margin, 34, "heading", longest_ > 0 ? title : "No kernel has a time or a count");
    y_ = 38;
    write_lines(notes);
    y_ += 6;
    for (const Bar& bar : stacks_.bars) draw_bar(bar);
    if (longest_ > 0) {
      draw_axis();
      draw_legend();
    }
    const std::string height = number(y_ + margin);
    return R"(<svg xmlns="http://www.w3.org/2000/svg" role="img" width=")" + number(width) +
           R"(" height=")" + height + R"(" viewBox="0 0 )" + number(width) + ' ' + height +
           "\">\n<title>" + title + "</title>\n" + preamble + body_ + "</svg>\n";
  }

 private:
  static constexpr double width = 900;
  static constexpr double margin = 24;
  static constexpr double bar_room = width - (2 * margin) - 80;
  static constexpr double bar_height = 26;
  static constexpr double column_width = 7.3;

  static constexpr const char* preamble = R"svg(<style>
text { font: 12px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; fill: #1a2230 }
.heading { font: 600 17px system-ui, sans-serif }
.strong { font-weight: 700 }
.faint { fill: #586274 }
.paper { fill: #fff }
.part { stroke: #fff; color: #c9ced8 }
.axis { stroke: #aab2c0; fill: none }
@media (prefers-color-scheme: dark) {
  text { fill: #e6eaf2 }
  .faint { fill: #9aa5b8 }
  .paper { fill: #171c26 }
  .part { stroke: #171c26; color: #525c70 }
}
</style>
<pattern id="hatch" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
<rect width="2" height="6" fill="#fff" opacity="0.7"/>
</pattern>
<rect class="paper" width="100%" height="100%" rx="8"/>
)svg";

  static std::string number(double value) { return plain_number(value, 1); }

  static double width_of(const std::string& words) {
    return column_width * static_cast<double>(detail::columns_of(words));
  }

  static std::string fitted(std::string_view words, double room) {
    return detail::clipped(words, static_cast<std::size_t>(room / column_width));
  }

  [[nodiscard]] std::string amount(double value) const {
    const auto whole = static_cast<std::uint64_t>(std::min(value + 0.5, 0x1p63));
    return stacks_.is_timed ? detail::duration(whole)
                            : detail::scaled(whole, {"", " k", " M", " G", " T"});
  }

  [[nodiscard]] std::string label(std::size_t part) const {
    return part < stacks_.labels.size() ? stacks_.labels[part] : "other";
  }

  void write(double x, double y, const char* style_class, const std::string& words) {
    body_ += "<text x=\"" + number(x) + "\" y=\"" + number(y) + "\" class=\"" + style_class +
             "\">" + escaped(words) + "</text>\n";
  }

  void write_lines(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
      y_ += 17;
      write(margin, y_, "faint", fitted(line, width - (2 * margin)));
    }
  }

  void fill(std::size_t part, double x, double length, double height, const std::string& tip) {
    const std::string box = "<rect x=\"" + number(x) + "\" y=\"" + number(y_) + "\" width=\"" +
                            number(length) + "\" height=\"" + number(height) + "\" fill=\"";
    const bool is_other = part == stacks_.labels.size();
    body_ += "<g class=\"part\"><title>" + escaped(tip) + "</title>" + box +
             (is_other ? "currentColor" : palette[part % std::size(palette)]) + "\"/>";
    if (!is_other && part >= std::size(palette)) body_ += box + "url(#hatch)\"/>";
    body_ += "</g>\n";
  }

  void draw_bar(const Bar& bar) {
    y_ += 24;
    const std::string title = fitted(bar.title, bar_room / 2);
    write(margin, y_, "strong", title);
    const double facts_x = margin + width_of(title) + 12;
    write(facts_x, y_, "faint", fitted(bar.facts, width - margin - facts_x));
    write_lines(bar.wall_time);
    y_ += 7;
    double x = margin;
    for (std::size_t part = 0; part < bar.parts.size(); ++part) {
      if (bar.parts[part] == 0) continue;
      const double length = bar_room * bar.parts[part] / longest_;
      fill(part, x, length, bar_height,
           label(part) + ": " + amount(bar.parts[part]) + " (" +
               detail::decimal(100 * bar.parts[part] / bar.total, 1) + "%)");
      x += length;
    }
    if (bar.total > 0) write(x + 8, y_ + 17, "strong", amount(bar.total));
    if (bar.total == 0) write(x, y_ + 17, "faint", "no GPU time");
    y_ += bar_height;
  }

  void draw_axis() {
    double step = std::max(std::pow(10, std::floor(std::log10(longest_ / 8))), 1.0);
    for (const double factor : {2.0, 2.5, 2.0}) step *= longest_ / step > 8 ? factor : 1;
    y_ += 12;
    std::string path = "M" + number(margin) + ' ' + number(y_) + 'h' + number(bar_room);
    for (int tick = 0; tick * step <= longest_; ++tick) {
      const double x = margin + (bar_room * tick * step / longest_);
      const std::string words = tick == 0 ? "0" : amount(tick * step);
      path += 'M' + number(x) + ' ' + number(y_) + "v5";
      write(x - (width_of(words) / 2), y_ + 19, "faint", words);
    }
    body_ += R"(<path class="axis" d=")" + path + "\"/>\n";
    y_ += 19;
  }

  /// In as many columns as the longest label allows.
  void draw_legend() {
    constexpr double room = width - (2 * margin);
    constexpr double swatch = 20;
    const bool has_other = std::any_of(stacks_.bars.begin(), stacks_.bars.end(),
                                       [](const Bar& bar) { return bar.folded > 0; });
    const std::size_t entries = stacks_.labels.size() + (has_other ? 1 : 0);
    const auto shown = [this](std::size_t part) { return fitted(label(part), room / 2 - 40); };
    double pitch = 0;
    for (std::size_t part = 0; part < entries; ++part)
      pitch = std::max(pitch, swatch + width_of(shown(part)) + 18);
    const auto columns = static_cast<std::size_t>(room / pitch);
    for (std::size_t part = 0; part < entries; ++part) {
      if (part % columns == 0) y_ += 22;
      const double x = margin + (pitch * static_cast<double>(part % columns));
      fill(part, x, 14, 14, label(part));
      write(x + swatch, y_ + 11, "label", shown(part));
    }
    y_ += 14;
  }

  const Stacks& stacks_;
  double longest_ = 0;
  double y_ = 0;
  std::string body_;
};

}  // namespace command::page
