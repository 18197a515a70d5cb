// Objects that must save their data at exit(), which destroys nothing on the stack or the heap.
#pragma once

#include <autokernel/detail/process/listeners.hpp>
#include <autokernel/detail/process/process_state.hpp>

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <set>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Calls `save_at_exit()` on each that is still listed. It does nothing in a forked child, which
/// may have inherited the lock held.
template <class Saver>
class AK_DETAIL_PER_OBJECT ExitList {
 public:
  /// Returns the function that takes `saver` off the list, which may be another shared object's.
  static auto add(Saver* saver) {
    if (ExitList& list = self(); list.pid_ == getpid()) {
      const std::lock_guard<std::mutex> lock(list.mutex_);
      list.savers_.insert(saver);
    }
    return &remove;
  }

 private:
  ExitList() {
    keep_code_loaded(save_all);
    static_cast<void>(std::atexit(save_all));
  }

  static ExitList& self() {
    static auto* const list = new ExitList;
    return *list;
  }

  static void remove(Saver* saver) {
    if (ExitList& list = self(); list.pid_ == getpid()) {
      const std::lock_guard<std::mutex> lock(list.mutex_);
      list.savers_.erase(saver);
    }
  }

  static void save_all() {
    if (ExitList& list = self(); list.pid_ == getpid()) {
      const std::lock_guard<std::mutex> lock(list.mutex_);
      for (Saver* saver : list.savers_) saver->save_at_exit();
    }
  }

  pid_t pid_ = getpid();
  std::mutex mutex_;
  std::set<Saver*> savers_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
