// Recognizes the CUDA calls that can block the host, by their names.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

enum class ApiKind : std::uint8_t {
  none,
  copy,
  stream_sync,
  device_sync,
  event_sync,
  allocation,
  free,
  pinned_allocation,
  pinned_free,
};

/// As in `ApiCall::kind`.
constexpr const char* kind_name(ApiKind kind) {
  constexpr const char* names[] = {"",           "copy call",  "stream sync", "device sync",
                                   "event sync", "allocation", "free",        "pinned allocation",
                                   "pinned free"};
  return names[static_cast<std::size_t>(kind)];
}

/// The inverse of `kind_name`.
inline ApiKind api_kind_named(std::string_view name) {
  auto kind = ApiKind::pinned_free;
  while (kind != ApiKind::none && name != kind_name(kind))
    kind = static_cast<ApiKind>(static_cast<int>(kind) - 1);
  return kind;
}

/// For a function of the driver, the runtime or HIP.
inline ApiKind api_kind_of(std::string_view function) {
  struct Prefix {
    std::string_view text;
    ApiKind kind;
  };
  // The first that matches wins.
  static constexpr Prefix prefixes[] = {{"Memcpy", ApiKind::copy},
                                        {"StreamSynchronize", ApiKind::stream_sync},
                                        {"CtxSynchronize", ApiKind::device_sync},
                                        {"DeviceSynchronize", ApiKind::device_sync},
                                        {"EventSynchronize", ApiKind::event_sync},
                                        {"MemAllocHost", ApiKind::pinned_allocation},
                                        {"MemHostAlloc", ApiKind::pinned_allocation},
                                        {"MemHostRegister", ApiKind::pinned_allocation},
                                        {"MallocHost", ApiKind::pinned_allocation},
                                        {"HostAlloc", ApiKind::pinned_allocation},
                                        {"HostMalloc", ApiKind::pinned_allocation},
                                        {"HostRegister", ApiKind::pinned_allocation},
                                        {"MemFreeHost", ApiKind::pinned_free},
                                        {"MemHostUnregister", ApiKind::pinned_free},
                                        {"FreeHost", ApiKind::pinned_free},
                                        {"HostFree", ApiKind::pinned_free},
                                        {"HostUnregister", ApiKind::pinned_free},
                                        {"MemAlloc", ApiKind::allocation},
                                        {"MemCreate", ApiKind::allocation},
                                        {"Malloc", ApiKind::allocation},
                                        {"MemFree", ApiKind::free},
                                        {"MemRelease", ApiKind::free},
                                        {"Free", ApiKind::free}};
  while (!function.empty() && function.front() >= 'a') function.remove_prefix(1);  // "cu", "cuda"
  if (function.empty()) return ApiKind::none;
  for (const Prefix& prefix : prefixes) {
    // The first letter spares most calls of memcmp.
    if (function[0] == prefix.text[0] && function.substr(0, prefix.text.size()) == prefix.text)
      return prefix.kind;
  }
  return ApiKind::none;
}

/// For a call into the driver, whose allocating functions have their size second.
inline std::uint64_t allocated_bytes(ApiKind kind, std::string_view function,
                                     const void* parameters) {
  if (kind != ApiKind::allocation && kind != ApiKind::pinned_allocation) return 0;
  const auto* sizes = static_cast<const std::size_t*>(parameters);
  return function.substr(0, 15) == "cuMemAllocPitch" ? sizes[2] * sizes[3] : sizes[1];
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
