// Sends ranges to the NVTX domain "autokernel", for Nsight Systems and other tools.
//
// NVTX's headers may be on the include path of only some of a program's translation units. Those
// define a weak table of functions. All units read the table, and its address is null if none
// defined it.
#pragma once

#include <autokernel/detail/process/process_state.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct NvtxApi {
  void* (*create_domain)(const char* name);  ///< null if no tool is attached
  void (*push)(void* domain, const char* name);
  void (*pop)(void* domain);
};

/// Each shared object has its own, as it has its own NVTX state.
AK_DETAIL_PER_OBJECT __attribute__((weak)) extern const NvtxApi nvtx_api;

struct NvtxDomain {
  const NvtxApi* api;
  void* handle;
};

/// Null until this object has looked for an NVTX tool and found none. From then on it points to the
/// process state, so that a range with no sink learns both facts from one load.
AK_DETAIL_PER_OBJECT inline const ProcessState* state_without_nvtx = nullptr;

AK_DETAIL_PER_OBJECT inline NvtxDomain probe_nvtx() {
  // Without `volatile`, a compiler that sees the definition warns that it cannot be null.
  const NvtxApi* volatile api = &nvtx_api;
  void* handle = api == nullptr ? nullptr : api->create_domain("autokernel");
  if (handle == nullptr) store_shared(state_without_nvtx, &process_state());
  return {api, handle};
}

/// Our domain, or null if no tool is attached. The first call initialises NVTX in this object.
AK_DETAIL_PER_OBJECT inline const NvtxDomain* nvtx_domain() {
  static const NvtxDomain domain = probe_nvtx();
  return domain.handle == nullptr ? nullptr : &domain;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END

// NVTX 3's header does not compile after NVTX 2's.
#if __has_include(<nvtx3/nvToolsExt.h>) && !defined(AUTOKERNEL_DISABLE) && \
    !defined(NVTX_DISABLE) && !defined(NVTX_NO_IMPL) && (!defined(NVTX_VERSION) || NVTX_VERSION >= 3)
#include <nvtx3/nvToolsExt.h>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

AK_DETAIL_PER_OBJECT inline void* nvtx_create_domain(const char* name) {
  return nvtxDomainCreateA(name);
}

AK_DETAIL_PER_OBJECT inline void nvtx_push(void* domain, const char* name) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = sizeof event;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name;
  nvtxDomainRangePushEx(static_cast<nvtxDomainHandle_t>(domain), &event);
}

AK_DETAIL_PER_OBJECT inline void nvtx_pop(void* domain) {
  nvtxDomainRangePop(static_cast<nvtxDomainHandle_t>(domain));
}

// NOLINTBEGIN(misc-definitions-in-headers): weak, so the linker keeps one
extern AK_DETAIL_PER_OBJECT __attribute__((weak))
const NvtxApi nvtx_api{nvtx_create_domain, nvtx_push, nvtx_pop};
// NOLINTEND(misc-definitions-in-headers)

}  // namespace detail
AK_DETAIL_NAMESPACE_END
#endif
