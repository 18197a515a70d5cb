// Compiles only in a file that would compile its own runtime.
// lint flags: -UAK_DETAIL_LINKS_RUNTIME
#include <autokernel/detail/base/config.hpp>

#ifndef AK_DETAIL_WITH_BODIES
#error "this file would use the linked runtime"
#endif
