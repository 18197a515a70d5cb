// Fills in the `{fields}` of the built-in labels.
#pragma once

#include <autokernel/detail/names/arguments.hpp>
#include <autokernel/detail/names/coded_names.hpp>
#include <autokernel/detail/names/fusion_label.hpp>
#include <autokernel/detail/names/kernel_name.hpp>
#include <autokernel/detail/names/pattern.hpp>
#include <autokernel/detail/names/signature_label.hpp>
#include <autokernel/detail/names/text.hpp>

#include <cstddef>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

/// An identifier as lower-case words without filler: `GeluBackwardCUDAKernelImpl` is `gelu bwd`.
inline std::string readable_words(std::string_view identifier) {
  identifier = identifier.substr(0, 256);
  std::string spaced;
  for (std::size_t i = 0; i < identifier.size(); ++i) {
    if (starts_camel_word(identifier, i)) spaced += '_';
    spaced += to_lower(identifier[i]);
  }
  std::string text;
  std::string_view rest = spaced;
  if (consume(rest, "_cat_array_batched_copy")) text = "concat";
  while (!rest.empty()) {
    std::string_view word = take_until(rest, '_');
    if (word == "backward") word = "bwd";
    const bool filler = listed(word,
                               "cuda gpu device kernel impl internal functor op ops launch math "
                               "direct out on self other tensor with kv cache");
    if (!filler) join(text, " ", word);
  }
  return text.empty() ? std::string(identifier) : text;
}

/// The first floating type, or else the first type of any kind. For a functor the search stops at
/// its first type, unless that is a mask's `bool`, since later types belong to the launcher.
inline std::string main_type(const KernelName& name) {
  const bool has_functor = name.words.function.contains_any(
      "elementwise|^reduce_kernel$|^multi_tensor_apply|^eigen_meta");
  std::string_view first;
  for (const Leaf& leaf : name.leaves) {
    const bool is_type = leaf.kind == Leaf::Kind::type;
    if (has_functor && !first.empty() && (!is_type || first != "bool")) break;
    if (!is_type) continue;
    const bool integer = leaf.text[0] == 'i' || leaf.text[0] == 'u' || leaf.text == "bool";
    if (!integer || first == "bool") return leaf.text;
    if (first.empty()) first = leaf.text;
  }
  return std::string(first);
}

/// The first three sizes in a row that could be a tile, as `128x128x64`; failing that, all sizes.
inline std::string tile_shape(const KernelName& name) {
  std::string shape;
  int count = 0;
  for (const Leaf& leaf : name.leaves) {
    if (leaf.kind != Leaf::Kind::number) continue;
    if (!listed(leaf.text, "16 32 48 64 80 96 112 128 144 160 176 192 208 224 240 256 512")) {
      shape.clear();
      count = 0;
      continue;
    }
    join(shape, "x", leaf.text);
    if (++count == 3) return shape;
  }
  return list_leaves(name.leaves, Leaf::Kind::number);
}

/// The operation that a generic one applies, such as the `plus` of a foreach kernel.
inline std::string functor(const KernelName& name) {
  for (const Leaf& leaf : name.leaves) {
    if (leaf.text == name.operation || !is_operation(leaf)) continue;
    if (!Words(leaf.text).contains_any("^distribution_|_and_transform|generator")) {
      return readable_words(leaf.text);
    }
  }
  return {};
}

/// How ATen ran an elementwise op. Empty for the usual case: contiguous, four elements at a time.
inline std::string variant(const KernelName& name) {
  const NameWords& words = name.words;
  std::string text;
  if (!words.operation.contains_any("scalar")) {
    text = first_meaning("scalar=_aunary|_bunary|_on_self rscalar=_on_other", words.arguments);
  }
  join(text, " ", first_meaning("strided=^elementwise_kernel$ unrolled=^unrolled", words.function));
  // Only newer versions of ATen reserve `gpu_kernel_impl` for operands that need a cast.
  if (!words.arguments.contains_any("impl_nocast")) {
    join(text, " ", first_meaning("cast=_with_cast generic=gpu_kernel_impl", words.arguments));
  }
  if (words.function.contains_any("^vectorized")) {
    join(text, " ", first_meaning("vec2=^2_ vec8=^8_ vec16=^16_", words.arguments));
  }
  return text;
}

/// A reduction's threads and outputs per thread, unless they are the usual 512 and 1.
inline std::string_view reduce_shape(const KernelName& name) {
  return first_meaning("256x2=^256_2_ 128x4=^128_4_ 256x1=^256_1_", name.words.arguments);
}

/// The innermost namespace of the class that a launcher runs, unless it is one of CUTLASS's own.
inline std::string_view namespace_of_operation(const KernelName& name) {
  const std::string_view arguments = name.parsed.arguments;
  const std::size_t end = arguments.find("::" + name.operation);
  if (end == npos) return {};
  std::size_t start = end;
  while (start > 0 && is_identifier(arguments[start - 1])) --start;
  const std::string_view scope = arguments.substr(start, end - start);
  return listed(scope, "cutlass gemm kernel device") ? "" : scope;
}

inline std::string field(std::string_view key, const KernelName& name) {
  const Words& operation = name.words.operation;
  if (key == "function") return name.parsed.function;
  if (key == "operation") return name.operation;
  if (key == "namespace") return std::string(namespace_of_operation(name));
  if (key == "signature") return signature_label(name);
  if (key == "fusion") return fusion_label(name.operation);
  if (key == "words") return readable_words(name.operation);
  if (key == "functor") return functor(name);
  if (key == "variant") return variant(name);
  if (key == "reduce_shape") return std::string(reduce_shape(name));
  if (key == "shape") return tile_shape(name);
  if (key == "type") return main_type(name);
  if (key == "types") return list_leaves(name.leaves, Leaf::Kind::type);
  if (key == "flags") return list_flags(name.leaves);
  if (key == "sizes") return list_leaves(name.leaves, Leaf::Kind::number);
  if (key == "coded_type") return std::string(coded_type(operation));
  if (key == "direction") return std::string(direction(name.words.whole));
  if (key == "collective") return std::string(collective(operation));
  if (key == "algorithm") return algorithm(operation);
  if (key == "tile") return configuration_of(name.operation).tile;
  if (key == "layout") return configuration_of(name.operation).layout;
  if (key == "options") return configuration_of(name.operation).options;
  return {};
}

/// `format` with its fields filled in, at any length. Empty fields leave no gap.
inline std::string fill(std::string_view format, const KernelName& name) {
  std::string label;
  while (!format.empty()) {
    const std::string_view word = take_until(format, ' ');
    join(label, " ", starts_with(word, "{") ? field(trim(word, "{}"), name) : std::string(word));
  }
  return label;
}

/// Cuts `text` to a label's length, at a word boundary unless that leaves less than half a label.
inline std::string fit_words(std::string_view text) {
  const std::size_t gap = text.size() > label_limit ? text.rfind(' ', label_limit) : npos;
  return cut_label(gap >= label_limit / 2 ? text.substr(0, gap) : text);
}

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
