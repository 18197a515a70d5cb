// The interface between an example case and the harness that runs it. See docs/tutorial.md.
//
// A file of cases is compiled twice, with AUTOKERNEL_DEEP and with AUTOKERNEL_DISABLE, and both are
// linked into one program. So everything that it defines must be in an unnamed namespace.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace advice {

/// `before` and `after` launch on the default stream, and must write the same `output`.
struct Trial {
  std::function<void()> before;
  std::function<void()> after;  ///< empty for a kernel that is well tuned as it is
  float* output = nullptr;
  std::size_t outputs = 0;
  double flops = 0;  ///< in fp32. If this or `bytes` is set, both go to declare_work().
  double bytes = 0;
};

struct Case {
  const char* name;
  const char* cause;  ///< the title of the finding that should come first; "" if none should
  Trial (*prepare)();
};

bool add(const Case& example, bool has_counters);

// These arrays are on the GPU, and last until the trial ends.
float* floats(std::size_t count);
float* random_floats(std::size_t count);  ///< from 0 to 1
int* ints(const std::vector<int>& values);

}  // namespace advice

#if defined(AUTOKERNEL_DISABLE)
#define ADVICE_CASE(prepare, cause) \
  [[maybe_unused]] const bool prepare##_is_added = advice::add({#prepare, cause, prepare}, false)
#else
#define ADVICE_CASE(prepare, cause) \
  [[maybe_unused]] const bool prepare##_is_added = advice::add({#prepare, cause, prepare}, true)
#endif
