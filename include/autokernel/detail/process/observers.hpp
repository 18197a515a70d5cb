// The observers of the open sessions, and the lock under which they receive events.
#pragma once

#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/detail/process/struct_size.hpp>

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class Observers {
 public:
  /// Never hold it across a call into CUDA or CUPTI, whose callbacks take it.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() const {
    return std::unique_lock<std::recursive_mutex>(mutex_);
  }

  void add(const Observer* observer, const RecordOptions& options) {
    const auto held = lock();
    entries_.push_back({copy_known_members(observer), options});
  }

  void remove(const Observer* observer) {
    const auto held = lock();
    const auto is_it = [&](const Entry& entry) { return entry.observer.self == observer->self; };
    entries_.erase(std::remove_if(entries_.begin(), entries_.end(), is_it), entries_.end());
  }

  void pause(const Observer* observer) {
    const auto held = lock();
    for (Entry& entry : entries_) entry.is_paused |= entry.observer.self == observer->self;
  }

  /// Whether no session needs the times of kernels now.
  [[nodiscard]] bool are_all_paused() const {
    const auto held = lock();
    for (const Entry& entry : entries_) {
      if (entry.options.times && !entry.is_paused) return false;
    }
    return true;
  }

  [[nodiscard]] bool empty() const {
    const auto held = lock();
    return entries_.empty();
  }

  /// The options that satisfy every open session.
  [[nodiscard]] RecordOptions combined_options() const {
    const auto held = lock();
    RecordOptions all{};
    for (const Entry& entry : entries_) {
      all.times |= entry.options.times;
      all.masks |= entry.options.masks;
      all.loops |= entry.options.loops;
      all.per_launch_limit = std::max(all.per_launch_limit, entry.options.per_launch_limit);
      all.timeline = std::max(all.timeline, entry.options.timeline);
      all.max_rows = std::max(all.max_rows, entry.options.max_rows);
    }
    return all;
  }

  /// Calls one callback of each observer that has it: `notify(&Observer::dropped, 3)`.
  template <class Function, class... Args>
  void notify(Function Observer::* callback, Args... args) const {
    const auto held = lock();
    for (const Entry& entry : entries_) {
      if (entry.observer.*callback) (entry.observer.*callback)(entry.observer.self, args...);
    }
  }

  void report(const std::string& problem, bool affects_counts = false) const {
    notify(&Observer::problem, problem.c_str(), affects_counts);
  }

 private:
  struct Entry {
    Observer observer;
    RecordOptions options;
    bool is_paused = false;
  };

  mutable std::recursive_mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
