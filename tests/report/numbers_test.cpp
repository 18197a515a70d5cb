// Tests the formatting of numbers, on fixed and on seeded random values.
#include <autokernel/detail/report/numbers.hpp>

#include "support/seeded.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <locale>
#include <map>
#include <optional>
#include <sstream>
#include <string>

namespace {

using namespace autokernel::detail;

constexpr int draws = 5000;

/// The number at the start of `text`.
long double read_number(std::string text) {
  text.erase(std::remove(text.begin(), text.end(), ','), text.end());
  return std::stold(text);
}

struct Thousands : std::numpunct<char> {
  [[nodiscard]] std::string do_grouping() const override { return "\3"; }
};

TEST_CASE("counts are grouped as the standard library groups them") {
  CHECK(grouped(0) == "0");
  CHECK(grouped(67'108'864) == "67,108,864");
  CHECK(grouped(UINT64_MAX) == "18,446,744,073,709,551,615");

  std::ostringstream stream;
  stream.imbue(std::locale(std::locale::classic(), new Thousands));
  sample::Seeded random(1);
  for (int i = 0; i < draws; ++i) {
    const std::uint64_t count = random.of_any_size();
    stream.str("");
    stream << count;
    REQUIRE(grouped(count) == stream.str());
  }
}

TEST_CASE("a share is never rounded to 0.0% or to 100.0%") {
  CHECK(percent(29'360'128, 67'108'864) == "43.8%");  // 43.75
  CHECK(percent(0, 7) == "0.0%");
  CHECK(percent(7, 7) == "100.0%");
  CHECK(percent(1, UINT64_MAX) == "<0.1%");
  CHECK(percent(UINT64_MAX - 1, UINT64_MAX) == ">99.9%");
  CHECK(percent(0, 0) == "-");
}

TEST_CASE("a percentage is within half its last digit, for any 64-bit counts") {
  sample::Seeded random(2);
  for (int i = 0; i < draws; ++i) {
    const std::uint64_t whole = std::max<std::uint64_t>(random.of_any_size(), 1);
    const std::uint64_t part = random.below(whole);
    const long double exact = 100.0L * part / whole;
    const std::string text = percent(part, whole);
    INFO(part, " of ", whole, " is ", text);
    if (text == "<0.1%") {
      REQUIRE(exact < 0.1L);
    } else if (text == ">99.9%") {
      REQUIRE(exact > 99.9L);
    } else {
      REQUIRE(std::abs(read_number(text) - exact) <= 0.050001L);
    }
  }
}

TEST_CASE("a bound on a share is in whole percent") {
  CHECK(percent_at_most(640, 2048) == "up to 31%");
  CHECK(percent_at_most(1, 1000) == "under 1%");
  CHECK(percent_at_most(999, 1000) == "up to 100%");
}

TEST_CASE("milliseconds are within half a microsecond, and zero only for a time of zero") {
  CHECK(milliseconds(75'000) == "0.075");
  CHECK(milliseconds(1) == "<0.001");
  CHECK(milliseconds(std::nullopt) == "-");
  sample::Seeded random(3);
  for (int i = 0; i < draws; ++i) {
    const std::uint64_t time_ns = 500 + random.of_any_size(52);
    CAPTURE(time_ns);
    REQUIRE(std::abs((read_number(milliseconds(time_ns)) * 1e6L) - time_ns) <= 500.01L);
  }
}

TEST_CASE("a duration keeps three digits, in the unit that suits it") {
  CHECK(duration(999) == "999 ns");
  CHECK(duration(75'000) == "75.0 us");
  CHECK(duration(999'499) == "999 us");
  CHECK(duration(999'500) == "1.00 ms");
  CHECK(duration(UINT64_MAX) == "18,446,744,074 s");
  CHECK(byte_size(150'994'944) == "151 MB");
  CHECK(byte_size(UINT64_MAX) == "18,447 PB");

  const std::map<std::string, long double> unit_ns = {
      {"ns", 1}, {"us", 1e3L}, {"ms", 1e6L}, {"s", 1e9L}};
  sample::Seeded random(4);
  for (int i = 0; i < draws; ++i) {
    const std::uint64_t time_ns = random.of_any_size();
    const std::string text = duration(time_ns);
    INFO(time_ns, " is ", text);
    const std::string unit = text.substr(text.find(' ') + 1);
    REQUIRE(std::abs((read_number(text) * unit_ns.at(unit)) - time_ns) <= 0.005L * time_ns);
    REQUIRE((unit == "s" || read_number(text) < 1000));
  }
}

}  // namespace
