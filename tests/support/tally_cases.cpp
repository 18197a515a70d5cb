// Cases of each outcome, for the tests of how main.cpp counts them.
#include <doctest/doctest.h>

#include <string>

TEST_CASE("first passes") { CHECK(std::string("ab").size() == 2); }
TEST_CASE("second passes") { CHECK(std::string("abc").size() == 3); }
TEST_CASE("third fails") { FAIL("on purpose"); }
TEST_CASE("fourth is skipped" * doctest::skip()) { FAIL("must not run"); }
