// Compiles the runtime once, for the CMake and Meson targets or for -DAUTOKERNEL_SEPARATE.
#define AUTOKERNEL_IMPLEMENTATION
#include <autokernel/profile.hpp>
