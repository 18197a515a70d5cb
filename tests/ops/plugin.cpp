// A shared object with its own copy of the headers.
#include <autokernel/ops/range.hpp>

extern "C" __attribute__((visibility("default"))) void plugin_op() {
  const auto x = autokernel::TensorMeta({3}, autokernel::DType::fp16);
  AK_OP(x);
}
