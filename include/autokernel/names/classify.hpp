// classify: the kind of work that a kernel does, judged by its name.
#pragma once

#include <autokernel/model/op_type.hpp>
#include <autokernel/names/rules.hpp>

#ifdef AK_DETAIL_WITH_QUERY_BODIES
#include <autokernel/detail/names/labels.hpp>
#endif

#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {
inline namespace AK_DETAIL_BODIES {
OpType op_type_of_name(std::string_view name, const std::vector<TypeRule>& rules);
}  // namespace AK_DETAIL_BODIES
}  // namespace detail

/// The op type of a mangled or demangled name. `rules` are tried in order, before the built-in
/// ones.
inline OpType classify(std::string_view name, const std::vector<TypeRule>& rules) {
  return detail::op_type_of_name(name, rules);
}

inline OpType classify(std::string_view name) { return classify(name, {}); }

AK_DETAIL_NAMESPACE_END
