// Runs with nvtx_tool.cpp as NVTX_INJECTION64_PATH.
#include "recording.hpp"

#include <dlfcn.h>
#include <doctest/doctest.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

void open_disabled_ranges(const autokernel::TensorMeta& meta);  // disabled_unit.cpp

namespace {

std::string calls_to_tool() {
  const char* path = std::getenv("NVTX_INJECTION64_PATH");
  REQUIRE(path != nullptr);
  void* tool = dlopen(path, RTLD_NOW);
  REQUIRE(tool != nullptr);
  std::string calls;
  reinterpret_cast<void (*)(std::string*)>(dlsym(tool, "take_calls"))(&calls);
  return calls;
}

}  // namespace

TEST_CASE("an NVTX tool gets nested ranges in the domain autokernel, with no session") {
  const auto fail = [] {
    const autokernel::OpRange outer("outer", Matrix{2, 3});
    const autokernel::OpRange inner("inner");
    throw std::runtime_error("failed");
  };
  CHECK_THROWS_AS(fail(), std::runtime_error);
  CHECK(calls_to_tool() ==
        "autokernel push outer[(2,3)fp32]\n"
        "autokernel push inner[]\n"
        "autokernel pop\n"
        "autokernel pop\n");
}

TEST_CASE("an NVTX tool and a session get the same name") {
  CHECK(shapes_of(Matrix{1, 1}) == "[(1,1)fp32]");
  CHECK(calls_to_tool() == "autokernel push [(1,1)fp32]\nautokernel pop\n");
}

TEST_CASE("an NVTX tool gets nothing under AUTOKERNEL_DISABLE") {
  open_disabled_ranges({});
  CHECK(calls_to_tool().empty());
}
