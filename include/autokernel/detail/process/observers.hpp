// The open windows, and the lock under which they are told things.
#pragma once

#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/recorder_api.hpp>

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class Observers {
 public:
  /// Never held across a call into CUDA or CUPTI, whose callbacks take it.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() const {
    return std::unique_lock<std::recursive_mutex>(mutex_);
  }

  void add(const Observer* observer, const RecordOptions& record_options) {
    const auto held = lock();
    entries_.push_back({observer, record_options});
  }

  void remove(const Observer* observer) {
    const auto held = lock();
    entries_.erase(std::remove_if(entries_.begin(), entries_.end(),
                                  [&](const Entry& entry) { return entry.observer == observer; }),
                   entries_.end());
  }

  [[nodiscard]] bool empty() const {
    const auto held = lock();
    return entries_.empty();
  }

  /// All that any window wants.
  [[nodiscard]] RecordOptions record_options() const {
    const auto held = lock();
    RecordOptions all{};
    for (const Entry& entry : entries_) {
      all.times |= entry.record_options.times;
      all.masks |= entry.record_options.masks;
      all.loops |= entry.record_options.loops;
      all.launches_apart = std::max(all.launches_apart, entry.record_options.launches_apart);
      all.timeline = std::max(all.timeline, entry.record_options.timeline);
      all.max_rows = std::max(all.max_rows, entry.record_options.max_rows);
    }
    return all;
  }

  /// Calls one function of each observer: `tell(&Observer::dropped, 3)`.
  template <class Function, class... Args>
  void notify(Function Observer::* function, Args... args) const {
    const auto held = lock();
    for (const Entry& entry : entries_) (entry.observer->*function)(entry.observer->self, args...);
  }

  void report(const std::string& problem, bool spoils_counts = false) const {
    notify(&Observer::problem, problem.c_str(), spoils_counts);
  }

 private:
  struct Entry {
    const Observer* observer;
    RecordOptions record_options;
  };

  mutable std::recursive_mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
