// Ranges that do not nest inside a session on one thread.
// lint flags: -Itests/fake/cpu
#include <autokernel/ops/range.hpp>

#include "fake/runtime.hpp"
#include "fake/session.hpp"
#include "fake/views.hpp"

#include <doctest/doctest.h>

#include <optional>
#include <thread>

using namespace fake;
using autokernel::OpRange;

TEST_CASE("a range that closes before one inside it gets no later kernel") {
  const Profile profile = profile_of([] {
    std::optional<OpRange> outer(std::in_place, "a");
    std::optional<OpRange> inner(std::in_place, "b");
    run("both");
    outer.reset();
    run("inner");
    inner.reset();
    run("none");
  });
  CHECK(calls_in(profile) == "a[]/b[]/both 1; b[]/inner 1; none 1");
}

TEST_CASE("a range that another thread closes gets no later kernel") {
  const Profile profile = profile_of([] {
    std::optional<OpRange> request(std::in_place, "request");
    std::thread([&] {
      const OpRange own("worker");
      request.reset();
      run("k");
    }).join();
    run("none");
    in_op("later", [] { run("k"); });
  });
  CHECK(calls_in(profile) == "later[]/k 1; none 1; worker[]/k 1");
}

TEST_CASE("a range that was opened before the session causes a warning") {
  {
    const OpRange range("serve");
    CHECK_CONTAINS(warnings_in(profile_of([] { run("k"); })), "opened before the session");
  }
  CHECK(warnings_in(profile_of([] { run("k"); })) == "");
}
