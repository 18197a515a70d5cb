// Listeners: other profilers that receive our ranges, whichever shared object opens them.
#pragma once

#include <autokernel/detail/process/process_state.hpp>

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A listener's callbacks. Each is called on the range's thread, on many threads at once, and must
/// not throw. The three pointers together are the listener's identity.
struct ListenerApi {
  /// Whether to receive the range that is about to open. It is called for every range, so it should
  /// be cheap.
  bool (*active)();
  /// `name` ends in a zero byte, which `size` leaves out, and lasts only for the call.
  void (*push)(const char* name, std::size_t size);
  /// Once for each push, even if the listener has since gone inactive or been removed.
  void (*pop)();
};

/// A link in the list at `ProcessState::listeners`. Links are appended and never freed or moved, so
/// ranges walk the list without a lock, and a position means the same at a pop as it did at the
/// push.
struct Listener {
  std::size_t struct_size = sizeof(Listener);
  Listener* next;
  std::uint32_t enabled;
  ListenerApi api;  ///< last, so that it can grow
};

/// One bit for each position in the list.
using ListenerSet = std::uint64_t;
constexpr int max_listeners = 64;

inline bool same_listener(const ListenerApi& a, const ListenerApi& b) {
  return a.active == b.active && a.push == b.push && a.pop == b.pop;
}

/// Keeps `dlclose` from unmapping the object that holds `function`.
template <class Function>
void keep_code_loaded(Function* function) {
  Dl_info object{};
  if (dladdr(reinterpret_cast<void*>(function), &object) == 0) return;
  // Fails for the executable, which stays anyway; the application must not see that error.
  if (dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) {
    dlerror();  // NOLINT(concurrency-mt-unsafe): the error is per thread
  }
}

/// Sends ranges to `api` from now on. Adding it again has no effect. Its code stays loaded for
/// good, since another thread may be about to call it. False if a function is missing, or if
/// `max_listeners` different ones have been added before. Any thread may call this.
inline bool add_listener(const ListenerApi& api) {
  if (api.active == nullptr || api.push == nullptr || api.pop == nullptr) return false;
  keep_code_loaded(api.active);
  keep_code_loaded(api.push);
  keep_code_loaded(api.pop);
  Listener** link = &process_state().listeners;
  for (int position = 0; position < max_listeners; ++position) {
    Listener* listener = load_shared(*link);
    if (listener == nullptr) {
      auto* fresh = new Listener{sizeof(Listener), nullptr, 1, api};
      if (__atomic_compare_exchange_n(link, &listener, fresh, false, __ATOMIC_ACQ_REL,
                                      __ATOMIC_ACQUIRE)) {
        return true;
      }
      delete fresh;  // `listener` is now the one that another thread put here first
    }
    if (same_listener(listener->api, api)) {
      store_shared(listener->enabled, 1);
      return true;
    }
    link = &listener->next;
  }
  return false;
}

/// Sends no more ranges to `api`. Does not wait: a range that another thread is just opening may
/// still reach it, and those already pushed are popped. Any thread may call this.
inline void remove_listener(const ListenerApi& api) {
  for (Listener* at = load_shared(process_state().listeners); at != nullptr;
       at = load_shared(at->next)) {
    if (same_listener(at->api, api)) store_shared(at->enabled, 0);
  }
}

inline ListenerSet active_listeners() {
  ListenerSet active = 0;
  ListenerSet bit = 1;
  for (Listener* at = load_shared(process_state().listeners); at != nullptr;
       at = load_shared(at->next)) {
    if (load_shared(at->enabled) != 0 && at->api.active()) active |= bit;
    bit <<= 1U;
  }
  return active;
}

template <class Visit>
void for_each_listener(ListenerSet set, Visit visit) {
  for (Listener* at = load_shared(process_state().listeners); set != 0;
       at = load_shared(at->next)) {
    if ((set & 1U) != 0) visit(at->api);
    set >>= 1U;
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
