// Who hears of a range: the session, an NVTX tool and the listeners.
#pragma once

#include <autokernel/core/hub.hpp>
#include <autokernel/core/listeners.hpp>
#include <autokernel/core/recorder_api.hpp>
#include <autokernel/ops/nvtx.hpp>

#include <cstddef>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Those who were active as a range opened. The same ones hear it close, whatever has changed.
class Audience {
 public:
  /// False if `now()` would surely be empty. These few loads are all that an idle range costs.
  AK_DETAIL_PER_OBJECT static bool possible() {
    const Hub& shared = hub();
    return load_shared(shared.recording) != 0 || load_shared(shared.listeners) != nullptr ||
           load_shared(nvtx_ruled_out) == 0;
  }

  AK_DETAIL_PER_OBJECT static Audience now() {
    Audience audience;
    if (load_shared(hub().recording) != 0) audience.recorder_ = load_shared(hub().recorder);
    audience.nvtx_ = nvtx_domain();
    audience.listeners_ = active_listeners();
    return audience;
  }

  [[nodiscard]] bool empty() const {
    return recorder_ == nullptr && nvtx_ == nullptr && listeners_ == 0;
  }

  /// `name[size]` must be a zero byte.
  void push(const char* name, std::size_t size) const {
    if (recorder_ != nullptr) recorder_->push(name, size);
    if (nvtx_ != nullptr) nvtx_->api->push(nvtx_->handle, name);
    for_each_listener(listeners_, [&](const ListenerApi& listener) { listener.push(name, size); });
  }

  __attribute__((noinline)) void pop() const {
    for_each_listener(listeners_, [](const ListenerApi& listener) { listener.pop(); });
    if (nvtx_ != nullptr) nvtx_->api->pop(nvtx_->handle);
    if (recorder_ != nullptr) recorder_->pop();
  }

 private:
  const RecorderApi* recorder_ = nullptr;
  const NvtxDomain* nvtx_ = nullptr;
  ListenerSet listeners_ = 0;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
