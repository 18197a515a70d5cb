// Tests whole processes. Each case runs a scenario of child.cpp and reads the profile that it
// saved.
#include "gpu/harness.hpp"
#include "gpu/scratch.hpp"

#include <sys/wait.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <string>

namespace gpu_test {
namespace {

using Json = nlohmann::json;

/// Runs a scenario in an empty folder, and requires the wait status `ending`.
class Child {
 public:
  explicit Child(const char* scenario, const std::map<std::string, std::string>& variables = {},
                 int ending = 0) {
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
    REQUIRE(status == ending);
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

TEST_CASE_ON_GPU("a forked child's launches run, and the profile warns that they are missing") {
  const Json profile =
      Child("fork-and-launch", {{"AUTOKERNEL_PROFILE", "run.json"}}).read("run.json");
  CHECK(contains(warnings_in(profile), "launches of 1 process forked"));
}

TEST_CASE_ON_GPU("a session survives cudaDeviceReset") {
  expect_launches(Child("reset-inside").read("session.json"), 2 + 3);
}

TEST_CASE_ON_GPU("a session after cudaDeviceReset is complete") {
  expect_launches(Child("reset-between").read("session.json"), 3);
}

TEST_CASE_ON_GPU("including the library does not load CUPTI") {
  CHECK(Child("included-only").file_count() == 0);
}

TEST_CASE_ON_GPU(
    "while another tool holds CUPTI, masks are counted and a warning explains the lack of times") {
  const Json profile = Child("held").read("session.json");
  expect_counted(profile, 2);
  CHECK(profile.at("kernels").empty());
  CHECK(contains(warnings_in(profile), "CUPTI is held by"));
}

TEST_CASE_ON_GPU("after stop(), another tool can subscribe to CUPTI") {
  expect_launches(Child("let-go").read("session.json"), 2);
}

TEST_CASE_ON_GPU("a user with no privileges gets times and counts") {
  expect_launches(Child("unprivileged").read("session.json"), 2);
}

TEST_CASE_ON_GPU(
    "after a kernel faults, earlier counts are kept as inexact and the ledger is correct") {
  const Json profile = Child("fault").read("session.json");
  INFO(warnings_in(profile));
  CHECK(contains(warnings_in(profile), "CUDA_ERROR_ILLEGAL_ADDRESS"));
  CHECK(number(profile, "/sites/0/total") == 2 * 128);
  CHECK_FALSE(profile.at("sites").at(0).at("exact").get<bool>());
  CHECK(number(profile, "/ledger/launched") == 2 + 1);
  CHECK(number(profile, "/ledger/timed") >= 2);
}

const std::map<std::string, std::string> short_timeout{{"AUTOKERNEL_WAIT_MS", "100"}};

TEST_CASE_ON_GPU(
    "a first session does not hang on a persistent kernel, and warns of what is missing") {
  for (const char* scenario : {"kernel-before", "kernel-before-untraced"}) {
    CAPTURE(scenario);
    const Json profile = Child(scenario, short_timeout).read("session.json");
    CHECK(contains(warnings_in(profile), "still busy after 100 ms"));
    CHECK(profile.at("sites").empty());
  }
}

TEST_CASE_ON_GPU("a library that starts AUTOKERNEL_PROFILE does not hang on a persistent kernel") {
  expect_counted(Child("library", short_timeout).read("run.json"), 1);
  const Json profile = Child("library-beside-kernel", short_timeout).read("run.json");
  CHECK(contains(warnings_in(profile), "still busy after 100 ms"));
}

TEST_CASE_ON_GPU(
    "a later persistent kernel does not hang a program with graphs, and counts are inexact") {
  for (const char* scenario :
       {"kernel-between", "kernel-between-untraced", "kernel-inside", "kernel-inside-untraced"}) {
    CAPTURE(scenario);
    const Json profile = Child(scenario, short_timeout).read("session.json");
    CHECK(contains(warnings_in(profile), "still busy after 100 ms"));
    CHECK(number(profile, "/sites/0/total") == 128);
    CHECK_FALSE(profile.at("sites").at(0).at("exact").get<bool>());
  }
}

const std::map<std::string, std::string> with_snapshots{{"AUTOKERNEL_PROFILE", "run.json"},
                                                        {"AUTOKERNEL_SNAPSHOT_SECONDS", "0.002"}};

TEST_CASE_ON_GPU(
    "exit from another thread, during a launch, leaves a profile with a correct ledger") {
  const Json profile = Child("exit-from-thread", with_snapshots).read("run.json");
  INFO(warnings_in(profile));
  CHECK(number(profile, "/ledger/timed") >= 1000);
  CHECK(number(profile, "/ledger/unaccounted") == 0);
  CHECK(number(profile, "/sites/0/total") >= 1000 * 128);
  CHECK_FALSE(contains(warnings_in(profile), "periodic snapshot"));
}

TEST_CASE_ON_GPU("exit with a session open saves its final profile to snapshot_path") {
  expect_launches(Child("exit-in-session").read("session.json"), 3);
}

TEST_CASE_ON_GPU("SIGKILL leaves a readable snapshot") {
  const Json profile = Child("killed", with_snapshots, SIGKILL).read("run.json");
  CHECK(number(profile, "/kernels/0/calls") == number(profile, "/ledger/launched"));
  CHECK(number(profile, "/sites/0/total") >= 128);
  CHECK(contains(warnings_in(profile), "periodic snapshot"));
}

TEST_CASE_ON_GPU("periodic snapshots do not interfere with cudaDeviceReset") {
  expect_launches(Child("resets", with_snapshots).read("run.json"), 2 * 2);
}

}  // namespace
}  // namespace gpu_test
