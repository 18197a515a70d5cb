// Compiles only in a file that would compile its own runtime.
// lint flags: -UAK_DETAIL_LINKS_RUNTIME
#include <autokernel/detail/base/fmt.hpp>

#ifndef AK_DETAIL_WITH_BODIES
#error "this file would use the linked runtime"
#endif

// The runtime's calls of fmt must link with this file's ABI.
AK_DETAIL_NAMESPACE_BEGIN
namespace detail {
inline bool formats() { return fmt::format("{}:{:>3}", std::string("line"), 7) == "line:  7"; }
}  // namespace detail
AK_DETAIL_NAMESPACE_END

int main() { return autokernel::detail::formats() ? 0 : 1; }
