#include <ptx/cubin.hpp>

#include <ptx/elfutils.hpp>
#include <ptx/module.hpp>

#include <autokernel/detail/analysis/vendors.hpp>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <unordered_map>
#include <utility>

namespace ptx {
namespace {

constexpr std::string_view ptx_section = ".nv_debug_ptx_txt";

const Elfutils& elfutils() {
  static const auto* const loaded = new Elfutils;
  if (!loaded->is_complete || loaded->elf_version(EV_CURRENT) == EV_NONE)
    throw Unsupported("libdw.so.1, of elfutils 0.186 or later, is missing. Install libdw1");
  return *loaded;
}

/// An ELF file in memory.
class Image {
 public:
  explicit Image(std::string_view bytes)
      : bytes_(bytes),
        elf_(elfutils().elf_memory(bytes_.data(), bytes_.size()), elfutils().elf_end) {
    const Elfutils& api = elfutils();
    std::size_t names = 0;
    if (!elf_ || api.elf_getshdrstrndx(elf_.get(), &names) != 0) fail();
    for (Elf_Scn* section = nullptr; (section = api.elf_nextscn(elf_.get(), section)) != nullptr;) {
      Elf64_Shdr* header = api.elf64_getshdr(section);
      const char* name =
          header != nullptr ? api.elf_strptr(elf_.get(), names, header->sh_name) : nullptr;
      if (name == nullptr) fail();
      sections.emplace(name, header);
      names_.emplace_back(name);
    }
  }

  [[noreturn]] static void fail() { throw Unsupported("its cubin cannot be read"); }

  [[nodiscard]] Elf* elf() const { return elf_.get(); }

  /// Empty if there is no such section.
  [[nodiscard]] std::string_view contents(std::string_view name) const {
    const auto found = sections.find(name);
    if (found == sections.end()) return {};
    const Elf64_Shdr& header = *found->second;
    if (header.sh_offset > bytes_.size() || header.sh_size > bytes_.size() - header.sh_offset)
      fail();
    return std::string_view(bytes_).substr(header.sh_offset, header.sh_size);
  }

  struct Symbol {
    std::string_view name;
    std::string_view section;
    std::uint64_t offset;
    bool is_section;
  };

  [[nodiscard]] std::size_t symbol_count() const {
    return contents(".symtab").size() / sizeof(Elf64_Sym);
  }

  [[nodiscard]] Symbol symbol_at(std::uint64_t position) const {
    Elf64_Sym symbol{};
    if (position >= symbol_count()) fail();
    std::memcpy(&symbol, contents(".symtab").data() + (position * sizeof symbol), sizeof symbol);
    std::string_view name = contents(".strtab");
    name.remove_prefix(std::min<std::size_t>(symbol.st_name, name.size()));
    return {name.substr(0, name.find('\0')),
            symbol.st_shndx < names_.size() ? names_[symbol.st_shndx] : "", symbol.st_value,
            ELF64_ST_TYPE(symbol.st_info) == STT_SECTION};
  }

  /// The machine code of the function with this position in the symbol table.
  [[nodiscard]] std::string_view code_of(std::uint64_t position) const {
    const Symbol symbol = symbol_at(position);
    const std::string_view section = contents(symbol.section);
    return section.substr(std::min(symbol.offset, section.size()));
  }

  /// Each function's rows begin at address 0, with a relocation. This gives function `n` the
  /// addresses from (n + 1) << 32, and returns the symbol of each.
  std::vector<std::uint64_t> relocate(const std::string& table) {
    const bool has_addends = sections.count(".rela" + table) != 0;
    std::string_view entries = contents((has_addends ? ".rela" : ".rel") + table);
    const std::size_t entry_bytes = has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    std::map<std::uint64_t, Elf64_Rela> by_offset;
    for (Elf64_Rela entry{}; entries.size() >= entry_bytes; entries.remove_prefix(entry_bytes)) {
      std::memcpy(&entry, entries.data(), entry_bytes);
      by_offset[entry.r_offset] = entry;
    }
    const std::string_view target = contents(table);
    std::vector<std::uint64_t> symbols;
    for (const auto& [offset, entry] : by_offset) {
      std::uint64_t address = 0;
      if (target.size() < sizeof address || offset > target.size() - sizeof address) fail();
      char* place = bytes_.data() + (target.data() - bytes_.data()) + offset;
      symbols.push_back(ELF64_R_SYM(entry.r_info));
      std::memcpy(&address, place, sizeof address);
      address += (symbols.size() << 32U) + static_cast<std::uint64_t>(entry.r_addend);
      std::memcpy(place, &address, sizeof address);
    }
    return symbols;
  }

  std::map<std::string_view, Elf64_Shdr*> sections;

 private:
  std::string bytes_;
  std::vector<std::string_view> names_ = {""};  ///< of the sections, in order
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
};

bool is_library_file(std::string_view path) {
  return autokernel::detail::contains_any(
      path,
      "-linux/include/ /cuda/include/ /usr/include/ /site-packages/nvidia/ /triton/language/ "
      "/_inductor/runtime/ /cupy/_core/include/");
}

/// By the function's symbol, and the offset in it.
using Rows = std::multimap<std::pair<std::uint64_t, std::uint32_t>, SourceLine>;

void add_rows(Dwarf_Lines_s* lines, std::size_t count, const std::vector<std::uint64_t>& symbols,
              Rows& rows) {
  const Elfutils& api = elfutils();
  std::unordered_map<const Dwarf_Line_s*, std::size_t> positions;
  std::vector<SourceLine> sequence;  // the rows of one function so far
  for (std::size_t at = 0; at < count; ++at) {
    Dwarf_Line_s* line = api.dwarf_onesrcline(lines, at);
    positions[line] = at;
    std::uint64_t address = 0;
    int number = 0;
    bool is_end = false;
    api.dwarf_lineaddr(line, &address);
    api.dwarf_lineno(line, &number);
    api.dwarf_lineendsequence(line, &is_end);
    if (is_end) sequence.clear();
    if (is_end || (address >> 32U) - 1 >= symbols.size()) continue;
    const char* file = api.dwarf_linesrc(line, nullptr, nullptr);
    SourceLine source{file != nullptr ? file : "", static_cast<std::uint32_t>(number)};
    // The row of the call counts from the start of the function, but libdw takes it to count from
    // the start of the table.
    const auto caller = positions.find(api.dwarf_linecontext(lines, line));
    if (is_library_file(source.file) && caller != positions.end() &&
        caller->second < sequence.size())
      source = sequence[caller->second];
    sequence.push_back(source);
    rows.emplace(std::pair(symbols[(address >> 32U) - 1], static_cast<std::uint32_t>(address)),
                 source);
  }
}

Rows rows_of(std::string_view cubin, const std::string& table) {
  const Elfutils& api = elfutils();
  Image image(cubin);
  const std::vector<std::uint64_t> symbols = image.relocate(table);
  if (symbols.empty()) throw Unsupported("the PTX that it was built from has no source lines");
  if (image.sections.count(".debug_line") == 0) Image::fail();
  // libdw reads only the section of that name.
  std::swap(image.sections.at(table)->sh_name, image.sections.at(".debug_line")->sh_name);
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(api.dwarf_begin_elf(image.elf(), 0, nullptr),
                                                      api.dwarf_end);
  Rows rows;
  Dwarf_CU* unit = nullptr;
  Dwarf_Lines_s* lines = nullptr;
  std::size_t count = 0;
  for (std::uint64_t offset = 0; api.dwarf_next_lines(dwarf.get(), offset, &offset, &unit, nullptr,
                                                      nullptr, &lines, &count) == 0;) {
    add_rows(lines, count, symbols, rows);
  }
  if (rows.empty()) Image::fail();
  return rows;
}

/// From Volta on, an instruction has 16 bytes, and its lowest 9 bits say what it does. NVIDIA does
/// not document them, so the tests check them for each generation that `twin_of` accepts.
void add_instructions(std::string_view bytes, MachineCode& code) {
  constexpr std::size_t instruction_bytes = 16;
  enum Opcode : std::uint8_t { fadd = 0x21, ffma = 0x23, dadd = 0x29, dfma = 0x2B };
  for (; bytes.size() >= instruction_bytes; bytes.remove_prefix(instruction_bytes)) {
    const unsigned opcode =
        static_cast<unsigned char>(bytes[0]) | (static_cast<unsigned>(bytes[1]) & 1U) << 8U;
    code.exists = true;
    code.has_sum |= opcode == fadd || opcode == dadd;
    code.has_fused |= opcode == ffma || opcode == dfma;
  }
}

}  // namespace

CubinSummary summary_of(std::string_view cubin) {
  CubinSummary summary;
  const Image image(cubin);
  for (const auto& section : image.sections) {
    std::string_view name = section.first;
    summary.has_ptx |= autokernel::detail::names::starts_with(name, ptx_section);
    if (autokernel::detail::names::consume(name, ".text.")) summary.functions.emplace_back(name);
  }
  for (std::size_t at = 0; summary.has_ptx && at < image.symbol_count(); ++at) {
    const Image::Symbol symbol = image.symbol_at(at);
    if (!symbol.is_section && autokernel::detail::names::listed(
                                  symbol.section, ".nv.global .nv.global.init .nv.constant3"))
      summary.variables.emplace_back(symbol.name);
  }
  return summary;
}

LineTable::LineTable(std::string_view cubin) {
  const Image image(cubin);
  for (const auto& [address, source] : rows_of(cubin, ".debug_line")) {
    // A function that was not inlined lies in the section of the kernel that calls it.
    const Image::Symbol symbol = image.symbol_at(address.first);
    std::string_view kernel = symbol.section;
    autokernel::detail::names::consume(kernel, ".text.");
    rows_[{std::string(kernel), symbol.offset + address.second}] = source;
  }
}

SourceLine LineTable::source_at(const std::string& function, std::uint64_t offset) const {
  const auto after = rows_.upper_bound({function, offset});
  const bool is_known = after != rows_.begin() && std::prev(after)->first.first == function;
  return is_known ? std::prev(after)->second : SourceLine{};
}

DebugInfo::DebugInfo(std::string_view cubin) {
  const Image image(cubin);
  ptx_ = image.contents(ptx_section);
  // The linker gives each file's PTX a section with a suffix.
  if (ptx_.empty()) throw Unsupported("it was linked from several files. Build it without -rdc");
  std::replace(ptx_.begin(), ptx_.end(), '\0', '\n');
  std::vector<bool> is_blank(1);
  for (std::string_view rest = ptx_; !rest.empty();)
    is_blank.push_back(autokernel::detail::names::take_until(rest, '\n').empty());
  lines_.resize(is_blank.size());

  const Rows sources = rows_of(cubin, ".debug_line");
  const Rows rows = rows_of(cubin, ".nv_debug_line_sass");
  for (auto at = rows.begin(); at != rows.end(); ++at) {
    const auto& [address, row] = *at;
    if (row.line >= lines_.size()) continue;
    std::string_view code = image.code_of(address.first);
    if (const auto next = std::next(at); next != rows.end() && next->first.first == address.first)
      code = code.substr(0, next->first.second);
    add_instructions(code.substr(std::min<std::size_t>(address.second, code.size())),
                     lines_[row.line].code);

    const auto after = sources.upper_bound(address);
    if (after == sources.begin() || lines_[row.line].source != 0) continue;
    const auto& [start, source] = *std::prev(after);
    if (start.first != address.first || source.line == 0) continue;
    lines_[row.line].source = sources_.size();
    sources_.push_back(source);
  }
  fill_lines_without_code(is_blank);
}

/// A blank line stands where a `.loc` was. So a line has the source of another between the same
/// blank lines, or else of the one before.
void DebugInfo::fill_lines_without_code(const std::vector<bool>& is_blank) {
  for (std::size_t at = lines_.size() - 1; at > 1; --at) {
    if (!is_blank[at] && !is_blank[at - 1] && lines_[at - 1].source == 0)
      lines_[at - 1].source = lines_[at].source;
  }
  for (std::size_t at = 1; at < lines_.size(); ++at) {
    if (lines_[at].source != 0) continue;
    lines_[at].source = lines_[at - 1].source;
    lines_[at].code.is_source_guessed = is_blank[at] || lines_[at - 1].code.is_source_guessed;
  }
}

}  // namespace ptx
