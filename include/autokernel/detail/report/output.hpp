// The destination of a report.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <cstdio>
#include <iosfwd>
#include <string>
#include <string_view>
#include <type_traits>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Refers to a `FILE`, a `std::ostream` or a `std::string`, which must outlive its use. A string is
/// appended to. A null pointer discards the text.
class Output {
  template <typename Stream>
  using IfStream = std::enable_if_t<std::is_convertible_v<Stream*, std::ostream*>>;

 public:
  Output(std::FILE* file) : target_(file), write_(&write_to_file) {}
  Output(std::string* text) : target_(text), write_(&write_to_string) {}
  // Templates, so that only those who pass a stream need <ostream>.
  template <typename Stream, typename = IfStream<Stream>>
  Output(Stream* stream) : target_(stream), write_(&write_to_stream<Stream>) {}
  template <typename Stream, typename = IfStream<Stream>>
  Output(Stream& stream) : Output(&stream) {}

  /// Writes and flushes; false if the target refused.
  [[nodiscard]] bool write(std::string_view text) const {
    return target_ == nullptr || write_(target_, text);
  }

 private:
  static bool write_to_file(void* target, std::string_view text) {
    auto* file = static_cast<std::FILE*>(target);
    return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
  }

  static bool write_to_string(void* target, std::string_view text) {
    static_cast<std::string*>(target)->append(text);
    return true;
  }

  template <typename Stream>
  static bool write_to_stream(void* target, std::string_view text) {
    Stream& stream = *static_cast<Stream*>(target);
    stream.write(text.data(), static_cast<std::streamsize>(text.size()));
    return !stream.flush().fail();
  }

  void* target_;
  bool (*write_)(void*, std::string_view);
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
