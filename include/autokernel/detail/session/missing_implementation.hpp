// Under AUTOKERNEL_SEPARATE: warns at exit if no file in the process honoured AUTOKERNEL_PROFILE.
#pragma once

#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/process/process_state.hpp>

#include <cstdlib>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct AK_DETAIL_PER_OBJECT MissingImplementationCheck {
  ~MissingImplementationCheck() {
    const char* path = std::getenv("AUTOKERNEL_PROFILE");
    if (path == nullptr || *path == '\0' ||
        __atomic_exchange_n(&process_state().whole_process, 1, __ATOMIC_ACQ_REL) != 0)
      return;
    warn(
        "AUTOKERNEL_PROFILE wrote nothing, since no file with AUTOKERNEL_IMPLEMENTATION is linked "
        "in. Add one to the program's own sources, not to a static library.");
  }
};

AK_DETAIL_PER_OBJECT inline const MissingImplementationCheck missing_implementation_check;

}  // namespace detail
AK_DETAIL_NAMESPACE_END
