// print_report: a Profile as text.
#pragma once

#include <autokernel/model/profile.hpp>
#include <autokernel/report/options.hpp>

AK_DETAIL_NAMESPACE_BEGIN
inline namespace AK_DETAIL_MODE {

inline void print_report(const Profile& /*profile*/, const ReportOptions& options = {}) {
  static_cast<void>(options.out.write("AutoKernel Profiler\n"));
}

}  // namespace AK_DETAIL_MODE
AK_DETAIL_NAMESPACE_END
