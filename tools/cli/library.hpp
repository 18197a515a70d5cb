// Makes the library's names available in the command's namespace.
#pragma once

#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/names/shortener.hpp>

#include <cstddef>
#include <string>

namespace command {

using namespace autokernel;
namespace detail = autokernel::detail;
using Shortener = KernelNameShortener;

inline std::uint64_t total_kernel_ns(const Profile& profile) {
  std::uint64_t total_ns = 0;
  for (const Kernel& kernel : profile.kernels) total_ns += kernel.total_ns.value_or(0);
  return total_ns;
}

inline detail::Ranking ranking_of(const Profile& profile, const Shortener& shortener) {
  return detail::rank_kernels(profile, detail::optimiser_op_types, shortener);
}

/// How much of a profile a format shows.
struct Length {
  std::size_t top;  ///< rows of a table
  bool full = false;
};

/// The library's text report, with the command's own rules and sections.
std::string text_report(const Profile& profile, const Shortener& shortener, Length length);

}  // namespace command
