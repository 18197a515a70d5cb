#include <advice/all_rules.hpp>

#include <advice/kernel_advice.hpp>
#include <advice/rules.hpp>

namespace advice {

Findings findings_of(const autokernel::Profile& profile) {
  return autokernel::detail::findings_of(profile, [](ProgramContext& context) {
    find_in_kernels(context);
    find_in_pytorch(context);
    give_jax_changes(context);
  });
}

}  // namespace advice
