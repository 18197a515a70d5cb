// For cases that need a GPU: TEST_CASE("..." * doctest::skip(!has_gpu())).
#pragma once

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

/// Whether the driver loads and sees a GPU. It initialises CUDA in the calling process.
inline bool driver_sees_gpu() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) return false;
  const auto init = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto count = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  int gpus = 0;
  return init != nullptr && count != nullptr && init(0) == 0 && count(&gpus) == 0 && gpus > 0;
}

/// doctest asks before main(). A child process finds out, so that tests still begin with CUDA
/// untouched, as a user's program does.
inline bool has_gpu() {
  static const bool found = [] {
    const pid_t child = fork();
    if (child == 0) _exit(driver_sees_gpu() ? 0 : 1);
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
  }();
  return found;
}
