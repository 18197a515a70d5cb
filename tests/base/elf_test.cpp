// Compares our copies of the ELF structures and constants with those of the system.
#include <autokernel/detail/base/elf.hpp>
#include <autokernel/detail/emulator/symbol.hpp>

#if defined(PT_LOAD) || defined(EM_NONE)
#error "the library brings in the macros of <elf.h>"
#endif

#include <doctest/doctest.h>
#include <link.h>

#include <cstddef>

namespace elf = autokernel::detail::elf;

#define CHECK_FIELD(Ours, ours, Theirs, theirs)            \
  CHECK(offsetof(Ours, ours) == offsetof(Theirs, theirs)); \
  CHECK(sizeof(Ours::ours) == sizeof(Theirs::theirs))

// NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers
TEST_CASE("our ELF structures are the system's") {
  CHECK(sizeof(elf::FileHeader) == sizeof(Elf64_Ehdr));
  CHECK_FIELD(elf::FileHeader, sections_offset, Elf64_Ehdr, e_shoff);
  CHECK_FIELD(elf::FileHeader, section_count, Elf64_Ehdr, e_shnum);

  CHECK(sizeof(elf::Section) == sizeof(Elf64_Shdr));
  CHECK_FIELD(elf::Section, type, Elf64_Shdr, sh_type);
  CHECK_FIELD(elf::Section, offset, Elf64_Shdr, sh_offset);
  CHECK_FIELD(elf::Section, size, Elf64_Shdr, sh_size);
  CHECK_FIELD(elf::Section, link, Elf64_Shdr, sh_link);

  CHECK(sizeof(elf::Symbol) == sizeof(Elf64_Sym));
  CHECK_FIELD(elf::Symbol, name, Elf64_Sym, st_name);
  CHECK_FIELD(elf::Symbol, info, Elf64_Sym, st_info);
  CHECK_FIELD(elf::Symbol, value, Elf64_Sym, st_value);

  CHECK(sizeof(elf::Segment) == sizeof(Elf64_Phdr));
  CHECK_FIELD(elf::Segment, type, Elf64_Phdr, p_type);
  CHECK_FIELD(elf::Segment, address, Elf64_Phdr, p_vaddr);
  CHECK_FIELD(elf::Segment, size, Elf64_Phdr, p_memsz);
  CHECK_FIELD(elf::Segment, alignment, Elf64_Phdr, p_align);

  CHECK(sizeof(elf::NoteHeader) == sizeof(Elf64_Nhdr));
  CHECK_FIELD(elf::NoteHeader, owner_size, Elf64_Nhdr, n_namesz);
  CHECK_FIELD(elf::NoteHeader, type, Elf64_Nhdr, n_type);

  CHECK_FIELD(elf::Mapping, base, link_map, l_addr);
  CHECK_FIELD(elf::Mapping, path, link_map, l_name);
  CHECK_FIELD(elf::Mapping, base, dl_phdr_info, dlpi_addr);
  CHECK_FIELD(elf::LoadedObject, segments, dl_phdr_info, dlpi_phdr);
  CHECK_FIELD(elf::LoadedObject, segment_count, dl_phdr_info, dlpi_phnum);
  CHECK_FIELD(elf::LoadedObject, thread_locals, dl_phdr_info, dlpi_tls_data);
}
// NOLINTEND(bugprone-sizeof-expression)

TEST_CASE("our ELF constants are the system's") {
  for (unsigned type = 0; type < 16; ++type) {
    elf::Section section{};
    elf::Segment segment{};
    elf::Symbol symbol{};
    section.type = segment.type = type;
    symbol.info = static_cast<unsigned char>(ELF64_ST_INFO(STB_WEAK, type));
    CHECK(section.holds_symbols() == (type == SHT_SYMTAB || type == SHT_DYNSYM));
    CHECK(segment.holds_notes() == (type == PT_NOTE));
    CHECK(segment.holds_thread_locals() == (type == PT_TLS));
    CHECK(symbol.is_function() == (type == STT_FUNC));
  }
}
