// `--format trace`: a timeline in the Trace Event Format, which Perfetto and Chrome open.
#pragma once

#include <cli/formats/visual_request.hpp>

#include <string>

namespace command {

std::string trace_report(const VisualRequest& request);

}  // namespace command
