// The parts of 64-bit ELF and of the dynamic loader that we use. <elf.h> and <link.h> would bring
// thousands of macros into the user's code, such as PT_LOAD and EM_NONE. A test compares these with
// them.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <cstddef>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::elf {

static_assert(sizeof(void*) == 8, "autokernel needs a 64-bit target, as CUDA does");

struct FileHeader {
  unsigned char unread[40];
  std::uint64_t sections_offset;
  unsigned char unread_too[12];
  std::uint16_t section_count;
  std::uint16_t names_section;
};

struct Section {
  std::uint32_t name, type;
  std::uint64_t flags, address, offset, size;
  std::uint32_t link, info;
  std::uint64_t alignment, entry_size;

  [[nodiscard]] bool holds_symbols() const { return type == 2 || type == 11; }
};

struct Symbol {
  std::uint32_t name;
  unsigned char info, visibility;
  std::uint16_t section;
  std::uint64_t value, size;

  [[nodiscard]] bool is_function() const { return (info & 15U) == 2; }
};

struct Segment {
  std::uint32_t type, flags;
  std::uint64_t offset, address, physical_address, file_size, size, alignment;

  [[nodiscard]] bool holds_notes() const { return type == 4; }
  [[nodiscard]] bool holds_thread_locals() const { return type == 7; }
};

struct NoteHeader {
  std::uint32_t owner_size, data_size, type;
};

/// The leading members that `link_map` and `dl_phdr_info` have in common.
struct Mapping {
  std::uintptr_t base;
  const char* path;  ///< empty for the executable
};

struct LoadedObject {
  Mapping mapping;
  const Segment* segments;
  std::uint16_t segment_count;
  std::uint64_t unread[3];
  std::uintptr_t thread_locals;  ///< the calling thread's; 0 until it has any
};

int iterate_objects(int (*visit)(const LoadedObject*, std::size_t, void*),
                    void* data) __asm__("dl_iterate_phdr");

/// Calls `visit(object)` for the executable and each shared object, until it returns true. The
/// loader's lock, which is recursive, is held throughout.
template <class Visit>
void find_object(Visit visit) {
  iterate_objects([](const LoadedObject* object, std::size_t,
                     void* data) { return (*static_cast<Visit*>(data))(*object) ? 1 : 0; },
                  &visit);
}

}  // namespace detail::elf
AK_DETAIL_NAMESPACE_END
