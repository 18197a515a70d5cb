// Keeps another thread busy during a test.
#pragma once

#include "gpu/harness.hpp"

#include <atomic>
#include <thread>

namespace gpu_test {

/// Calls `work` over and over on another thread, for as long as it lives.
class BackgroundLoop {
 public:
  explicit BackgroundLoop(const Work& work)
      : thread_([this, work] {
          while (!stopping_) work();
        }) {}
  ~BackgroundLoop() {
    stopping_ = true;
    thread_.join();
  }

 private:
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace gpu_test
