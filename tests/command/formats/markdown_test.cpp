// Renders findings about the program and about an op as Markdown.
#include <cli/formats/markdown_report.hpp>

#include "analysis/sample_rules.hpp"

#include <doctest/doctest.h>

#include <string>

TEST_CASE("a Markdown row leaves the kernel empty for an op, and the op too for the program") {
  using namespace scene;
  const Scene scene = four_ops();
  const Findings findings = apply_rules(
      scene.profile, {find_idle_program, find_unbatched_op, find_spills<ProgramContext>});
  const std::string text =
      command::MarkdownReport(scene.profile, KernelNameShortener(), 10).text(findings);
  CAPTURE(text);
  for (const char* row : {"in and outside kernels) |  |  |  | The GPU was idle for 10.0 ms",
                          "of GPU time) |  | `batch[2]` |  | 100 launches of 69.0 us",
                          "| Local memory | cannot estimate |  |  |  | Each thread has 400 B"})
    CHECK(text.find(row) != std::string::npos);
}
