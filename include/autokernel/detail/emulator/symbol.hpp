// Finds a kernel's mangled name, as a GPU would report it. dladdr finds only exported functions, so
// this reads the symbol table of the file that the kernel was loaded from.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/base/elf.hpp>

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

/// Returns nothing unless all `count` items can be read.
template <class T>
std::vector<T> read_items(std::FILE* file, std::uint64_t offset, std::uint64_t count) {
  if (std::fseek(file, 0, SEEK_END) != 0) return {};
  const auto size = static_cast<std::uint64_t>(std::ftell(file));
  if (count == 0 || offset > size || count > (size - offset) / sizeof(T)) return {};
  std::vector<T> items(count);
  const bool is_whole = std::fseek(file, static_cast<long>(offset), SEEK_SET) == 0 &&
                        std::fread(items.data(), sizeof(T), count, file) == count;
  return is_whole ? items : std::vector<T>();
}

inline std::string function_in(std::FILE* file, std::uintptr_t address) {
  const auto header = read_items<elf::FileHeader>(file, 0, 1);
  if (header.empty()) return "";
  const auto sections =
      read_items<elf::Section>(file, header[0].sections_offset, header[0].section_count);
  for (const elf::Section& table : sections) {
    if (!table.holds_symbols() || table.link >= sections.size()) continue;
    for (const elf::Symbol& symbol :
         read_items<elf::Symbol>(file, table.offset, table.size / sizeof(elf::Symbol))) {
      if (symbol.value != address || !symbol.is_function()) continue;
      auto names = read_items<char>(file, sections[table.link].offset, sections[table.link].size);
      if (symbol.name >= names.size()) return "";
      names.push_back('\0');
      const std::string name = &names[symbol.name];
      return name.substr(0, name.find('.'));  // without what link-time optimisation adds
    }
  }
  return "";
}

/// Empty if the file is stripped or gone.
inline std::string symbol_at(const void* function) {
  Dl_info info{};
  elf::Mapping* object = nullptr;
  dladdr1(function, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_program = object == nullptr || *object->path == '\0';
  const std::pair<std::string, std::uintptr_t> place(
      is_program ? "/proc/self/exe" : object->path,
      reinterpret_cast<std::uintptr_t>(function) - (object != nullptr ? object->base : 0));

  static std::mutex mutex;
  static auto& known = *new std::map<std::pair<std::string, std::uintptr_t>,
                                     std::string>;  // launches may follow exit()
  const std::lock_guard<std::mutex> lock(mutex);
  const auto [entry, is_new] = known.try_emplace(place);
  if (std::FILE* file = is_new ? std::fopen(place.first.c_str(), "rbe") : nullptr) {
    entry->second = function_in(file, place.second);
    static_cast<void>(std::fclose(file));
  }
  return entry->second;
}

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END
