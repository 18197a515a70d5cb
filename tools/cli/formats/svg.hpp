// `--format svg`: stacked bars of GPU time as a standalone image. See docs/report.md.
#pragma once

#include <cli/formats/visual_request.hpp>

#include <string>
#include <string_view>

namespace command {

std::string svg_report(const VisualRequest& request);

/// Escapes the text of an element or of a quoted attribute, for XML or HTML.
std::string xml_escaped(std::string_view raw);

}  // namespace command
