// The bodies behind KernelNameShortener and classify: the user's rules first, then the built-in
// ones.
#pragma once

#include <autokernel/detail/names/fusion_rules.hpp>
#include <autokernel/detail/names/kernel_name.hpp>
#include <autokernel/detail/names/label_fields.hpp>
#include <autokernel/detail/names/label_rules.hpp>
#include <autokernel/detail/names/pattern.hpp>
#include <autokernel/detail/names/text.hpp>
#include <autokernel/detail/names/type_rules.hpp>
#include <autokernel/names/rules.hpp>

#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

template <class Rule>
const Rule* first_user_rule(const std::vector<Rule>& rules, const names::NameWords& words) {
  for (const Rule& rule : rules) {
    if (names::matches(rule.pattern, words, words.whole)) return &rule;
  }
  return nullptr;
}

inline namespace AK_DETAIL_BODIES {

AK_DETAIL_BODY std::string legend_label_of(std::string_view name,
                                           const std::vector<LabelRule>& rules) {
  const names::KernelName kernel = names::read_name(name);
  if (const auto* rule = first_user_rule(rules, kernel.words)) return names::cut_label(rule->label);
  const names::LabelRow* row = names::first_match(names::legend_rules, kernel.words);
  return names::cut_label(names::fill(row != nullptr ? row->label : "{function}", kernel));
}

AK_DETAIL_BODY std::string detailed_label_of(std::string_view name,
                                             const std::vector<LabelRule>& rules) {
  const names::KernelName kernel = names::read_name(name);
  if (const auto* rule = first_user_rule(rules, kernel.words)) return names::cut_label(rule->label);
  const names::LabelRow* row = names::first_match(names::detailed_rules, kernel.words);
  return names::fit_words(names::fill(row != nullptr ? row->label : "{signature}", kernel));
}

AK_DETAIL_BODY OpType op_type_of_name(std::string_view name, const std::vector<TypeRule>& rules) {
  const names::NameWords words = names::read_name(name).words;
  if (const auto* rule = first_user_rule(rules, words)) return rule->type;
  const names::TypeRow* row = names::is_fusion(words)
                                  ? names::first_match(names::fusion_rules, words)
                                  : names::first_match(names::type_rules, words);
  return row != nullptr ? row->type : OpType::other;
}

}  // namespace AK_DETAIL_BODIES
}  // namespace detail
AK_DETAIL_NAMESPACE_END
