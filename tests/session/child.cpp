// The program that process_test.cpp runs: child SCENARIO. It prints each profile that it takes.
// lint flags: -Itests/fake/cpu
#define DOCTEST_CONFIG_DISABLE  // views.hpp includes doctest, which this program does not link

#include "fake/session.hpp"
#include "fake/views.hpp"
#include "session/kernel.hpp"
#include "session/plugin.hpp"
#include "session/snapshots.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <thread>

using namespace fake;

// The linker redirects dlopen here, so that AK_MISSING can hide a library even if it is installed.
extern "C" void* __real_dlopen(const char* name, int flags);
extern "C" void* __wrap_dlopen(const char* name, int flags) {
  const char* missing = std::getenv("AK_MISSING");
  const bool hidden =
      missing != nullptr && name != nullptr && std::strstr(name, missing) != nullptr;
  return hidden ? nullptr : __real_dlopen(name, flags);
}

namespace {
std::atomic<long> free_disk_bytes{-1};  // for each file; negative for no limit
}

// It redirects write here, to simulate a full disk.
extern "C" ssize_t __real_write(int descriptor, const void* bytes, std::size_t size);
extern "C" ssize_t __wrap_write(int descriptor, const void* bytes, std::size_t size) {
  const long free_bytes = free_disk_bytes;
  if (free_bytes < 0) return __real_write(descriptor, bytes, size);
  if (lseek(descriptor, 0, SEEK_CUR) == 0)
    return __real_write(descriptor, bytes, static_cast<std::size_t>(free_bytes));
  errno = ENOSPC;
  return -1;
}

namespace {

void print(const Profile& profile) {
  const std::string masks = profile.sites.empty() ? "" : share_of(profile.sites[0]);
  std::printf("%s|%s|%s|%s|%s\n", profile.source.c_str(), ops_in(profile).c_str(),
              calls_in(profile).c_str(), masks.c_str(), warnings_in(profile).c_str());
  static_cast<void>(std::fflush(stdout));
}

void work() {
  in_op("op", [] { run_annotated("k", 5); });
}

/// Opens the session before any context exists, as a program's first session usually does.
void profile_work() {
  Session session;
  work();
  print(session.stop());
}

void profile_twice() {
  profile_work();
  profile_work();
}

/// Runs `in_child` in a fork, which exits in the ordinary way.
void in_fork(const Work& in_child) {
  const pid_t child = fork();
  if (child == 0) {
    in_child();
    std::exit(0);
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) std::exit(1);
}

void held_then_free() {
  hold_cupti(std::getenv("AK_HOLDER"));
  profile_twice();
  hold_cupti(nullptr);
  profile_work();
}

void no_device() {
  const Failing init("cuInit", 100);
  const Failing subscribe("cuptiSubscribe_v2", 15);
  for (int i = 0; i < 2; ++i) {
    Session session;
    in_op("op", [] {});
    print(session.stop());
  }
}

void cupti_refuses() {
  const Failing enable("cuptiActivityEnable", 15);
  profile_twice();
  if (has_subscriber()) std::exit(1);
}

void fork_in_session() {
  Session session;
  work();
  in_fork([&] {
    const Count flushes = calls_of("cuptiActivityFlushAll");
    in_op("forked", [] {});
    print(session.stop());
    if (calls_of("cuptiActivityFlushAll") != flushes) std::exit(1);
  });
  work();
  print(session.stop());
}

void exit_in_session() {
  static Session* const session = new Session;
  static_cast<void>(std::atexit([] { print(session->stop()); }));
  work();
}

void plugin_first() {
  print(Plugin().profile(work));
  profile_work();
}

void unprofiled() {
  work();
  if (has_subscriber() || calls_of("cuInit") != 0 || calls_of("cuMemAlloc_v2") != 0) std::exit(1);
}

void work_in_all_objects() {
  work();
  Plugin().work();
  in_fork([] {});
  std::printf("%d", getpid());
  if (chdir("/") != 0) std::exit(1);
}

/// Exits while another thread launches, with a session open that is never stopped.
void exit_from_thread() {
  const Session session;
  std::atomic<int> launches{0};
  std::thread([&] {
    wait_until([&] { return launches >= 3; });
    std::exit(0);
  }).detach();
  for (;; ++launches) work();
}

/// Its many kernels make the file long, so that a kill is likely to come in mid-write.
void killed() {
  for (int i = 0; i < 200; ++i) run("kernel" + std::to_string(i));
  wait_for_snapshot("run.json", R"("launched":200,)");
  std::thread([] {
    usleep(static_cast<useconds_t>(std::strtoul(std::getenv("AK_LIFE_US"), nullptr, 10)));
    kill(getpid(), SIGKILL);
  }).detach();
  for (;; usleep(1000)) run("kernel0");
}

/// Makes writes fail for a while, and prints whether the file survived. Snapshots must then resume.
void run_with_failing_writes(const std::function<void(bool)>& set_failing) {
  work();
  wait_for_snapshot("run.json", R"("launched":1,)");
  set_failing(true);
  wait_for_snapshots(2);
  const std::string before = squeezed("run.json");
  work();
  wait_for_snapshots(4);
  const bool is_kept = squeezed("run.json") == before && contains(before, R"("launched":1,)");
  set_failing(false);
  wait_for_snapshot("run.json", R"("launched":2,)");
  std::puts(is_kept ? "kept" : "damaged");
}

void limit_file_size(bool is_limited) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  limit.rlim_cur = is_limited ? 512 : limit.rlim_max;
  setrlimit(RLIMIT_FSIZE, &limit);
}

/// Each child inherits whatever locks the writer's thread holds just then.
void fork_while_writing() {
  auto session = std::make_unique<Session>(snapshots_to("run-%p.json"));
  work();
  for (int i = 0; i < 20; ++i) {
    usleep(static_cast<useconds_t>(i * 200));
    in_fork([&] {
      alarm(20);
      session->step();
      if (!contains(warnings_in(session->stop()), "forked")) std::exit(1);
      session.reset();
    });
  }
  print(session->stop());
}

void snapshots_in_plugin() {
  Plugin().leave_session_open(snapshots_to("run.json"));
  work();
  wait_for_snapshot("run.json", R"("launched":1,)");
}

}  // namespace

int main(int argc, char** argv) {
  alarm(60);
  const std::map<std::string, Work> scenarios{
      {"work", work},
      {"twice", profile_twice},
      {"held", held_then_free},
      {"no_device", no_device},
      {"refused", cupti_refuses},
      {"fork", fork_in_session},
      {"fork_work", [] { in_fork([] { run("k"); }); }},
      {"exit", exit_in_session},
      {"plugin_first", plugin_first},
      {"all_objects", work_in_all_objects},
      {"unprofiled", unprofiled},
      {"exit_from_thread", exit_from_thread},
      {"killed", killed},
      {"full_disk",
       [] { run_with_failing_writes([](bool is_full) { free_disk_bytes = is_full ? 100 : -1; }); }},
      {"size_limit", [] { run_with_failing_writes(limit_file_size); }},
      {"fork_while_writing", fork_while_writing},
      {"snapshots_in_plugin", snapshots_in_plugin},
  };
  scenarios.at(argv[argc - 1])();
}
