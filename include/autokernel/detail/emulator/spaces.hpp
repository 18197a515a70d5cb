// Classifies an emulated kernel's address as global, shared or other memory.
#pragma once

#include <autokernel/detail/base/elf.hpp>
#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/emulator/block.hpp>
#include <autokernel/detail/emulator/grid.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

/// For one worker.
class Spaces {
 public:
  /// Finds the `__shared__` variables, which are thread-local. The loader allocates a shared
  /// object's thread-locals only when the thread first uses one.
  void find_shared_memory() {
    shared_ = {{reinterpret_cast<std::uintptr_t>(dynamic_shared), dynamic_shared_bytes}};
    elf::find_object([&](const elf::LoadedObject& object) {
      for (int i = 0; i < object.segment_count; ++i) {
        if (object.segments[i].holds_thread_locals() && object.thread_locals != 0)
          shared_.push_back({object.thread_locals, object.segments[i].size});
      }
      return false;
    });
  }

  [[nodiscard]] Space of(const void* address) const {
    if (address == nullptr || running_block->is_local(address)) return Space::other;
    for (const Span& span : shared_) {
      if (reinterpret_cast<std::uintptr_t>(address) - span.start < span.bytes) return Space::shared;
    }
    return Space::global;
  }

 private:
  struct Span {
    std::uintptr_t start;
    std::size_t bytes;
  };

  std::vector<Span> shared_;
};

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END
