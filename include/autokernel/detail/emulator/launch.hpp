// autokernel::launch under a host compiler: runs the kernel, and sends its counts to open sessions.
#pragma once

#include <autokernel/detail/base/library.hpp>
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/emulator/grid.hpp>
#include <autokernel/detail/emulator/runtime.hpp>
#include <autokernel/detail/emulator/symbol.hpp>
#include <autokernel/detail/emulator/vectors.hpp>
#include <autokernel/detail/names/demangle.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/forked_launches.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/process/recorder_api.hpp>

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN

inline namespace emulated {

struct LaunchConfig {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

}  // namespace emulated

namespace detail::emulator {

/// Under `autokernel run`, initialises the injected library as CUDA would, once per process. In a
/// forked child, the library reports that it cannot record. Returns false outside `autokernel run`.
AK_DETAIL_PER_OBJECT inline bool start_injection() {
  static const auto initialize = [] {
    const char* library = secure_getenv("AUTOKERNEL_LIBRARY");
    const bool is_under_run = library != nullptr && secure_getenv("AUTOKERNEL_RUN") != nullptr;
    return is_under_run ? std::optional(Imported<>(open_library(library), "InitializeInjection"))
                        : std::nullopt;
  }();
  static pid_t started_in = 0;
  if (!initialize) return false;
  if (__atomic_exchange_n(&started_in, getpid(), __ATOMIC_ACQ_REL) != getpid()) (*initialize)();
  return true;
}

/// Runs before any static initialiser, such as AUTOKERNEL_PROFILE's, can open a session.
__attribute__((constructor(101))) static void register_emulator() {
  store_shared(process_state().emulator, 1);
  ForkedLaunches::watch();
  start_injection();
}

/// Why every GPU would reject the launch; empty if it is valid.
inline std::string config_error(const LaunchConfig& config) {
  const dim3 grid = config.grid;
  const dim3 block = config.block;
  if (std::min({block.x, block.y, block.z}) == 0 || std::max(block.x, block.y) > 1024 ||
      block.z > 64 || block.x * block.y * block.z > 1024) {
    return "its block is " + text_of(block) + ", and must have 1 to 1,024 threads, at most 64 in z";
  }
  if (std::min({grid.x, grid.y, grid.z}) == 0 || grid.x > INT32_MAX ||
      std::max(grid.y, grid.z) > 65'535) {
    return "its grid is " + text_of(grid) +
           ", and must be from (1,1,1) to (2147483647,65535,65535)";
  }
  if (config.shared_bytes > std::size_t{227} * 1024) {
    return "it requests " + std::to_string(config.shared_bytes) +
           " bytes of shared memory, and a block has at most 227 KiB";
  }
  return "";
}

/// For non-fatal problems, since the kernel may be launched thousands of times.
inline void warn_once(const std::string& message) {
  static std::mutex mutex;
  static auto& printed = *new std::set<std::string>;  // launches may follow exit()
  const std::lock_guard<std::mutex> lock(mutex);
  if (printed.size() < 100 && printed.insert(message).second) warn(message);
}

class Launch {
 public:
  explicit Launch(const void* kernel) : kernel_(kernel) {}

  void run(const LaunchConfig& config, void (*body)(const void*), const void* context) {
    if (running_block != nullptr)
      return running_block->fail("launched a kernel. The emulator has no dynamic parallelism");
    if (const std::string error = config_error(config); !error.empty()) {
      last_error = cudaErrorInvalidConfiguration;
      return warn(sentence("was not launched: " + error));
    }
    Grid grid(config.grid, config.block, config.shared_bytes, body, context);
    Problem problem =
        grid.run([&](const std::string& text) { warn(sentence("may be stuck: " + text)); });
    for (const Grid::Worker& worker : grid.workers()) merge(worker.counted);

    if (problem.is_fatal) {
      last_error = cudaErrorLaunchFailure;
      warn(problem.text = sentence("was stopped: " + problem.text));
    } else if (!problem.text.empty()) {
      warn_once(problem.text = sentence("ran, but " + problem.text));
    } else if (merged_.values_differ) {
      warn_once(problem.text =
                    sentence("gives AK_KERNEL values that differ across the grid, so they cannot "
                             "identify its launches. Give it only values such as sizes"));
    }
    notify_sessions(config, problem);
  }

 private:
  [[nodiscard]] std::string name() const {
    std::string symbol = symbol_at(kernel_);
    if (!symbol.empty()) return symbol;
    return merged_.function != nullptr ? merged_.function : "unnamed_kernel";
  }

  [[nodiscard]] std::string sentence(const std::string& predicate) const {
    return "The emulated kernel " + demangle(name()) + ' ' + predicate + '.';
  }

  void merge(const WorkerCounts& more) {
    for (const auto& entry : more.macros) counts_.push_back(entry.second);
    for (const auto& entry : more.requests) counts_.push_back(entry.second);
    if (more.function == nullptr) return;
    if (merged_.function == nullptr) merged_ = more;
    merged_.values_differ |=
        more.values_differ || !std::equal(more.values, more.values + 3, merged_.values);
  }

  void notify_sessions(const LaunchConfig& config, const Problem& problem) const {
    if (load_shared(process_state().recording) == 0) {
      if (!start_injection()) ForkedLaunches::on_launch();
      return;
    }
    const std::string kernel = name();
    EmulatedLaunch launch{};
    launch.name = kernel.c_str();
    launch.value_names = merged_.value_names;
    launch.value_count = merged_.values_differ ? 0 : merged_.value_count;
    std::copy_n(merged_.values, 3, launch.values);
    launch.counts = counts_.data();
    launch.count_size = counts_.size();
    launch.problem = problem.text.empty() ? nullptr : problem.text.c_str();
    launch.geometry = {{config.grid.x, config.grid.y, config.grid.z},
                       {config.block.x, config.block.y, config.block.z}};
    launch.finished = !problem.is_fatal;
    load_shared(process_state().recorder)->emulated(&launch);
  }

  const void* kernel_;
  WorkerCounts merged_;  ///< only AK_KERNEL's fields are used
  std::vector<CountEvent> counts_;
};

}  // namespace detail::emulator

inline namespace emulated {

/// Runs the kernel on all cores, and returns when it has finished. On failure it prints one
/// message, and cudaGetLastError() returns the error.
template <class... Parameters, class... Args>
void launch(void (*kernel)(Parameters...), const LaunchConfig& config, Args&&... args) {
  static_assert(sizeof...(Parameters) == sizeof...(Args),
                "autokernel::launch needs one argument for each parameter of the kernel");
  [&](Parameters... converted) {
    const auto body = [=] { kernel(converted...); };
    detail::emulator::Launch emulated_launch(reinterpret_cast<const void*>(kernel));
    emulated_launch.run(
        config, [](const void* context) { (*static_cast<decltype(&body)>(context))(); }, &body);
  }(static_cast<Args&&>(args)...);
}

}  // namespace emulated
AK_DETAIL_NAMESPACE_END
