// RangeSites, which must never be freed since range keys hold their addresses.
#pragma once

#include <common/pytorch/phases.hpp>
#include <inject/pytorch/checked_memory.hpp>

#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/ranges/range_key.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace pytorch {

using autokernel::detail::RangeSite;

/// Does nothing if `site` is null.
inline void add_site(autokernel::detail::RangeKey& key, const RangeSite* site) {
  if (site == nullptr) return;
  std::uint64_t* word = key.reserve(1);
  *word = key_token(autokernel::detail::KeyToken::site, address_of(site));
  key.end_at(word + 1);
}

/// Null for no phase.
inline const RangeSite* site_of(Phase phase) {
  static constexpr RangeSite sites[std::size(phase_names)] = {{},
                                                              {nullptr, nullptr, phase_names[1]},
                                                              {nullptr, nullptr, phase_names[2]},
                                                              {nullptr, nullptr, phase_names[3]},
                                                              {nullptr, nullptr, phase_names[4]}};
  return phase != Phase::none ? &sites[static_cast<std::size_t>(phase)] : nullptr;
}

/// Needs the GIL. Null once there are very many.
inline const RangeSite* site_of_module(std::string_view model, std::string_view path,
                                       std::string_view type) {
  constexpr std::size_t max_sites = 100'000;
  using Names = std::array<std::string, 3>;
  static auto& sites = *new std::map<Names, RangeSite>;
  Names key{std::string(model), std::string(path), std::string(type)};
  if (sites.size() >= max_sites && sites.count(key) == 0) return nullptr;
  auto& [names, site] = *sites.try_emplace(std::move(key)).first;
  if (site.module_type == nullptr) {
    site.module_model = names[0].c_str();
    site.module_path = names[1].c_str();
    site.module_type = names[2].c_str();
  }
  return &site;
}

}  // namespace pytorch
