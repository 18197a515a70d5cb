// A process from start to exit. Each case runs a scenario of child.cpp and reads what it saved.
#include "gpu/harness.hpp"
#include "gpu/scratch.hpp"

#include <sys/wait.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <string>

namespace gpu_test {
namespace {

using Json = nlohmann::json;

/// Runs a scenario to its end in an empty folder, and requires that it succeeds.
class Child {
 public:
  explicit Child(const char* scenario, const std::map<std::string, std::string>& variables = {}) {
    const auto program = program_folder() / "gpu_child";
    pid_ = fork();
    if (pid_ == 0) {
      unsetenv("AUTOKERNEL_PROFILE");
      for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
      if (chdir(folder_.path().c_str()) == 0) {
        execl(program.c_str(), program.c_str(), scenario, nullptr);
      }
      _exit(127);
    }
    int status = -1;
    REQUIRE(pid_ > 0);
    REQUIRE(waitpid(pid_, &status, 0) == pid_);
    REQUIRE(status == 0);
  }

  std::string pid() const { return std::to_string(pid_); }

  auto file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder_.path()), {});
  }

  Json read(const std::string& name) const {
    std::ifstream file(folder_.path() / name);
    REQUIRE_MESSAGE(file.is_open(), name, " was not written");
    return Json::parse(file);
  }

 private:
  Scratch folder_;
  pid_t pid_ = -1;
};

Count number(const Json& profile, const char* path) {
  return profile.at(Json::json_pointer(path)).get<Count>();
}

std::string warnings_in(const Json& profile) {
  const Json warnings = profile.value("warnings", Json::array());
  return warnings.empty() ? "" : warnings.dump();
}

// Every scenario launches one kernel, with one site: 100 elements in 128 threads.

void expect_counted(const Json& profile, Count launches) {
  INFO(warnings_in(profile));
  REQUIRE(profile.at("sites").size() == 1);
  CHECK(profile.at("sites").at(0).at("exact").get<bool>());
  CHECK(number(profile, "/sites/0/total") == launches * 128);
  CHECK(number(profile, "/sites/0/false") == launches * 28);
}

void expect_timed(const Json& profile, Count launches) {
  INFO(warnings_in(profile));
  REQUIRE(profile.at("kernels").size() == 1);
  CHECK(number(profile, "/kernels/0/calls") == launches);
  CHECK(number(profile, "/ledger/launched") == launches);
  CHECK(number(profile, "/ledger/timed") == launches);
  CHECK(number(profile, "/ledger/unaccounted") == 0);
}

void expect_launches(const Json& profile, Count launches) {
  expect_timed(profile, launches);
  expect_counted(profile, launches);
}

TEST_CASE_ON_GPU("the very first kernel of a process is timed and counted") {
  expect_launches(Child("first-kernel").read("session.json"), 1);
}

TEST_CASE_ON_GPU("the very first kernel of a process is counted without CUPTI") {
  expect_counted(Child("first-kernel-untraced").read("session.json"), 1);
}

TEST_CASE_ON_GPU("a program with neither a session nor AUTOKERNEL_PROFILE writes nothing") {
  CHECK(Child("no-session").file_count() == 0);
}

TEST_CASE_ON_GPU("AUTOKERNEL_PROFILE profiles a whole process, and %p is its pid") {
  const Child child("no-session", {{"AUTOKERNEL_PROFILE", "run-%p.json"}});
  const Json profile = child.read("run-" + child.pid() + ".json");
  CHECK(child.file_count() == 1);
  CHECK(number(profile, "/ops/0/calls") == 3);
  expect_launches(profile, 3);
}

TEST_CASE_ON_GPU("%r in AUTOKERNEL_PROFILE is the rank") {
  const Child child("no-session", {{"AUTOKERNEL_PROFILE", "rank-%r.json"}, {"RANK", "5"}});
  expect_timed(child.read("rank-5.json"), 3);
}

TEST_CASE_ON_GPU("a session may run inside AUTOKERNEL_PROFILE") {
  const Child child("inner-session", {{"AUTOKERNEL_PROFILE", "run.json"}});
  expect_launches(child.read("session.json"), 2);
  expect_launches(child.read("run.json"), 1 + 2 + 4);
}

TEST_CASE_ON_GPU("a forked child exits without hanging, and writes no profile") {
  const Child child("fork", {{"AUTOKERNEL_PROFILE", "run-%p.json"}});
  CHECK(child.file_count() == 1);
  expect_launches(child.read("run-" + child.pid() + ".json"), 3);
}

TEST_CASE_ON_GPU("a session outlives cudaDeviceReset, and warns if it lost the counts before") {
  const Json profile = Child("reset-inside").read("session.json");
  expect_timed(profile, 2 + 3);
  if (warnings_in(profile).empty()) {
    expect_counted(profile, 2 + 3);
  } else {
    const Count total = number(profile, "/sites/0/total");
    CHECK_MESSAGE((total == 3 * 128 || total == 5 * 128), total, warnings_in(profile));
  }
}

TEST_CASE_ON_GPU("a session after cudaDeviceReset is whole") {
  expect_launches(Child("reset-between").read("session.json"), 3);
}

}  // namespace
}  // namespace gpu_test
