// The parts of the library that are slow to compile, compiled once.
#pragma once

#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/names/shortener.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace command {

using Shortener = autokernel::KernelNameShortener;

std::string text_report(const autokernel::Profile& profile, const Shortener& shortener,
                        std::size_t top_kernels);
std::string profile_json(const autokernel::Profile& profile);

autokernel::detail::Ranking ranking_of(const autokernel::Profile& profile,
                                       const Shortener& shortener);
std::string legend_label(const Shortener& shortener, std::string_view name);
std::string detailed_label(const Shortener& shortener, std::string_view name);
autokernel::OpType type_by_name(const Shortener& shortener, std::string_view name);

}  // namespace command
