// Buffers for CUPTI's records. They are reused, since a launch pays for each fresh page.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Any thread may use it. It has no lock, which a fork could leave held.
class BufferPool {
 public:
  /// Older versions of CUPTI crash on a null buffer, so this shrinks before it gives none.
  std::uint8_t* take(std::size_t& size) {
    size = full_size;
    for (auto& spare : spares_) {
      if (std::uint8_t* buffer = spare.exchange(nullptr)) return buffer;
    }
    for (; size >= 1024; size /= 4) {
      if (void* buffer = std::malloc(size)) return static_cast<std::uint8_t*>(buffer);
    }
    return nullptr;
  }

  void give_back(std::uint8_t* buffer, std::size_t size) {
    for (auto& spare : spares_) {
      std::uint8_t* none = nullptr;
      if (size == full_size && spare.compare_exchange_strong(none, buffer)) return;
    }
    std::free(buffer);
  }

  void release() {
    for (auto& spare : spares_) std::free(spare.exchange(nullptr));
  }

 private:
  static constexpr std::size_t full_size = std::size_t{1} << 20U;

  std::atomic<std::uint8_t*> spares_[16] = {};
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
