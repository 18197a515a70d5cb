// The detailed label of an Inductor or XLA fusion: `fused softmax+div+ge 3`.
#pragma once

#include <autokernel/detail/names/text.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

/// Splits a list of ops at `_`, and rejoins the words of a multi-word op.
inline std::vector<std::string> fused_parts(std::string_view list) {
  std::vector<std::string> parts;
  std::string_view previous;
  while (!list.empty()) {
    std::string_view word = take_until(list, '_');
    if (word.empty() || listed(word,
                               "fused fusion native unsafe legit functional no training nd with "
                               "indices constant dense forward like element type")) {
      continue;
    }
    if (word == "backward") word = "bwd";
    const bool continues =
        listed(word, "norm bwd loss put pool2d pool3d") ||
        listed(previous, "to masked scaled dot product dynamic update bitwise logical") ||
        (previous == "log" && word == "softmax");
    if (continues && !parts.empty()) {
      join(parts.back(), "_", word);
    } else {
      parts.emplace_back() = word;
    }
    previous = word;
  }
  return parts;
}

/// The lowest weight is dropped from a label first: views, then arithmetic, then the rest.
inline int part_weight(std::string_view part) {
  if (listed(part,
             "view t to_copy clone expand unsqueeze squeeze slice slice_bwd transpose permute")) {
    return 0;
  }
  return listed(part, "add sub mul div subtract multiply divide mm bmm addmm") ? 1 : 2;
}

inline std::string fusion_label(std::string_view function) {
  // The compiler's serial number distinguishes fusions of the same ops, so it is always kept.
  std::string serial;
  const std::string_view last = function.substr(function.rfind('_') + 1);
  if (is_number(last) && last.size() < 12) {
    serial = ' ' + std::string(last);
    function.remove_suffix(last.size());
  }
  std::string label = "fused";
  if (consume(function, "triton_")) {
    const std::string_view kind = take_until(function, '_');
    if (kind == "tem") label = "template";
    if (kind == "for") label = "foreach";
  } else {
    label = "xla " + std::string(take_until(function, '_'));
  }

  std::vector<std::string> parts = fused_parts(function.substr(0, 512));
  for (std::string_view more;; more = "+..") {
    std::string list;
    std::size_t lightest = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      join(list, "+", parts[i]);
      if (part_weight(parts[i]) <= part_weight(parts[lightest])) lightest = i;
    }
    list += more;
    const std::size_t used = label.size() + 1 + serial.size();
    const std::size_t max_bytes = used < label_limit ? label_limit - used : 0;
    if (list.size() <= max_bytes || parts.size() <= 1) {
      join(label, " ", std::string_view(list).substr(0, max_bytes));
      return label + serial;
    }
    parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(lightest));
  }
}

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
