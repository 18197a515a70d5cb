// Each switch turns on one misuse of the device macros.
#include "fake/macros.hpp"

struct Pair {
  int first;
  int second;
};

void kernel(const float* in, void* bytes, int n) {
#if defined(FOUR_VALUES)
  AK_KERNEL(n, n, n, n);
#elif defined(REAL_VALUE)
  AK_KERNEL(*in);
#elif defined(BAD_OTHER)
  AK_LOAD(in, n > 0, Pair{});
#elif defined(MASK_FOR_SIZE)
  AK_READ(in, n > 0);
#elif defined(VOID_POINTER)
  AK_WRITE(bytes);
#endif
}
