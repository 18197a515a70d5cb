// The detailed label of a kernel that no rule matches: `function<arguments>`, shortened in steps.
#pragma once

#include <autokernel/detail/names/arguments.hpp>
#include <autokernel/detail/names/kernel_name.hpp>
#include <autokernel/detail/names/text.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

/// The leaves of one kind, separated by spaces. Types and names are given once each.
inline std::string list_leaves(const std::vector<Leaf>& leaves, Leaf::Kind kind) {
  std::string list;
  for (const Leaf& leaf : leaves) {
    if (leaf.kind != kind) continue;
    if (kind == Leaf::Kind::number || !listed(leaf.text, list)) join(list, " ", leaf.text);
  }
  return list;
}

/// The flags as one word: `TFF`, or as the bits of a hexadecimal number when there are many.
inline std::string list_flags(const std::vector<Leaf>& leaves) {
  constexpr std::size_t max_letters = 6;
  std::string letters;
  for (const Leaf& leaf : leaves) {
    if (leaf.kind == Leaf::Kind::flag) letters += leaf.text;
  }
  if (letters.size() <= max_letters) return letters;
  std::string number = "0x";
  std::size_t digit = 0;
  for (std::size_t i = 0; i < letters.size(); ++i) {
    digit = ((digit * 2) + (letters[i] == 'T' ? 1 : 0)) % 16;
    if ((letters.size() - i) % 4 == 1) number += "0123456789abcdef"[digit];
  }
  return number;
}

inline std::string without_namespaces(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view word = take_while(text, is_identifier);
    if (word.empty()) {
      result += text[0];
      text.remove_prefix(1);
    } else if (!consume(text, "::")) {
      const std::string_view type = element_type(word);
      result += type.empty() || listed(word, "float double int long bool short char") ? word : type;
    }
  }
  return result;
}

/// Shortens `function` to `max_bytes`: first by dropping or abbreviating common words, then by
/// cutting out its middle.
inline std::string abbreviate(std::string_view function, std::size_t max_bytes) {
  std::string text(function);
  std::string_view edits =
      "CUDAKernel= _kernel= Kernel= _cuda= _codegen= vectorized=vec Vectorized=Vec backward=bwd "
      "Backward=Bwd forward=fwd Forward=Fwd attention=attn embedding=emb";
  while (text.size() > max_bytes && !edits.empty()) {
    std::string_view replacement = take_until(edits, ' ');
    const std::string_view word = take_until(replacement, '=');
    const std::size_t position = text.find(word);
    if (position != npos) text.replace(position, word.size(), replacement);
  }
  if (text.size() <= max_bytes) return text;
  std::size_t head = (max_bytes - 2) / 2;
  std::size_t tail = text.size() - (max_bytes - 2 - head);
  while (head > 0 && is_continuation(text[head])) --head;
  while (tail < text.size() && is_continuation(text[tail])) ++tail;
  return text.substr(0, head) + ".." + text.substr(tail);
}

inline std::string signature_label(const KernelName& name) {
  const std::string& function = name.parsed.function;
  const std::string& arguments = name.parsed.arguments;
  if (arguments.empty()) return abbreviate(function, label_limit);
  std::string full = function + '<' + without_namespaces(arguments) + '>';
  if (full.size() <= label_limit) return full;

  std::string items = list_leaves(name.leaves, Leaf::Kind::type);
  std::string values = list_leaves(name.leaves, Leaf::Kind::number);
  const std::string flags = list_flags(name.leaves);
  // Flags are dense, so they go before a list of sizes that is likely to be cut.
  const bool flags_first = values.size() > 8;
  if (flags_first) join(items, " ", flags);
  join(items, " ", values);
  if (!flags_first) join(items, " ", flags);
  constexpr std::size_t min_function_bytes = 24;
  const std::size_t wanted = items.size() + 2;
  const std::size_t max_bytes =
      wanted < label_limit - min_function_bytes ? label_limit - wanted : min_function_bytes;
  for (const Leaf& leaf : name.leaves) {
    if (items.size() > label_limit) break;
    if (leaf.text == name.operation || listed(leaf.text, items)) continue;
    if (is_operation(leaf)) join(items, " ", leaf.text);
  }

  const std::string label = abbreviate(name.operation, max_bytes);
  std::string kept;
  for (std::string_view rest = items; !rest.empty();) {
    const std::string_view item = take_until(rest, ' ');
    const std::size_t punctuation = kept.empty() ? 2 : 3;
    if (label.size() + kept.size() + item.size() + punctuation > label_limit) break;
    join(kept, ",", item);
  }
  return kept.empty() ? abbreviate(name.operation, label_limit) : label + '<' + kept + '>';
}

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
