// Cases that need their own process: missing libraries, forks, exit and AUTOKERNEL_PROFILE.
#include "fake/views.hpp"
#include "gpu/scratch.hpp"
#include "session/snapshots.hpp"

#include <autokernel/detail/session/profile_path.hpp>

#include <doctest/doctest.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <string>
#include <vector>

using namespace fake;

namespace {

using Lines = std::vector<std::string>;

Lines lines_of(const std::filesystem::path& file) {
  Lines lines;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// One run of child.cpp in an empty folder, which must end with this wait status.
class Child {
 public:
  explicit Child(const std::string& scenario, const std::string& variables = "", int ending = 0) {
    const gpu_test::Scratch logs;
    const auto quoted = [](const std::filesystem::path& path) { return "'" + path.string() + "'"; };
    const std::string command =
        "unset RANK OMPI_COMM_WORLD_RANK PMI_RANK PMIX_RANK SLURM_PROCID; cd " +
        quoted(folder_.path()) + " && exec env " + variables + ' ' +
        quoted(gpu_test::program_folder() / "session_child") + ' ' + scenario + " >" +
        quoted(logs.path() / "out") + " 2>" + quoted(logs.path() / "err");
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    out = lines_of(logs.path() / "out");
    err = lines_of(logs.path() / "err");
    REQUIRE_MESSAGE(status == ending, listed({err.begin(), err.end()}));
  }

  [[nodiscard]] std::string files() const {
    std::multiset<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
      names.insert(entry.path().filename());
    }
    return listed(names);
  }

  /// The file's text without white space.
  [[nodiscard]] std::string json(const std::string& name) const {
    return squeezed(folder_.path() / name);
  }

  Lines out;  ///< for each profile: source|ops|kernels|masks|warnings
  Lines err;

 private:
  gpu_test::Scratch folder_;
};

const std::string with_snapshots = "AUTOKERNEL_PROFILE=run.json AUTOKERNEL_SNAPSHOT_SECONDS=0.001";
const std::string whole = "cupti|op[] 1|op[]/k 1|5/32|";

/// Two sessions each have `recorded` and the warning, which is printed only once.
void check_degraded(const Child& child, const std::string& recorded, const std::string& cause) {
  const std::string message = the_only(child.err);
  CHECK_CONTAINS(message, cause);
  const std::string prefix = "autokernel: ";
  REQUIRE(message.rfind(prefix, 0) == 0);
  CHECK(child.out.at(0) == recorded + message.substr(prefix.size()));
  CHECK(child.out.at(1) == child.out.at(0));
}

}  // namespace

TEST_CASE("a program with no session starts nothing") {
  const Child child("unprofiled", "AUTOKERNEL_PROFILE=");
  CHECK(child.err.empty());
  CHECK(child.files() == "");
}

TEST_CASE("a session opened before the first context misses nothing") {
  const Child child("twice");
  CHECK(child.out == Lines{whole, whole});
  CHECK(child.err.empty());
}

TEST_CASE("with no driver, only ops are recorded, and one message says why") {
  check_degraded(Child("twice", "AK_MISSING=libcuda"), "counters|op[] 1|||", "No NVIDIA driver");
}

TEST_CASE("with no device, the message names the driver's error") {
  check_degraded(Child("no_device"), "counters|op[] 1|||", "CUDA_ERROR_NO_DEVICE");
}

TEST_CASE("with no CUPTI, masks are still counted") {
  check_degraded(Child("twice", "AK_MISSING=libcupti"), "counters|op[] 1||5/32|", "was not found");
}

TEST_CASE("if CUPTI cannot trace, the session unsubscribes from it") {
  check_degraded(Child("refused"), "counters|op[] 1||5/32|",
                 "cuptiActivityEnable failed with CUPTI_ERROR_NOT_INITIALIZED");
}

TEST_CASE("the tool that holds CUPTI is named, and once it leaves kernels are timed") {
  const Child child("held", "AK_HOLDER='Nsight Systems'");
  check_degraded(child, "counters|op[] 1||5/32|", "held by Nsight Systems");
  CHECK(child.out.at(2) == whole);
}

TEST_CASE("an unnamed CUPTI subscriber is reported as another tool") {
  CHECK_CONTAINS(the_only(Child("held", "AK_HOLDER='<not provided>'").err), "by another tool.");
}

TEST_CASE("a forked child leaves CUPTI alone and says why, and its parent goes on") {
  const Child child("fork");
  CHECK_CONTAINS(child.out.at(0), "counters||||Nothing is recorded in a process forked");
  CHECK(child.out.at(1) == "cupti|op[] 2|op[]/k 2|10/64|");
}

TEST_CASE("a forked child that launches says so, and so does its parent's profile") {
  const Child child("fork_work", "AUTOKERNEL_PROFILE=run.json");
  CHECK_CONTAINS(the_only(child.err), "are not recorded, since it was forked");
  CHECK_CONTAINS(child.json("run.json"), "launchesof1processforked");
  CHECK_CONTAINS(child.json("run.json"), R"("partial":true)");
}

TEST_CASE("a session may be stopped by an exit handler") {
  CHECK(Child("exit").out == Lines{whole});
}

TEST_CASE("the recorder survives dlclose of the shared object that created it") {
  CHECK(Child("plugin_first").out == Lines{whole, whole});
}

TEST_CASE("AUTOKERNEL_PROFILE writes one file for all objects, in the initial directory") {
  const Child child("all_objects", "AUTOKERNEL_PROFILE=run-%p.json");
  const std::string name = "run-" + the_only(child.out) + ".json";
  CHECK(child.files() == name);
  CHECK_CONTAINS(child.json(name), R"("model":"session_child")");
  CHECK_CONTAINS(child.json(name), R"("launched":2,"timed":2,)");
  CHECK_CONTAINS(child.json(name), R"("total":64,"false":12,)");
}

TEST_CASE("sessions may run inside AUTOKERNEL_PROFILE") {
  const Child child("twice", "AUTOKERNEL_PROFILE=run.json");
  CHECK(child.out == Lines{whole, whole});
  CHECK_CONTAINS(child.json("run.json"), R"("total":64,"false":10,)");
}

TEST_CASE("ranks never share a file") {
  const auto file = [](const std::string& rank, const std::string& pattern) {
    return Child("work", rank + " AUTOKERNEL_PROFILE=" + pattern).files();
  };
  CHECK(file("RANK=3 SLURM_PROCID=1", "r%r.json") == "r3.json");
  CHECK(file("RANK=none OMPI_COMM_WORLD_RANK=2", "r%r.json") == "r2.json");
  CHECK(file("", "%r%%r%x%") == "0%r%x%");
  CHECK(file("RANK=0", "run.json") == "run.json");
  CHECK(file("RANK=3", "run.json") == "run.rank3.json");
  CHECK(file("RANK=3", "./run") == "run.rank3");
}

TEST_CASE("under /dev, ranks share only a device") {
  using autokernel::detail::profile_path;
  CHECK(profile_path("/dev/null", "9", "3") == "/dev/null");
  CHECK(profile_path("/dev/shm/run.json", "9", "3") == "/dev/shm/run.rank3.json");
}

TEST_CASE("a profile that cannot be written prints one message and keeps the exit status") {
  CHECK_CONTAINS(the_only(Child("work", "AUTOKERNEL_PROFILE=/dev/null/run.json").err), "run.json");
}

TEST_CASE("exit from another thread, during a launch, leaves a profile with a correct ledger") {
  const Child child("exit_from_thread", with_snapshots);
  const std::string json = child.json("run.json");
  CHECK(number_after(json, R"("launched":)") >= 3);
  CHECK(number_after(json, R"("timed":)") == number_after(json, R"("launched":)"));
  CHECK_FALSE(contains(json, "periodicsnapshot"));
  CHECK(child.err.empty());
}

TEST_CASE("SIGKILL at any time leaves a complete snapshot") {
  std::minstd_rand dice(5);
  for (int round = 0; round < 8; ++round) {
    const std::string life = " AK_LIFE_US=" + std::to_string(dice() % 40'000);
    const std::string json = Child("killed", with_snapshots + life, SIGKILL).json("run.json");
    CHECK(is_whole(json));
    CHECK(number_after(json, R"("timed":)") >= 200);
  }
}

TEST_CASE("a full disk or a size limit prints one message and keeps the last snapshot") {
  for (const auto& [scenario, cause] :
       {std::pair("full_disk", "No space left"), std::pair("size_limit", "File too large")}) {
    const Child child(scenario, with_snapshots);
    CHECK(child.out == Lines{"kept"});
    CHECK_CONTAINS(the_only(child.err), cause);
    CHECK(child.files() == "run.json");
    CHECK_CONTAINS(child.json("run.json"), R"("total":64,"false":10,)");
  }
}

TEST_CASE(
    "a bad AUTOKERNEL_SNAPSHOT_SECONDS prints one message, and the profile is still written") {
  for (const std::string value : {"soon", "5s", "0", "-1", "nan", "1e99"}) {
    const std::string setting = "AUTOKERNEL_SNAPSHOT_SECONDS=" + value;
    const Child child("work", "AUTOKERNEL_PROFILE=run.json " + setting);
    CHECK_CONTAINS(the_only(child.err), setting + " is not a number of seconds");
    CHECK_CONTAINS(child.json("run.json"), R"("launched":1,"timed":1,)");
  }
}

TEST_CASE("standard output gets the profile once, and no snapshots") {
  const Child child("work", with_snapshots + " AUTOKERNEL_PROFILE=/dev/stdout");
  CHECK_CONTAINS(the_only(child.err), "cannot be replaced");
  CHECK(std::count(child.out.begin(), child.out.end(), "{") == 1);
}

TEST_CASE("children forked in mid-snapshot neither hang nor write") {
  const Child child("fork_while_writing");
  CHECK(child.out == Lines{whole});
  CHECK_FALSE(contains(child.files(), ";"));
}

TEST_CASE("snapshots continue after dlclose of the shared object that started them") {
  CHECK(is_whole(Child("snapshots_in_plugin").json("run.json")));
}
