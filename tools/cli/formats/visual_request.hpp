// The arguments of the visual formats: html/page.hpp, svg.hpp and chrome_trace.hpp.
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
  std::function<void(autokernel::Profile&)> prepare;
};

}  // namespace command
