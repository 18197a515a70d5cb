// What kind of work a kernel does, judged by its name.
#pragma once

#include <autokernel/detail/names/fusion_rules.hpp>
#include <autokernel/detail/names/kernel_name.hpp>
#include <autokernel/detail/names/pattern.hpp>
#include <autokernel/detail/names/type_rules.hpp>
#include <autokernel/model/op_type.hpp>

#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN

/// Gives `type` to the kernels that match `pattern`: at its simplest, text that the name holds.
struct TypeRule {
  std::string pattern;
  OpType type = OpType::other;
};

/// The op type of a mangled or demangled name. `rules` are tried in order, before the built-in
/// ones.
inline OpType classify(std::string_view name, const std::vector<TypeRule>& rules) {
  namespace names = detail::names;
  const names::NameWords words = names::read_name(name).words;
  for (const TypeRule& rule : rules) {
    if (names::matches(rule.pattern, words, words.whole)) return rule.type;
  }
  const names::TypeRow* row = names::is_fusion(words)
                                  ? names::first_match(names::fusion_rules, words)
                                  : names::first_match(names::type_rules, words);
  return row != nullptr ? row->type : OpType::other;
}

inline OpType classify(std::string_view name) { return classify(name, {}); }

AK_DETAIL_NAMESPACE_END
