// Buffers for CUPTI's records. They are reused, since page faults in a new one slow launches down.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Thread-safe without a lock, which a forked child could inherit locked.
class BufferPool {
 public:
  /// Older versions of CUPTI crash on a null buffer, so try smaller sizes if memory is short.
  std::uint8_t* take(std::size_t& size) {
    size = full_size;
    for (auto& slot : free_buffers_) {
      if (std::uint8_t* buffer = slot.exchange(nullptr)) return buffer;
    }
    for (; size >= 1024; size /= 4) {
      if (void* buffer = std::malloc(size)) return static_cast<std::uint8_t*>(buffer);
    }
    return nullptr;
  }

  void give_back(std::uint8_t* buffer, std::size_t size) {
    for (auto& slot : free_buffers_) {
      std::uint8_t* none = nullptr;
      if (size == full_size && slot.compare_exchange_strong(none, buffer)) return;
    }
    std::free(buffer);
  }

  /// Frees the unused buffers, except for at most `kept`.
  void release(std::size_t kept) {
    for (std::size_t i = kept; i < std::size(free_buffers_); ++i)
      std::free(free_buffers_[i].exchange(nullptr));
  }

 private:
  static constexpr std::size_t full_size = std::size_t{1} << 20U;

  std::atomic<std::uint8_t*> free_buffers_[16] = {};
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
