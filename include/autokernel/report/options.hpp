// ReportOptions: what print_report shows, and where.
#pragma once

#include <autokernel/detail/analysis/op_type_set.hpp>
#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/report/output.hpp>
#include <autokernel/names/shortener.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdio>

AK_DETAIL_NAMESPACE_BEGIN

struct ReportOptions {
  /// For `top_kernels`: 5 rows, or 20 in the full report.
  static constexpr std::size_t by_length = SIZE_MAX - 1;

  /// A `FILE*`, a `std::ostream` (by reference or pointer), or a `std::string*` to append to.
  detail::Output out = stdout;
  /// Rows of the kernel ranking, and of the other tables of kernels, ops and launches.
  std::size_t top_kernels = by_length;
  /// Masked lines and loops that are shown; in the full report, sites that are shown with their
  /// source.
  std::size_t top_sites = 5;
  /// The types marked as supported: assign a braced list of OpType, or `insert` and `erase`.
  detail::OpTypeSet supported = detail::optimiser_op_types;
  /// Labels the kernels. A rule of the user's that gives a type overrides the profile's.
  KernelNameShortener shortener = KernelNameShortener();
  /// Every section at full length, and not only the answer and the top of each table.
  bool full = false;
};

AK_DETAIL_NAMESPACE_END
