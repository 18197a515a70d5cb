#include "inject/lines/line_counter.hpp"

#include "inject/recording.hpp"

#include <autokernel/detail/analysis/vendors.hpp>
#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/names/demangle.hpp>
#include <autokernel/detail/process/recorder_api.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

namespace lines {
namespace {

using namespace std::chrono_literals;
using Lock = std::unique_lock<std::mutex>;

/// Of a series, counting from 1. The launch before each gives it its time.
constexpr std::uint64_t counted_launches[] = {2, 10, 100};
/// A twin that takes longer runs only once in its series.
constexpr std::uint64_t slow_twin_ns = 100'000'000;
constexpr std::uint64_t max_counted_of_function = 64;
/// A twin stays loaded, so this bounds their memory.
constexpr std::size_t max_variants = 2000;
constexpr std::size_t max_series_of_function = 4096;
constexpr std::uint64_t max_paused_ns = 120'000'000'000;
constexpr std::chrono::seconds idle_timeout = 10s;
constexpr std::chrono::seconds twin_timeout = 60s;

constexpr const char* runs_once =
    "it never ran twice in one op with the same grid, and one launch is needed for its time. Run "
    "it twice";
constexpr const char* other_shapes =
    "most of its time is in launches whose grid or op came only once. Repeat those";
constexpr const char* only_in_graphs =
    "it ran only in a CUDA graph. Run it twice before the capture, or profile without graphs";

bool is_counted(std::uint64_t number) {
  return std::count(std::begin(counted_launches), std::end(counted_launches), number) != 0;
}

std::string current_op() {
  const auto copy = ak::load_shared(ak::process_state().recorder)->current_op;
  std::string name(copy(nullptr, 0), '\0');
  copy(name.data(), name.size());
  return name;
}

/// Why `task` failed, or nothing.
template <class Task>
std::string failure_of(const Task& task) {
  try {
    task();
    return {};
  } catch (const std::exception& failure) {
    return failure.what();
  }
}

}  // namespace

template <class Task>
bool LineCounter::attempt(Function& function, std::chrono::seconds timeout, const Task& task) {
  std::string failure;
  const bool has_ended =
      ak::run_on_helper_thread(driver(), timeout, [task] { return failure_of(task); }, failure);
  const Lock lock(mutex_);
  if (!has_ended) {
    stopped_ = failure = fmt::format(
        "counting stopped when the GPU stayed busy for {} s, as when a kernel waits for the host",
        timeout.count());
  }
  function.fail(failure);
  return failure.empty();
}

void LineCounter::before_launch(const Launch& launch) {
  if (!launch.is_valid()) return;
  Lock lock(mutex_);
  const auto found = by_handle_.find({launch.call.context, launch.function()});
  if (found == by_handle_.end() || !found->second->variant || !capturing_.empty()) return;
  Function& function = *found->second;
  if (function.symbol != launch.call.symbol) return;
  lock.unlock();
  if (Series* series = count_launch(function, launch, current_op())) swap_in_twin(*series, launch);
}

void LineCounter::after_launch(const Launch& launch) {
  // A swap of another call is left over from the end of the recording.
  if (const Swap swapped = std::exchange(swap, {});
      swapped.series != nullptr && swapped.correlation == launch.call.correlation)
    return read_twin(swapped, launch);
  if (!launch.is_valid()) return;
  if (*launch.call.status != 0) {
    // A twin might succeed with the same arguments, and so hide the error.
    const Lock lock(mutex_);
    const auto found = by_handle_.find({launch.call.context, launch.function()});
    if (found != by_handle_.end()) found->second->fail("one of its launches failed");
    return;
  }
  // Under lazy loading, a function's cubin is loaded during its first launch.
  Function* function = add_function(launch);
  if (function == nullptr) return;
  const auto identify = [this, variant = function->variant] { variant->identify(modules_); };
  if (!attempt(*function, idle_timeout, identify)) return;
  start_build(*function);
  count_launch(*function, launch, current_op());
}

LineCounter::Function* LineCounter::add_function(const Launch& launch) {
  const Lock lock(mutex_);
  if (!capturing_.empty()) return nullptr;
  const auto [at, is_new] = by_handle_.try_emplace({launch.call.context, launch.function()});
  if (!is_new) return nullptr;
  Function& function = *(at->second = &functions_.emplace_back());
  function.context = launch.call.context;
  function.symbol = launch.call.symbol;
  function.name = ak::demangle(function.symbol);
  const Modules::Found cubins = modules_.with_function(launch.call.context, launch.call.symbol);
  if (std::none_of(cubins.begin(), cubins.end(),
                   [](auto& each) { return each->summary.has_ptx; })) {
    function.failure = cubins.empty() ? modules_.failure() : no_line_information;
    function.fail("its module was loaded before recording began");
    return nullptr;
  }
  function.failure = ++variants_ > max_variants
                         ? fmt::format("only the first {} functions get a twin", max_variants)
                         : stopped_;
  if (!function.failure.empty()) return nullptr;
  function.variant =
      std::make_shared<Variant>(launch.call.context, launch.function(), launch.call.symbol);
  return &function;
}

LineCounter::Series* LineCounter::count_launch(Function& function, const Launch& launch,
                                               const std::string& op) {
  if (!inject::Recording::instance().is_counting()) return nullptr;
  const Lock lock(mutex_);
  if (const char* obstacle = launch.obstacle()) function.fail(obstacle);
  const auto& [grid, block, shared_bytes, stream] = launch.shape();
  const std::pair key(
      op, std::array{grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes});
  auto found = function.series.find(key);
  if (found == function.series.end()) {
    if (function.series.size() == max_series_of_function) return nullptr;
    const ptx::Sample sample{function.name, op, blocks_of(launch.shape()),
                             threads_of(launch.shape())};
    found = function.series.emplace(key, Series{&function, sample}).first;
  }
  Series& series = found->second;
  const std::uint64_t number = ++series.sample.launches;
  function.fail(stopped_);
  if (!function.failure.empty() || series.is_done || function.counted >= max_counted_of_function)
    return nullptr;
  if (is_counted(number + 1)) watched_[launch.call.correlation] = {&series};
  return is_counted(number) ? &series : nullptr;
}

void LineCounter::swap_in_twin(Series& series, const Launch& launch) {
  Function& function = *series.function;
  Lock one_twin(twin_mutex_, std::try_to_lock);
  if (!one_twin) return;
  if (const Lock lock(mutex_); !capturing_.empty()) return;
  const auto wait_for_gpu = [context = launch.call.context] {
    ak::DriverCalls call(driver());
    if (!call(driver().set_context, context) || !call(driver().synchronize_context))
      throw ptx::Unsupported(call.failure());
  };
  if (!attempt(function, idle_timeout, wait_for_gpu)) return;

  Lock lock(mutex_);
  watched_[launch.call.correlation] = {&series, ak::steady_ns()};
  if (!built_.wait_for(lock, twin_timeout, [&] { return function.is_built; }))
    function.fail(fmt::format("its twin took over {} s to compile", twin_timeout.count()));
  const bool is_ready = function.failure.empty();
  lock.unlock();
  const auto twin = std::make_shared<Handle>();
  const auto prepare = [twin, wait_for_gpu, variant = function.variant, shape = launch.shape()] {
    wait_for_gpu();  // another thread may have launched something during the build
    *twin = variant->prepare(shape);
  };
  // If the original runs after all, the wait for the build is still left out of the wall time.
  swap = {&series, nullptr, launch.call.correlation};
  if (is_ready && attempt(function, idle_timeout, prepare)) {
    swap.original = std::exchange(launch.function(), *twin);
    lock.lock();
    watched_[launch.call.correlation].is_twin = true;
  }
  one_twin.release();
}

void LineCounter::read_twin(const Swap& swapped, const Launch& launch) {
  const Lock one_twin(twin_mutex_, std::adopt_lock);
  Series& series = *swapped.series;
  Function& function = *series.function;
  const std::uint64_t launched_ns = ak::steady_ns();
  const auto counts = std::make_shared<ptx::LaunchCounts>();
  const auto read = [counts, variant = function.variant, shape = launch.shape()] {
    *counts = variant->read(shape);
  };
  const int status = *launch.call.status;
  if (swapped.original != nullptr) launch.function() = swapped.original;
  if (swapped.original != nullptr && status != 0) launch.repeat();
  const bool has_run = swapped.original != nullptr && status == 0;
  // A kernel that waits may be waiting for what this thread does next.
  const bool has_counts =
      has_run &&
      attempt(function, function.variant->may_wait() ? idle_timeout : twin_timeout, read);

  const Lock lock(mutex_);
  if (swapped.original != nullptr && status != 0)
    function.fail("the launch of its twin failed with " + driver().describe(status));
  series.is_done = ak::steady_ns() - launched_ns > slow_twin_ns;
  if (has_counts) {
    if (std::exchange(series.is_stale, false)) series.sample.forget();
    series.sample.add(std::move(*counts), statements_);
    ++function.counted;
  }
  const auto watched = watched_.find(launch.call.correlation);
  if (watched == watched_.end()) return;
  watched->second.is_twin &= has_run;
  watched->second.paused_until_ns = ak::steady_ns();
  paused_ns_ += watched->second.paused_until_ns - watched->second.paused_from_ns;
  if (paused_ns_ > max_paused_ns)
    stopped_ = "counting had taken two minutes before its turn. Profile a smaller part";
}

void LineCounter::correct(ak::KernelEvent& event, std::uint32_t correlation) {
  const Lock lock(mutex_);
  const auto found = watched_.find(correlation);
  if (found == watched_.end()) return;
  const auto [series, from_ns, until_ns, is_twin] = found->second;
  watched_.erase(found);
  if (event.start_ns == 0 || event.end_ns < event.start_ns) return;
  if (!is_twin) {
    series->last_ns = event.end_ns - event.start_ns;
    series->registers = event.registers;
  }
  if (from_ns == 0) return;
  if (series->last_ns == 0) {
    event.start_ns = event.end_ns = 0;
    return;
  }
  const std::uint64_t resumed_ns = until_ns != 0 ? until_ns : ak::steady_ns();
  event.start_ns = from_ns;
  event.called_ns = std::min(event.called_ns, from_ns);
  event.end_ns = from_ns + series->last_ns;
  event.paused_ns = resumed_ns - std::min(resumed_ns, event.end_ns);
  event.registers = series->registers;
}

void LineCounter::start_build(Function& function) {
  const Lock lock(mutex_);
  to_build_.push_back(&function);
  // Half of the cores are left to the program.
  if (builders_ >= std::clamp(std::thread::hardware_concurrency() / 2, 1U, 8U)) return;
  pthread_t thread{};
  const auto run = [](void* self) -> void* {
    static_cast<LineCounter*>(self)->run_builds();
    return nullptr;
  };
  if (ak::start_thread(thread, run, this)) {
    pthread_detach(thread);
    ++builders_;
  } else if (builders_ == 0) {
    to_build_.pop_back();
    function.fail("a thread could not be started. Raise the limit (ulimit -u)");
  }
}

void LineCounter::run_builds() {
  ak::is_helper_thread() = true;
  int mode = ak::cu::relaxed_capture;
  driver().exchange_capture_mode(&mode);
  Lock lock(mutex_);
  while (!to_build_.empty()) {
    Function& function = *to_build_.front();
    to_build_.pop_front();
    lock.unlock();
    const std::string failure = failure_of([&] { function.variant->build(); });
    lock.lock();
    function.fail(failure);
    function.is_built = true;
    built_.notify_all();
  }
  --builders_;
  built_.notify_all();
}

void LineCounter::cancel_builds(Handle context) {
  const Lock lock(mutex_);
  for (Function* function : std::exchange(to_build_, {})) {
    if (context != nullptr && function->context != context) {
      to_build_.push_back(function);
    } else {
      function->is_built = true;
      function->fail(runs_once);
    }
  }
}

void LineCounter::wait_for_builds() {
  Lock lock(mutex_);
  built_.wait_for(lock, 20s, [&] { return builders_ == 0; });
}

void LineCounter::stop(const char* why) {
  const Lock lock(mutex_);
  if (stopped_.empty()) stopped_ = why;
}

void LineCounter::restart() {
  const Lock lock(mutex_);
  for (Function& function : functions_) {
    function.counted = 0;
    for (auto& [key, series] : function.series) {
      series.sample.launches = 0;
      series.is_done = false;
      series.is_stale = true;
    }
  }
}

void LineCounter::begin_capture(Handle stream) {
  const Lock one_twin(twin_mutex_);
  const Lock lock(mutex_);
  capturing_.push_back(stream);
}

void LineCounter::end_capture(Handle stream) {
  const Lock lock(mutex_);
  ak::erase_first(capturing_, stream);
}

void LineCounter::forget_functions(Handle context, const Cubin* cubin) {
  const Lock lock(mutex_);
  for (auto at = by_handle_.begin(); at != by_handle_.end();) {
    const bool goes =
        at->first.first == context && (cubin == nullptr || cubin->has_function(at->second->symbol));
    at = goes ? by_handle_.erase(at) : std::next(at);
  }
}

void LineCounter::add_to(autokernel::Profile& profile) {
  const Lock lock(mutex_);
  std::vector<const ptx::Sample*> samples;
  std::map<std::string_view, std::string> reasons;
  for (const Function& function : functions_) {
    for (const auto& [key, series] : function.series) samples.push_back(&series.sample);
    std::string& reason = reasons[function.name];
    if (!function.failure.empty()) reason = function.failure;
    if (reason.empty()) reason = function.counted == 0 ? runs_once : other_shapes;
  }
  ptx::add_samples(profile, samples);
  std::set<std::string_view> counted;
  for (const autokernel::CountedLine& line : profile.lines) {
    if (line.instructions != 0) counted.insert(line.kernel);
  }
  for (autokernel::Kernel& kernel : profile.kernels) {
    if (counted.count(kernel.name) != 0) continue;
    const auto reason = reasons.find(kernel.name);
    kernel.not_counted = reason != reasons.end() ? reason->second : only_in_graphs;
    if (kernel.not_counted == no_line_information && ak::is_vendor_kernel(kernel.name))
      kernel.not_counted = "it is a library's, and has no line information";
  }
}

}  // namespace lines
