// The device macros, op ranges, sessions and the report.
#pragma once

#include <autokernel/device.hpp>
#include <autokernel/names/classify.hpp>
#include <autokernel/names/shortener.hpp>
#include <autokernel/ops/range.hpp>
#include <autokernel/ops/tensor_meta.hpp>
#include <autokernel/ops/work.hpp>
#include <autokernel/report/save.hpp>
#include <autokernel/report/text.hpp>
#include <autokernel/report/wasted.hpp>
#include <autokernel/session/session.hpp>

#if defined(AUTOKERNEL_IMPLEMENTATION) && !defined(AK_DETAIL_IS_IMPLEMENTATION)
#error "define AUTOKERNEL_IMPLEMENTATION before any of autokernel's headers, precompiled ones too"
#endif

#ifdef AK_DETAIL_WITH_BODIES
#include <autokernel/detail/session/whole_process.hpp>
#elif defined(AK_DETAIL_USES_LINKED_RUNTIME)
// The runtime may have been compiled without the Toolkit's headers, so this file supplies these.
#include <autokernel/detail/analysis/calculator.hpp>
#elif defined(AUTOKERNEL_SEPARATE) && !defined(AUTOKERNEL_DISABLE)
#include <autokernel/detail/analysis/calculator.hpp>
#include <autokernel/detail/session/missing_implementation.hpp>
#elif !defined(AUTOKERNEL_DISABLE)
// nvcc's device pass. A file that relies on the headers that the runtime includes must not fail in
// this pass alone.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <ctime>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <unordered_map>
#include <unordered_set>
#endif

#if defined(AK_DETAIL_WITH_BODIES) || defined(AK_DETAIL_USES_LINKED_RUNTIME)
AK_DETAIL_NAMESPACE_BEGIN
namespace detail {
inline namespace AK_DETAIL_BODIES {
AK_DETAIL_PER_OBJECT bool start_whole_process() noexcept;
}  // namespace AK_DETAIL_BODIES

/// Honours AUTOKERNEL_PROFILE before this file's own static initialisers run. The call also makes
/// the linker take the runtime from its static library.
AK_DETAIL_PER_OBJECT inline const bool profiles_whole_process = start_whole_process();

}  // namespace detail
AK_DETAIL_NAMESPACE_END
#endif
