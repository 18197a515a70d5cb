// Op ranges: scopes that give their name and shapes to the kernels launched in them. See
// docs/ops.md.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/ranges/range_key.hpp>
#include <autokernel/detail/ranges/range_sinks.hpp>
#include <autokernel/detail/ranges/shapes.hpp>
#include <autokernel/detail/ranges/signature.hpp>
#include <autokernel/ops/tensor_meta.hpp>
#include <autokernel/ops/tensor_traits.hpp>

#include <cstddef>
#include <string_view>
#include <type_traits>

// A range without a variable would close at once. Older compilers do not allow [[nodiscard]] on a
// constructor.
#if __has_cpp_attribute(nodiscard) >= 201907L && (__cplusplus > 201703L || !defined(__clang__))
#define AK_DETAIL_NEEDS_NAME [[nodiscard("name the range, or it closes at once")]]
#else
#define AK_DETAIL_NEEDS_NAME [[nodiscard]]
#endif

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

// A title is the part of a range's name before the shapes. It is read only while a session or
// another profiler is recording.

template <class Op>
struct ClassTitle {
  void write(RangeKey& out) const { out.add(KeyToken::title, Titles::of<Op>()); }
};

/// Its sizes are compile-time constants, so writing it needs no loop.
template <std::size_t FunctionSize, std::size_t ArgumentsSize>
struct FunctionTitle {
  const char* function;
  const char* arguments;
  void write(RangeKey& out) const {
    out.add(KeyToken::title, {function, FunctionSize}, {arguments, ArgumentsSize});
  }
};

template <std::size_t FunctionBytes, std::size_t ArgumentsBytes>
FunctionTitle<FunctionBytes - 1, ArgumentsBytes - 1> function_title(
    const char (&function)[FunctionBytes], const char (&arguments)[ArgumentsBytes]) {
  return {function, arguments};
}

template <class Text>
struct GivenTitle {
  static_assert(is_text<Text>, "autokernel: the name comes first: write OpRange(\"name\", x, y)");
  const Text* text;
};

struct TextTitle {
  std::string_view text;
  void write(RangeKey& out) const { out.add(KeyToken::title, text); }
};

/// Prepares a title or an argument for `Range::open`. Only the overloads below change it.
template <class T>
AK_DETAIL_ALWAYS_INLINE const T& passed(const T& value) {
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): used within the expression
}

/// Here the compiler still knows a literal's length.
template <class Text>
AK_DETAIL_ALWAYS_INLINE TextTitle passed(const GivenTitle<Text>& title) {
  return {text_of(*title.text)};
}

/// Copies only while something is recording, so that otherwise the compiler can drop `tensor(p, {m,
/// n})` altogether.
AK_DETAIL_ALWAYS_INLINE PlainTensor passed(const TensorMeta& meta) { return PlainTensor(meta); }

inline namespace AK_DETAIL_MODE {

/// The base of the three kinds of range. NVTX and the listeners need ranges to close in the reverse
/// of the order they opened in, on the thread that opened them, so a range can only be a local
/// variable.
class [[maybe_unused]] Range {
 public:
  // Compilers quote these lines, so each carries its fix.
  Range(const Range&) = delete;  // a range cannot be copied: pass it by reference
  Range(Range&&) = delete;       // a range cannot be moved: open it in the scope that it covers
  Range& operator=(const Range&) = delete;
  Range& operator=(Range&&) = delete;
  static void* operator new(std::size_t) = delete;    // make the range a local variable
  static void* operator new[](std::size_t) = delete;  // make the range a local variable

#if defined(AUTOKERNEL_DISABLE)
  template <class Title, class... Args>
  explicit Range(Title /*title*/, const Args&... /*args*/) {}

  // NOLINTNEXTLINE(modernize-use-equals-default): a trivial one would make ranges "unused"
  ~Range() {}
#else
  template <class Title, class... Args>
  AK_DETAIL_ALWAYS_INLINE explicit Range(Title title, const Args&... args) {
    if (__builtin_expect(static_cast<long>(RangeSinks::may_exist()), 0) != 0) {
      is_open_ = open(sinks_, detail::passed(title), detail::passed(args)...);
    }
    if (!is_open_) ++unrecorded_ranges;
  }

  AK_DETAIL_ALWAYS_INLINE ~Range() {
    if (is_open_) {
      sinks_.pop();
    } else {
      --unrecorded_ranges;
    }
  }

 private:
  /// The key is built before any push, so a `tensor_traits` that throws leaves nothing open.
  template <class Title, class... Args>
  __attribute__((noinline)) static bool open(RangeSinks& sinks, Title title, const Args&... args) {
    sinks.gather();
    if (sinks.empty()) return false;
    RangeKey key;
    title.write(key);
    (write_shapes(key, args), ...);
    sinks.push(key);
    return true;
  }

  RangeSinks sinks_;  ///< set only if `is_open_`
  bool is_open_ = false;
#endif
};

}  // namespace AK_DETAIL_MODE
}  // namespace detail

inline namespace AK_DETAIL_MODE {

/// A range named "Op(signature)[shapes]", open until the end of the scope. The signature is
/// `Op::signature`, else the parameter types of `forward` or `operator()`, else "()".
template <class Op>
class ScopedOpRange : public detail::Range {
 public:
  template <class... Args>
  AK_DETAIL_NEEDS_NAME AK_DETAIL_ALWAYS_INLINE explicit ScopedOpRange(const Args&... args)
      : Range(detail::ClassTitle<detail::Bare<Op>>{}, args...) {
    static_assert(std::is_class_v<detail::Bare<Op>> || std::is_union_v<detail::Bare<Op>>,
                  "autokernel: ScopedOpRange<Op> takes a class; in a free function write AK_OP(x)");
    // Without this, nvcc warns that it is unused under AUTOKERNEL_DISABLE.
    static_cast<void>(detail::has<detail::SignatureAddress, detail::Bare<Op>>);
  }
};

/// A range named "name[shapes]", open until the end of the scope. `name` is copied.
class OpRange : public detail::Range {
 public:
  template <class Name, class... Args>
  AK_DETAIL_NEEDS_NAME AK_DETAIL_ALWAYS_INLINE explicit OpRange(const Name& name,
                                                                const Args&... args)
      : Range(detail::GivenTitle<Name>{&name}, args...) {}
};

}  // namespace AK_DETAIL_MODE
AK_DETAIL_NAMESPACE_END

/// A range named "function(arguments as written)[shapes]", open until the end of the scope.
#define AK_OP(...)                                                                    \
  const ::autokernel::detail::Range AK_DETAIL_JOIN(ak_detail_range_, __LINE__) {      \
    ::autokernel::detail::function_title(__func__, "(" #__VA_ARGS__ ")"), __VA_ARGS__ \
  }
