// Made-up rules about the program and about ops, and a profile for them.
#pragma once

#include "scene.hpp"

namespace scene {

/// The GPU was idle for as long as its kernels ran, and up to half of that could be saved.
inline void find_idle_program(ProgramContext& context) {
  Finding finding{Cause::late_launches, 30, 40};
  finding.outside_kernels_ns = context.subject.total_ns;
  finding.saving = up_to(real(finding.outside_kernels_ns) / 2);
  context.add(finding);
}

/// Up to a fifth of each op called "batch..." could be saved.
inline void find_unbatched_op(OpContext& context) {
  if (context.op.name.rfind("batch", 0) != 0) return;
  Finding finding{Cause::tiny_launches, 8, 800};
  finding.saving = up_to(real(context.subject.total_ns) / 5);
  context.add(finding);
}

/// Gives no estimate, for any kind of subject.
template <class Context>
void find_spills(Context& context) {
  context.add({Cause::local_memory, 400});
}

/// 10 ms in all. "op" has 40 blocks for 100 SMs, so `find_idle_sms` gives it up to 0.8 ms.
inline Scene four_ops() {
  Scene scene(1'001'500, 40);
  scene.add_op("batch[1]", 2'000'000);
  scene.add_op("batch[2]", 6'898'500, 80'000, 100);
  scene.add_op("small", 100'000);
  return scene;
}

}  // namespace scene
