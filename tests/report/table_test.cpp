// Tests the text rendering of a Table.
#include <autokernel/detail/report/table.hpp>

#include "support/seeded.hpp"

#include <doctest/doctest.h>

#include <cstddef>
#include <sstream>
#include <string>

namespace {

std::string table_text(const autokernel::detail::Table& table) {
  autokernel::detail::Page page;
  print_table(page, table);
  return page.text();
}

TEST_CASE("a table aligns its cells, and puts its notes after a blank line") {
  autokernel::detail::Table table("ur", {"Name", "N"});
  CHECK(table_text(table) == "");
  table.row({"\xe4\xb8\xad{}", "100", "beyond the last column"});  // 2 + 2 columns wide
  table.below().line(2, "detail");
  table.row({"a\n"});
  table.notes.line(0, "note");
  CHECK(table_text(table) ==
        "Name     N\n"
        "-----  ---\n"
        "\xe4\xb8\xad{}   100\n"
        "  detail\n"
        "a\\x0a\n"
        "\n"
        "note\n");
}

TEST_CASE("a table with a column that can be cut fits the page, and its columns line up") {
  sample::Seeded random(5);
  for (int i = 0; i < 200; ++i) {
    autokernel::detail::Table table("cr", {"Code", "N"});
    for (std::size_t rows = 1 + random.below(5); rows > 0; --rows)
      table.row({std::string(random.below(150), 'x'), std::string(1 + random.below(20), '9')});
    std::istringstream lines(table_text(table));
    std::string titles;
    std::getline(lines, titles);
    REQUIRE(titles.size() <= 100);
    for (std::string line; std::getline(lines, line);) REQUIRE(line.size() == titles.size());
  }
}

}  // namespace
