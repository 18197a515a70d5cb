// Tests AUTOKERNEL_DISABLE. It is linked with the other tests, to show that disabled and enabled
// translation units can share a program.
#define AUTOKERNEL_DISABLE
#include <autokernel/report/save.hpp>
#include <autokernel/report/text.hpp>

#include "report/sample_profiles.hpp"
#include "report/scratch.hpp"

#include <doctest/doctest.h>

#include <string>

TEST_CASE("under AUTOKERNEL_DISABLE nothing is printed or saved") {
  std::string text;
  autokernel::print_report(sample::softmax(), {&text});
  CHECK(text.empty());

  const Scratch folder;
  CHECK(autokernel::save(sample::softmax(), folder / "run.json"));
  CHECK(folder.file_count() == 0);
}
