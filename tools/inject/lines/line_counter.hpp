// `autokernel run --lines`: chooses the launches to count, and runs a twin in their place.
#pragma once

#include "inject/lines/launch.hpp"
#include "inject/lines/modules.hpp"
#include "inject/lines/variant.hpp"

#include <ptx/samples.hpp>

#include <autokernel/detail/process/events.hpp>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace lines {

/// Thread-safe, and never destroyed. A function's twin is built in the background after its first
/// launch. A launch that is counted waits for that, for the GPU, and then for the twin.
class LineCounter {
 public:
  explicit LineCounter(const Modules& modules) : modules_(modules) {}

  void before_launch(const Launch& launch);
  void after_launch(const Launch& launch);

  /// Waiting for the GPU would break a capture, so nothing is counted during one.
  void begin_capture(Handle stream);
  void end_capture(Handle stream);

  /// What has been counted so far was warm-up. It is kept only until new counts replace it.
  void restart();

  /// Other functions may take the handles of those that are about to be unloaded: of `cubin`, or
  /// if that is null, of the whole context.
  void forget_functions(Handle context, const Cubin* cubin);

  /// Builds need their context. This cancels those in one, or with null in all, that have not
  /// begun.
  void cancel_builds(Handle context);
  void wait_for_builds();

  /// Starts no more builds and counts no more launches.
  void stop(const char* why);

  /// Gives a twin's record the time of the launch before it.
  void correct(ak::KernelEvent& event, std::uint32_t correlation);

  void add_to(autokernel::Profile& profile);

 private:
  struct Function;

  /// The launches of a function in one op, with one grid, block and size of shared memory.
  struct Series {
    Function* function;
    ptx::Sample sample;
    bool is_done = false;
    bool is_stale = false;      ///< its counts are from before `restart`
    std::uint64_t last_ns = 0;  ///< the duration of the launch before a counted one
    std::uint32_t registers = 0;
  };

  struct Function {
    Handle context = nullptr;
    std::string symbol;
    std::string name;                  ///< demangled
    std::shared_ptr<Variant> variant;  ///< null if it has no line information
    std::string failure;               ///< why it is not counted, or no longer
    bool is_built = false;
    std::uint64_t counted = 0;
    std::map<std::pair<std::string, std::array<unsigned, 7>>, Series> series;

    /// The first reason stays, since later ones follow from it.
    void fail(std::string_view why) {
      if (failure.empty()) failure = why;
    }
  };

  /// A launch whose record `correct` is to see.
  struct Watched {
    Series* series;
    std::uint64_t paused_from_ns = 0;  ///< 0 unless a twin was to take it
    std::uint64_t paused_until_ns = 0;
    bool is_twin = false;
  };

  /// The calling thread's launch, while a twin has taken it.
  struct Swap {
    Series* series;
    Handle original;  ///< null if the twin was not ready
    std::uint32_t correlation;
  };

  Function* add_function(const Launch& launch);
  /// Returns the launch's series if a twin is to take it.
  Series* count_launch(Function& function, const Launch& launch, const std::string& op);
  void swap_in_twin(Series& series, const Launch& launch);
  void read_twin(const Swap& swapped, const Launch& launch);
  void start_build(Function& function);
  void run_builds();
  /// Runs `task` on a helper thread. If it throws or times out, the function gets no more counts.
  template <class Task>
  bool attempt(Function& function, std::chrono::seconds timeout, const Task& task);

  static inline thread_local Swap swap{};

  const Modules& modules_;
  std::mutex twin_mutex_;  ///< held from the choice of a launch until its counts are read

  std::mutex mutex_;  ///< guards the rest; never held during a call to CUDA
  std::condition_variable built_;
  std::list<Function> functions_;
  std::map<std::pair<Handle, Handle>, Function*> by_handle_;  ///< by context and function
  std::deque<Function*> to_build_;
  unsigned builders_ = 0;
  std::unordered_map<std::uint32_t, Watched> watched_;  ///< by correlation id
  ptx::Statements statements_;
  std::vector<Handle> capturing_;  ///< streams
  std::uint64_t paused_ns_ = 0;
  std::size_t variants_ = 0;
  std::string stopped_;  ///< why nothing more is counted
};

}  // namespace lines
