// Exposes a Session to Python. It has its own file because profile.hpp is slow to compile.
#include <autokernel/profile.hpp>

#include <torch/library.h>

#include <optional>
#include <string>

namespace {

std::optional<autokernel::Session> session;

void start_session() { session.emplace(); }

/// Saves the profile, and returns the report.
std::string stop_session(const std::string& path) {
  TORCH_CHECK(session, "call start_session first");
  const autokernel::Profile profile = session->stop();
  TORCH_CHECK(autokernel::save(profile, path), "cannot write ", path);
  std::string report;
  autokernel::print_report(profile, {&report});
  return report;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(example, library) {
  library.def("start_session", &start_session);
  library.def("stop_session", &stop_session);
}
