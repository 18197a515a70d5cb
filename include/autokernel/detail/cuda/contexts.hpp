// Finding the CUDA contexts that the application uses. Call these aside.
#pragma once

#include <autokernel/detail/cuda/driver.hpp>

#include <algorithm>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline void add_context(std::vector<Handle>& contexts, Handle context) {
  if (context != nullptr &&
      std::find(contexts.begin(), contexts.end(), context) == contexts.end()) {
    contexts.push_back(context);
  }
}

/// Those that exist already: a device that the application has not used is left alone.
inline std::vector<Handle> primary_contexts(const Driver& driver) {
  std::vector<Handle> contexts;
  int devices = 0;
  if (driver.device_count(&devices) != 0) return contexts;
  for (int device = 0; device < devices; ++device) {
    unsigned flags = 0;
    int active = 0;
    Handle context = nullptr;
    if (driver.primary_state(device, &flags, &active) == 0 && active != 0 &&
        driver.retain_primary(&context, device) == 0) {
      contexts.push_back(context);
      driver.release_primary(device);
    }
  }
  return contexts;
}

/// A context that has been reset stays current on its threads, and still names its device.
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
