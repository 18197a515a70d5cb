// print_report: a Profile as text.
#pragma once

#include <autokernel/model/profile.hpp>
#include <autokernel/report/options.hpp>

#ifdef AK_DETAIL_WITH_BODIES
#include <autokernel/detail/report/text_report.hpp>
#endif

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {
inline namespace AK_DETAIL_BODIES {
void write_short_report(const Profile& profile, const ReportOptions& options);
void write_full_report(const Profile& profile, const ReportOptions& options);
}  // namespace AK_DETAIL_BODIES
}  // namespace detail

inline namespace AK_DETAIL_MODE {

/// Writes the report (docs/report.md) to `options.out` in one piece, and flushes it.
/// Under AUTOKERNEL_DISABLE it does nothing.
inline void print_report([[maybe_unused]] const Profile& profile,
                         [[maybe_unused]] const ReportOptions& options) {
#if !defined(AUTOKERNEL_DISABLE)
  (options.full ? detail::write_full_report : detail::write_short_report)(profile, options);
#endif
}

/// The default report, on stdout. A file that calls only this does not compile the full one.
inline void print_report([[maybe_unused]] const Profile& profile) {
#if !defined(AUTOKERNEL_DISABLE)
  detail::write_short_report(profile, {});
#endif
}

}  // namespace AK_DETAIL_MODE
AK_DETAIL_NAMESPACE_END
