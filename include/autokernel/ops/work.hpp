// declare_work: what an op computes and moves, for the roofline. See docs/ops.md.
#pragma once

#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/detail/ranges/range_key.hpp>
#include <autokernel/ops/dtype.hpp>

AK_DETAIL_NAMESPACE_BEGIN
inline namespace AK_DETAIL_MODE {

/// Adds to the work of this call of the thread's innermost range: `flops` in `dtype`, and the
/// `bytes` that it must read and write at the least. Pass 0 for what is unknown.
AK_DETAIL_ALWAYS_INLINE void declare_work([[maybe_unused]] double flops,
                                          [[maybe_unused]] double bytes,
                                          [[maybe_unused]] const DType& dtype) {
#if !defined(AUTOKERNEL_DISABLE)
  const detail::ProcessState& shared = detail::process_state();
  if (detail::load_shared(shared.recording) == 0) return;
  detail::load_shared(shared.recorder)->declare(flops, bytes, detail::pack_name(dtype.name()));
#endif
}

}  // namespace AK_DETAIL_MODE
AK_DETAIL_NAMESPACE_END
