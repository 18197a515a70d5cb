// Defines the macros as the equivalent plain code. Include it before any of the library.
#pragma once

#define AUTOKERNEL_DISABLE
#include <autokernel/device.hpp>

#undef AK_MASK
#undef AK_EXIT_IF
#undef AK_LOAD
#undef AK_STORE
#undef AK_READ
#undef AK_WRITE
#undef AK_KERNEL
#undef AK_SCOPE

#define AK_MASK(condition) (condition)
#define AK_EXIT_IF(condition) (condition)
#define TEXTBOOK_FOURTH(a, b, c, d, ...) d
#define AK_LOAD(...) \
  TEXTBOOK_FOURTH(__VA_ARGS__, TEXTBOOK_LOAD, TEXTBOOK_LOAD, TEXTBOOK_READ, )(__VA_ARGS__, 0, )
#define TEXTBOOK_LOAD(pointer, mask, other, ...) ((mask) ? *(pointer) : (other))
#define TEXTBOOK_READ(pointer, ...) (*(pointer))
#define AK_STORE(...) TEXTBOOK_FOURTH(__VA_ARGS__, TEXTBOOK_STORE, TEXTBOOK_WRITE, , )(__VA_ARGS__)
#define TEXTBOOK_STORE(pointer, value, mask) \
  if (mask) *(pointer) = (value)
#define TEXTBOOK_WRITE(pointer, value) *(pointer) = (value)
#define AK_READ(pointer, ...) (pointer)
#define AK_WRITE(pointer, ...) (pointer)
#define AK_KERNEL(...)
#define AK_SCOPE()
