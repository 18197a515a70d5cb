// Objects that must save their data at exit(), which destroys nothing on the stack or the heap.
#pragma once

#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/process/listeners.hpp>

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// At exit, calls `save_at_exit()` on each object that is still listed. Does nothing in a forked
/// child, which may have inherited the lock locked.
template <class Saver>
class AK_DETAIL_PER_OBJECT ExitList {
 public:
  /// Returns the function that removes `saver` again. Each shared object has its own list, and
  /// another one may destroy `saver`.
  static auto add(Saver* saver) {
    if (ExitList& list = self(); list.pid_ == getpid()) {
      const std::lock_guard<std::mutex> lock(list.mutex_);
      insert_unique<void*>(list.savers_, saver);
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
      erase_first<void*>(list.savers_, saver);
    }
  }

  static void save_all() {
    if (ExitList& list = self(); list.pid_ == getpid()) {
      const std::lock_guard<std::mutex> lock(list.mutex_);
      for (void* saver : list.savers_) static_cast<Saver*>(saver)->save_at_exit();
    }
  }

  pid_t pid_ = getpid();
  std::mutex mutex_;
  std::vector<void*> savers_;  ///< void*, to reuse an instantiation
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
