#define AUTOKERNEL_DISABLE
#include <autokernel/ops/range.hpp>

struct DisabledOp {};

void open_disabled_ranges(const autokernel::TensorMeta& meta) {
  const autokernel::OpRange named("no", meta);  // the same instantiation as its caller's
  const autokernel::ScopedOpRange<DisabledOp> scoped(autokernel::arg("x", meta));
  AK_OP(meta);
}
