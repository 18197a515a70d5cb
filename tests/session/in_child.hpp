// For cases that need the library in its initial state, as in a new process.
#pragma once

#include "fake/driver.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>
#include <string>

namespace fake {

inline constexpr int unknown_error = 999;

/// Returns what `work` returns in a child process, followed by the wait status if that is not 0.
inline std::string in_child(const std::function<std::string()>& work) {
  int ends[2] = {};
  REQUIRE(pipe(ends) == 0);
  static_cast<void>(std::fflush(nullptr));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    close(STDERR_FILENO);
    allocate_clean_memory();
    const std::string text = work();
    _exit(write(ends[1], text.data(), text.size()) < 0 ? 1 : 0);
  }
  close(ends[1]);
  std::string text;
  char bytes[4096];
  for (ssize_t size = 0; (size = read(ends[0], bytes, sizeof bytes)) > 0;) {
    text.append(bytes, static_cast<std::size_t>(size));
  }
  close(ends[0]);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0 ? text : text + "ended with status " + std::to_string(status);
}

}  // namespace fake
