// Draws the stacked bars of stacks.hpp as an SVG.
#include <cli/formats/stacks.hpp>
#include <cli/formats/visual.hpp>
#include <cli/formats/visual_inputs.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace command {
namespace {

/// Text from the profile is set in a monospace font, because its width must be known for the
/// layout.
class SvgChart {
 public:
  explicit SvgChart(const Stacks& stacks) : stacks_(stacks) {
    for (const Bar& bar : stacks.bars) longest_ = std::max(longest_, bar.total);
  }

  /// `notes` are the lines below the heading.
  std::string draw(const std::vector<std::string>& notes) && {
    const std::string title =
        fmt::format("{}{}, by kernel", stacks_.is_timed ? "GPU time" : "Elements",
                    stacks_.has_steps ? " per iteration" : "");
    write(margin, 34, "heading", longest_ > 0 ? title : "No kernel has a time or a count");
    y_ = 38;
    write_lines(notes);
    y_ += 6;
    for (const Bar& bar : stacks_.bars) draw_bar(bar);
    if (longest_ > 0) {
      draw_axis();
      draw_legend();
    }
    return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{0:.1f}" )"
                       R"(height="{1:.1f}" viewBox="0 0 {0:.1f} {1:.1f}">)"
                       "\n<title>{2}</title>\n{3}{4}</svg>\n",
                       width, y_ + margin, title, preamble, body_);
  }

 private:
  static constexpr double width = 900;
  static constexpr double margin = 24;
  static constexpr double bar_width = width - (2 * margin) - 80;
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

  static double width_of(const std::string& text) {
    return column_width * static_cast<double>(detail::columns_of(text));
  }

  static std::string fitted(std::string_view text, double available) {
    return detail::clipped(text, static_cast<std::size_t>(available / column_width));
  }

  [[nodiscard]] std::string amount(double value) const {
    const auto whole = static_cast<std::uint64_t>(std::min(value + 0.5, 0x1p63));
    return stacks_.is_timed ? detail::duration(whole)
                            : detail::scaled(whole, {"", " k", " M", " G", " T"});
  }

  [[nodiscard]] std::string label(std::size_t part) const {
    return part < stacks_.labels.size() ? stacks_.labels[part] : "other";
  }

  void write(double x, double y, const char* style_class, const std::string& text) {
    body_ += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" class=\"{}\">{}</text>\n", x, y,
                         style_class, xml_escaped(text));
  }

  void write_lines(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
      y_ += 17;
      write(margin, y_, "faint", fitted(line, width - (2 * margin)));
    }
  }

  void draw_part(std::size_t part, double x, double length, double height, const std::string& tip) {
    const auto rect = [&](const char* paint) {
      return fmt::format(
          R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)", x, y_,
          length, height, paint);
    };
    const bool is_other = part == stacks_.labels.size();
    const bool is_hatched = !is_other && part >= std::size(palette);
    body_ += fmt::format("<g class=\"part\"><title>{}</title>{}{}</g>\n", xml_escaped(tip),
                         rect(is_other ? "currentColor" : palette[part % std::size(palette)]),
                         is_hatched ? rect("url(#hatch)") : "");
  }

  void draw_bar(const Bar& bar) {
    y_ += 24;
    const std::string title = fitted(bar.title, bar_width / 2);
    write(margin, y_, "strong", title);
    const double subtitle_x = margin + width_of(title) + 12;
    write(subtitle_x, y_, "faint", fitted(bar.subtitle, width - margin - subtitle_x));
    write_lines(bar.wall_time);
    y_ += 7;
    double x = margin;
    for (std::size_t part = 0; part < bar.parts.size(); ++part) {
      if (bar.parts[part] == 0) continue;
      const double length = bar_width * bar.parts[part] / longest_;
      draw_part(part, x, length, bar_height,
                fmt::format("{}: {} ({}%)", label(part), amount(bar.parts[part]),
                            detail::decimal(100 * bar.parts[part] / bar.total, 1)));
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
    std::string path = fmt::format("M{:.1f} {:.1f}h{:.1f}", margin, y_, bar_width);
    for (int tick = 0; tick * step <= longest_; ++tick) {
      const double x = margin + (bar_width * tick * step / longest_);
      const std::string text = tick == 0 ? "0" : amount(tick * step);
      path += fmt::format("M{:.1f} {:.1f}v5", x, y_);
      write(x - (width_of(text) / 2), y_ + 19, "faint", text);
    }
    body_ += fmt::format("<path class=\"axis\" d=\"{}\"/>\n", path);
    y_ += 19;
  }

  /// Uses as many columns as the longest label allows.
  void draw_legend() {
    constexpr double available = width - (2 * margin);
    constexpr double swatch = 20;
    const bool has_other = std::any_of(stacks_.bars.begin(), stacks_.bars.end(),
                                       [](const Bar& bar) { return bar.other_labels > 0; });
    const std::size_t entries = stacks_.labels.size() + (has_other ? 1 : 0);
    const auto shown = [this](std::size_t part) { return fitted(label(part), available / 2 - 40); };
    double pitch = 0;
    for (std::size_t part = 0; part < entries; ++part)
      pitch = std::max(pitch, swatch + width_of(shown(part)) + 18);
    const auto columns = static_cast<std::size_t>(available / pitch);
    for (std::size_t part = 0; part < entries; ++part) {
      if (part % columns == 0) y_ += 22;
      const double x = margin + (pitch * static_cast<double>(part % columns));
      draw_part(part, x, 14, 14, label(part));
      write(x + swatch, y_ + 11, "label", shown(part));
    }
    y_ += 14;
  }

  const Stacks& stacks_;
  double longest_ = 0;
  double y_ = 0;
  std::string body_;
};

}  // namespace

std::string svg_report(const VisualRequest& request) {
  constexpr std::size_t max_ranks = 32;
  VisualInputs inputs = load_visual_inputs(request);
  for (const std::string& warning : inputs.warnings) detail::warn(warning);
  std::string note;
  std::vector<std::string> lines;
  if (inputs.bars.size() == 1) {
    lines = std::exchange(inputs.bars[0].wall_time, {});
    const Profile& profile = inputs.runs[0].profile;
    const std::size_t ranks = profile.run.ranks.size();
    note = profile.run.model;
    if (ranks > 1 && inputs.bars[0].is_timed) {
      inputs.bars =
          label_totals_by_rank(profile, ranking_of(profile, request.shortener), max_ranks);
      if (ranks > max_ranks) {
        note = fmt::format("{} of {}, chosen evenly from the slowest to the fastest", max_ranks,
                           detail::counted(ranks, "rank"));
      }
    }
  }
  const Selection& selection = request.options.selection;
  for (const auto* parts : {&selection.ops, &selection.kernels, &selection.types}) {
    if (!parts->empty()) detail::list_item(note, "only " + first_few(*parts), "; ");
  }
  if (!note.empty()) lines.insert(lines.begin(), note);
  return SvgChart(stacks_of(inputs.bars, selection.top.value_or(default_label_count))).draw(lines);
}

}  // namespace command
