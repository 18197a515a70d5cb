// The plan as the command makes it: the library's rules, and those for counted lines and for
// PyTorch's ops.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/model/profile.hpp>

namespace advice {

autokernel::detail::Findings findings_of(const autokernel::Profile& profile);

}  // namespace advice
