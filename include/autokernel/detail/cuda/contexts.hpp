// Finds the CUDA contexts that the application uses. Call into the driver only on a helper thread.
#pragma once

#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/cuda/driver.hpp>

#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline void add_context(std::vector<Handle>& contexts, Handle context) {
  if (context != nullptr) insert_unique(contexts, context);
}

inline bool has_primary_context(const Driver& driver, int device) {
  unsigned flags = 0;
  int active = 0;
  return driver.primary_state(device, &flags, &active) == 0 && active != 0;
}

/// The primary contexts that exist already. Creates none on a device that is not in use.
inline std::vector<Handle> primary_contexts(const Driver& driver) {
  std::vector<Handle> contexts;
  int devices = 0;
  if (driver.device_count(&devices) != 0) return contexts;
  for (int device = 0; device < devices; ++device) {
    Handle context = nullptr;
    if (has_primary_context(driver, device) && driver.retain_primary(&context, device) == 0) {
      contexts.push_back(context);
      driver.release_primary(device);
    }
  }
  return contexts;
}

/// Tests by creating an event. After a reset, a context stays current on its threads and still
/// reports its device, so neither of those shows that it is gone.
inline bool is_alive(const Driver& driver, Handle context) {
  Handle event = nullptr;
  return context != nullptr && driver.set_context(context) == 0 &&
         driver.create_event(&event, cu::untimed_event) == 0 && driver.destroy_event(event) == 0;
}

/// Empty if unknown.
inline std::string gpu_name(const Driver& driver, int device) {
  char name[256] = {};
  return driver.device_name(name, sizeof name - 1, device) == 0 ? name : "";
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
