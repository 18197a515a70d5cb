// The list of translation units whose kernels may carry the device macros.
#pragma once

#include <autokernel/detail/process/process_state.hpp>

#include <pthread.h>
#include <sched.h>

#include <cstddef>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Owned by its translation unit, and listed in the ProcessState for as long as that is loaded.
struct Unit {
  std::size_t struct_size = sizeof(Unit);
  /// Finds the unit's Binding in the calling thread's context, through the unit's own copy of the
  /// CUDA runtime. Returns a cudaError_t. Call it through for_each_unit, so it cannot unload.
  int (*locate)(void** device_address);
  std::uint32_t id;        ///< never reused
  std::uint32_t visitors;  ///< guarded by ProcessState::lock; the unit stays while there are any
  Unit* next;
};

class ProcessStateLock {
 public:
  ProcessStateLock() { pthread_mutex_lock(&process_state().lock); }
  ~ProcessStateLock() { pthread_mutex_unlock(&process_state().lock); }
  ProcessStateLock(const ProcessStateLock&) = delete;
  ProcessStateLock& operator=(const ProcessStateLock&) = delete;
};

/// Calls `visit(unit)` for each unit without holding the lock: the CUDA runtime may need the
/// loader, while a thread inside the loader waits to register a unit.
template <class Visit>
void for_each_unit(const Visit& visit) {
  for (Unit* unit = nullptr;;) {
    {
      const ProcessStateLock lock;
      if (unit != nullptr) --unit->visitors;
      unit = unit != nullptr ? unit->next : process_state().units;
      if (unit == nullptr) return;
      ++unit->visitors;
    }
    visit(*unit);
  }
}

/// Keeps a unit on the list. It makes no CUDA call: under -rdc it is constructed before the runtime
/// knows the unit's symbols.
class UnitRegistration {
 public:
  explicit UnitRegistration(int (*locate)(void**)) noexcept {
    // A child forked while another thread holds the lock would otherwise hang in its destructors.
    static const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
      pthread_mutex_init(&process_state().lock, nullptr);
      for (Unit* unit = process_state().units; unit != nullptr; unit = unit->next)
        unit->visitors = 0;
    });
    static_cast<void>(fork_handler);
    const ProcessStateLock lock;
    unit_ = {sizeof unit_, locate, process_state().units_registered + 1, 0, process_state().units};
    process_state().units = &unit_;
    store_shared(process_state().units_registered, unit_.id);
  }

  ~UnitRegistration() {
    while (!try_to_leave()) sched_yield();
  }

  UnitRegistration(const UnitRegistration&) = delete;
  UnitRegistration& operator=(const UnitRegistration&) = delete;

 private:
  bool try_to_leave() {
    const ProcessStateLock lock;
    if (unit_.visitors != 0) return false;
    Unit** link = &process_state().units;
    while (*link != &unit_) link = &(*link)->next;
    *link = unit_.next;
    return true;
  }

  Unit unit_{};
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
