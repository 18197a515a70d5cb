// The visual formats: the page, the SVG and the trace. See docs/report.md.
#pragma once

#include <cli/commands/commands.hpp>
#include <cli/library.hpp>

#include <functional>
#include <string>
#include <vector>

namespace command {

/// These formats load the files themselves, because they need them before any merge or filter.
struct VisualRequest {
  const ReportRequest& options;
  const std::vector<std::string>& files;
  const Shortener& shortener;
  /// Applies --times-from, the rules and the filters. Throws Failure if nothing is left.
  std::function<void(Profile&)> prepare;
};

class Comparison;

/// One self-contained page.
std::string html_report(const VisualRequest& request);
std::string diff_as_html(Comparison& comparison);

/// Stacked bars of GPU time, as a standalone image.
std::string svg_report(const VisualRequest& request);

/// A timeline in the Trace Event Format, which Perfetto and Chrome open.
std::string trace_report(const VisualRequest& request);

}  // namespace command
