// Must compile as it is, and must not compile with any one of the macros below defined.
#include <autokernel/ops/range.hpp>

#include <utility>

struct Op {};
struct Numbered {
  static constexpr int signature = 3;
};
struct Misspelt {};

template <>
struct autokernel::tensor_traits<Misspelt> {
  static TensorMeta get(const Misspelt&);
};

void misuse() {
  const autokernel::TensorMeta x({2}, autokernel::DType::fp32);
  autokernel::ScopedOpRange<Op> scoped(x);
  autokernel::OpRange named("name", x);
#if defined(COPY)
  autokernel::ScopedOpRange<Op> copy(scoped);
#elif defined(COPY_NAMED)
  autokernel::OpRange copy(named);
#elif defined(MOVE)
  autokernel::ScopedOpRange<Op> moved(std::move(scoped));
#elif defined(NEW)
  new autokernel::ScopedOpRange<Op>(x);
#elif defined(NO_NAME)
  autokernel::OpRange range(x);
#elif defined(NO_CLASS)
  autokernel::ScopedOpRange<int> range(x);
#elif defined(BAD_SIGNATURE)
  autokernel::ScopedOpRange<Numbered> range(x);
#elif defined(BAD_TRAITS)
  AK_OP(Misspelt{});
#elif defined(SWAPPED_ARG)
  AK_OP(autokernel::arg(x, "x"));
#elif defined(VOID_POINTER)
  AK_OP(autokernel::tensor(static_cast<void*>(nullptr), {2}));
#elif defined(REAL_EXTENT)
  autokernel::TensorMeta({2.5}, autokernel::DType::fp32);
#endif
}
