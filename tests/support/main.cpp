// main() of every doctest program.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

namespace {

bool skipped_every_case = false;

/// Prints as usual, and notes when nothing ran.
struct Console : doctest::ConsoleReporter {
  using ConsoleReporter::ConsoleReporter;

  void test_run_end(const doctest::TestRunStats& stats) override {
    ConsoleReporter::test_run_end(stats);
    skipped_every_case = stats.numTestCasesPassingFilters == 0;
  }
};

}  // namespace

// The priority below the built-in reporter's makes this one the default.
REGISTER_REPORTER("autokernel", -1, Console);

int main(int argc, char** argv) {
  // A program whose cases were all skipped has not passed, and Meson should not say so.
  constexpr int skipped_status = 77;
  const int status = doctest::Context(argc, argv).run();
  return status == 0 && skipped_every_case ? skipped_status : status;
}
