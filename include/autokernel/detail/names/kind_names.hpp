// The names of site kinds and loop kinds in the report and the profile file.
#pragma once

#include <autokernel/model/profile.hpp>

#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

constexpr std::string_view kind_name(SiteKind kind) {
  if (kind == SiteKind::load) return "load";
  return kind == SiteKind::store ? "store" : "mask";
}

constexpr std::string_view kind_name(LoopKind kind) {
  if (kind == LoopKind::hinted) return "hinted";
  return kind == LoopKind::static_ ? "static" : "dynamic";
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
