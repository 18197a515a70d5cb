// Parsing the text that describes each macro.
#include <autokernel/detail/counters/site_text.hpp>
#include <autokernel/detail/device/probes.hpp>

#include "support/seeded.hpp"

#include <doctest/doctest.h>

#include <string>
#include <vector>

using namespace autokernel;
using detail::parse_site_text;
using detail::parse_value_names;
using Names = std::vector<std::string>;

TEST_CASE("a macro's text gives its kind, place and source") {
  const auto [text, line] = std::pair(AK_DETAIL_TEXT(41, "h8", "AK_FOR_UNROLL(8, ;;)"), __LINE__);
  const auto site = parse_site_text(text);
  REQUIRE(site);
  CHECK(site->loop_kind == LoopKind::hinted);
  CHECK_FALSE(site->site_kind);
  CHECK(site->unroll == 8);
  CHECK(site->counter == 41);
  CHECK(site->place.file == __FILE__);
  CHECK(site->place.line == line);
  CHECK(site->place.macro == "AK_FOR_UNROLL(8, ;;)");
}

TEST_CASE("an unroll factor that is not a plain number is unknown") {
  for (const std::string factor : {"N", "2 * 4", "", "4294967297"}) {
    CAPTURE(factor);
    CHECK_FALSE(parse_site_text('h' + factor + "\n1\n2\nf.cu\nm").value().unroll);
  }
}

TEST_CASE("both readers of a text's first letter agree on what is a loop") {
  int kinds = 0;
  for (char letter = ' '; letter <= '~'; ++letter) {
    const std::string text = letter + std::string("\n1\n2\nf.cu\nm");
    const auto site = parse_site_text(text);
    CHECK(detail::is_loop_text(text.c_str()) == (site && site->loop_kind));
    kinds += site ? 1 : 0;
  }
  CHECK(kinds == 7);  // mask, exit, load, store and three loops
}

TEST_CASE("a text that is cut short is rejected unless its file name is complete") {
  const std::string head = "l\n120\n7\ndir/a b.cu\n";
  const std::string text = head + "AK_LOAD(p, m)";
  for (std::size_t size = 0; size <= text.size(); ++size) {
    CHECK(parse_site_text(text.substr(0, size)).has_value() == (size >= head.size()));
  }
  for (const char* bad : {"\n1\n2\nf\nm", "m\n-1\n2\nf\nm", "m\n1\n\nf\nm"}) {
    CHECK_FALSE(parse_site_text(bad));
  }
}

TEST_CASE("AK_KERNEL's arguments are split where the compiler split them") {
  // Those of one list agree on whether `<` opens a bracket.
  const Names comparing{"n", "f(a, b)", "x[i]", "a < b", "n >> 2", "p->rows", "S{1, 2}.v"};
  const Names templated{"n", "f(a, b)", "size<A, B>()", "v<w<1, 2>, 3>"};
  sample::Seeded random(1);
  for (int i = 0; i < 200; ++i) {
    const Names& pool = i % 2 == 0 ? comparing : templated;
    Names names(1 + random.below(3));
    std::string list;
    for (std::string& name : names) {
      name = pool[random.below(pool.size())];
      list += (list.empty() ? "(" : ", ") + name;
    }
    CAPTURE(list);
    CHECK(parse_value_names(list + ')', names.size()) == names);
  }
}

TEST_CASE("an arrow or a shift closes no template") {
  CHECK(parse_value_names("(p->rows, size<A, B>())", 2) == Names{"p->rows", "size<A, B>()"});
  CHECK(parse_value_names("(n >> 2, size<A, B>())", 2) == Names{"n >> 2", "size<A, B>()"});
}

TEST_CASE("arguments that cannot be separated are numbered") {
  CHECK(parse_value_names("(BOTH_SIZES)", 2) == Names{"value 1", "value 2"});
  CHECK(parse_value_names("()", 0).empty());
}
