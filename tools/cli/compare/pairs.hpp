// Matches the kernels, sites and loops of one profile with those of another.
#pragma once

#include <cli/library.hpp>

#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/names/kernel_name.hpp>
#include <autokernel/detail/names/text.hpp>

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace command::compare {

namespace names = detail::names;

inline constexpr std::size_t unpaired = names::npos;

/// The keys by which an item can be matched, strictest first. An empty key matches nothing.
using Keys = std::vector<std::string>;

/// For each of `ours`, its position in `theirs` or `unpaired`. Key by key, two unpaired items are
/// paired if no other unpaired item has that key. For the first `ordered_keys` keys, several items
/// may share the key if both sides have equally many, and they are then paired in order.
inline std::vector<std::size_t> pair_up(const std::vector<Keys>& ours,
                                        const std::vector<Keys>& theirs,
                                        std::size_t ordered_keys = 1) {
  std::vector<std::size_t> partners(ours.size(), unpaired);
  std::vector<bool> taken(theirs.size());
  for (std::size_t level = 0; !ours.empty() && level < ours[0].size(); ++level) {
    detail::NumberByName numbers;
    std::vector<std::pair<std::vector<std::size_t>, std::vector<std::size_t>>> groups;
    const auto group = [&](const Keys& keys) -> auto& {
      const std::size_t number = detail::number_of(numbers, keys[level]);
      return number < groups.size() ? groups[number] : groups.emplace_back();
    };
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (partners[i] == unpaired && !ours[i][level].empty()) group(ours[i]).first.push_back(i);
    }
    for (std::size_t i = 0; i < theirs.size(); ++i) {
      if (!taken[i]) group(theirs[i]).second.push_back(i);
    }
    for (const auto& [left, right] : groups) {
      if (left.size() != right.size() || (left.size() > 1 && level >= ordered_keys)) continue;
      for (std::size_t i = 0; i < left.size(); ++i) {
        partners[left[i]] = right[i];
        taken[right[i]] = true;
      }
    }
  }
  return partners;
}

inline std::string key_of(std::initializer_list<std::string_view> parts) {
  std::string key;
  for (const std::string_view part : parts) {
    for (const char byte : part) {
      if (byte != ' ' && byte != '\t' && byte != '\r' && byte != '\n') key += byte;
    }
    key += '\n';
  }
  return key;
}

/// Keys that match one kernel's name as different tools write it.
inline Keys name_keys(const std::string& name, const names::ParsedName& parts) {
  return {'=' + name, key_of({parts.scope, parts.function, parts.arguments, parts.parameters}),
          key_of({parts.scope, parts.function, parts.arguments}),
          key_of({parts.function, parts.arguments})};
}

/// Without the serial number that Triton and XLA append.
inline std::string_view without_serial(std::string_view function) {
  const std::size_t mark = function.find_last_not_of("0123456789");
  const bool has_serial = mark != names::npos && (function[mark] == '_' || function[mark] == '.');
  return has_serial ? function.substr(0, mark) : function;
}

/// As `name_keys`, but also matches a kernel whose template arguments or serial number changed.
inline Keys kernel_keys(const Kernel& kernel) {
  const names::KernelName name = names::read_name(kernel.name);
  Keys keys = name_keys(kernel.name, name.parsed);
  keys.push_back(key_of({name.parsed.scope, name.parsed.function, name.operation}));
  keys.push_back(key_of({without_serial(name.parsed.function), without_serial(name.operation)}));
  return keys;
}

/// How many of `line_keys`, from the first, hold the macro's text and no line number. Macros that
/// share such a key are paired in source order.
inline constexpr std::size_t ordered_line_keys = 7;

/// `kind` keeps a load from matching a store.
template <class Line>
Keys line_keys(const Line& line, std::string_view kind) {
  std::set<std::string> functions;
  for (const Origin& origin : line.splits)
    functions.insert(names::parse_name(origin.kernel).function);
  std::string kernels;
  for (const std::string& function : functions) kernels += function + ',';
  const std::string base = line.file.substr(line.file.rfind('/') + 1);
  const std::string number = std::to_string(line.line);
  const std::string text = key_of({kind, line.macro.empty() ? line.code : line.macro});
  const auto if_kernels = [&](const std::string& key) { return kernels.empty() ? "" : key; };
  return {key_of({text, line.code, kernels, line.file}),
          key_of({text, line.code, kernels, base}),
          key_of({text, kernels, base}),
          if_kernels(key_of({text, line.code, kernels})),
          key_of({text, line.code, base}),
          key_of({text, base}),
          if_kernels(key_of({text, kernels})),
          key_of({text, base, number, std::to_string(line.ordinal)}),
          if_kernels(key_of({kind, kernels, base})),
          if_kernels(key_of({kind, kernels, base, number}))};
}

template <class Line>
std::vector<const Line*> in_source_order(const std::vector<Line>& lines) {
  std::vector<const Line*> sorted;
  sorted.reserve(lines.size());
  for (const Line& line : lines) sorted.push_back(&line);
  std::sort(sorted.begin(), sorted.end(), [](const Line* a, const Line* b) {
    return std::tie(a->file, a->line, a->ordinal, a->macro) <
           std::tie(b->file, b->line, b->ordinal, b->macro);
  });
  return sorted;
}

}  // namespace command::compare
