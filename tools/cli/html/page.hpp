// `--format html` of `report` and `diff`: one self-contained page. See docs/report.md.
#pragma once

#include <cli/formats/visual_request.hpp>

#include <string>

namespace command {

class Comparison;

std::string html_report(const VisualRequest& request);
std::string diff_as_html(Comparison& comparison);

}  // namespace command
