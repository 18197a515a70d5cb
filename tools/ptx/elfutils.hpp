// The functions of libelf and libdw that we call. They are loaded at their first use, so that
// builds and other runs do not need them. tests/ptx checks these types against their headers.
#pragma once

#include <autokernel/detail/base/library.hpp>

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

struct Elf;
struct Elf_Scn;
struct Dwarf;
struct Dwarf_CU;
struct Dwarf_Files_s;
struct Dwarf_Line_s;
struct Dwarf_Lines_s;

namespace ptx {

struct Elfutils {
  /// It depends on libelf, so it finds those functions too.
  void* library = autokernel::detail::open_library("libdw.so.1");
  bool is_complete = library != nullptr;

  template <class Function>
  Function* find(const char* name) {
    void* function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) dlerror();
    is_complete &= function != nullptr;
    return reinterpret_cast<Function*>(function);
  }

#define AK_DETAIL_IMPORT(name, ...) std::add_pointer_t<__VA_ARGS__> name = find<__VA_ARGS__>(#name)

  AK_DETAIL_IMPORT(elf_version, unsigned(unsigned));
  AK_DETAIL_IMPORT(elf_memory, Elf*(char*, std::size_t));
  AK_DETAIL_IMPORT(elf_end, int(Elf*));
  AK_DETAIL_IMPORT(elf_getshdrstrndx, int(Elf*, std::size_t*));
  AK_DETAIL_IMPORT(elf_nextscn, Elf_Scn*(Elf*, Elf_Scn*));
  AK_DETAIL_IMPORT(elf64_getshdr, Elf64_Shdr*(Elf_Scn*));
  AK_DETAIL_IMPORT(elf_strptr, char*(Elf*, std::size_t, std::size_t));
  AK_DETAIL_IMPORT(dwarf_begin_elf, Dwarf*(Elf*, int, Elf_Scn*));
  AK_DETAIL_IMPORT(dwarf_end, int(Dwarf*));
  AK_DETAIL_IMPORT(dwarf_next_lines,
                   int(Dwarf*, std::uint64_t, std::uint64_t*, Dwarf_CU**, Dwarf_Files_s**,
                       std::size_t*, Dwarf_Lines_s**, std::size_t*));
  AK_DETAIL_IMPORT(dwarf_onesrcline, Dwarf_Line_s*(Dwarf_Lines_s*, std::size_t));
  AK_DETAIL_IMPORT(dwarf_lineaddr, int(Dwarf_Line_s*, std::uint64_t*));
  AK_DETAIL_IMPORT(dwarf_lineno, int(Dwarf_Line_s*, int*));
  AK_DETAIL_IMPORT(dwarf_lineendsequence, int(Dwarf_Line_s*, bool*));
  AK_DETAIL_IMPORT(dwarf_linesrc, const char*(Dwarf_Line_s*, std::uint64_t*, std::uint64_t*));
  /// Follows NVIDIA's records of inlining. From elfutils 0.186.
  AK_DETAIL_IMPORT(dwarf_linecontext, Dwarf_Line_s*(Dwarf_Lines_s*, Dwarf_Line_s*));

#undef AK_DETAIL_IMPORT
};

}  // namespace ptx
