// The program that process_test.cpp runs: child SCENARIO. It prints each profile that it takes.
// lint flags: -Itests/fake/cpu -isystem include
#define DOCTEST_CONFIG_DISABLE  // views.hpp includes doctest, which this program does not link

#include "fake/session.hpp"
#include "fake/views.hpp"
#include "session/kernel.hpp"
#include "session/plugin.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

using namespace fake;

// The linker sends the library's dlopen here, so that AK_MISSING can hide one whatever is
// installed.
extern "C" void* __real_dlopen(const char* name, int flags);
extern "C" void* __wrap_dlopen(const char* name, int flags) {
  const char* missing = std::getenv("AK_MISSING");
  const bool hidden =
      missing != nullptr && name != nullptr && std::strstr(name, missing) != nullptr;
  return hidden ? nullptr : __real_dlopen(name, flags);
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

/// As a program's first session is: before any context exists.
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

void wander() {
  work();
  Plugin().work();
  in_fork([] {});
  std::printf("%d", getpid());
  if (chdir("/") != 0) std::exit(1);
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
      {"exit", exit_in_session},
      {"plugin_first", plugin_first},
      {"wander", wander},
      {"unprofiled", unprofiled},
  };
  scenarios.at(argv[argc - 1])();
}
