// main() of every doctest program. It ends with the line `N passed, N failed, N skipped`.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <optional>

namespace {

std::optional<doctest::TestRunStats> totals;  // none after a query such as --list-test-cases
unsigned skipped = 0;

struct Tally : doctest::IReporter {
  explicit Tally(const doctest::ContextOptions&) {}

  void test_run_end(const doctest::TestRunStats& stats) override { totals = stats; }
  // doctest also reports the cases that a filter left out. Those are not part of this run.
  void test_case_skipped(const doctest::TestCaseData& test) override {
    skipped += test.m_skip ? 1 : 0;
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}
};

}  // namespace

REGISTER_LISTENER("tally", 0, Tally);

int main(int argc, char** argv) {
  const int status = doctest::Context(argc, argv).run();
  if (!totals) return status;
  const unsigned ran = totals->numTestCasesPassingFilters;
  const unsigned failed = totals->numTestCasesFailed;
  std::printf("%u passed, %u failed, %u skipped\n", ran - failed, failed, skipped);
  if (status != 0 || ran > 0) return status;
  // A program that ran nothing has not passed: its cases need a GPU, or its filter matches none.
  constexpr int skipped_status = 77;
  return skipped > 0 ? skipped_status : 1;
}
