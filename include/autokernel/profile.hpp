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
#elif defined(AUTOKERNEL_SEPARATE) && !defined(AUTOKERNEL_DISABLE)
// Of the files that share one session, this may be the only one that sees the Toolkit.
#include <autokernel/detail/analysis/calculator.hpp>
#include <autokernel/detail/session/missing_implementation.hpp>
#elif !defined(AUTOKERNEL_DISABLE)
// nvcc's device pass. A file that leans on what the bodies include must not fail in this pass
// alone.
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
