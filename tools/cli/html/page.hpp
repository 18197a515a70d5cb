// The formats to look at: a page, a chart and a timeline. See docs/html.md.
#pragma once

#include <cli/commands/commands.hpp>
#include <cli/library.hpp>

#include <functional>
#include <string>
#include <vector>

namespace command {

class Comparison;

/// These formats load their own files, since they need them as they were before a merge or filter.
struct PageRequest {
  const ReportRequest& asked;
  const std::vector<std::string>& files;
  const Shortener& shortener;
  /// Applies --times-from, the rules and the filters. Fails if nothing is left.
  std::function<void(autokernel::Profile&)> prepare;
};

std::string html_report(const PageRequest& request);
std::string svg_report(const PageRequest& request);
std::string trace_report(const PageRequest& request);
std::string diff_as_html(Comparison& comparison);

}  // namespace command
