// Writing JSON that is valid whatever bytes the strings hold.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/base/utf8.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Appends values to a document, supplying the commas. The two outer levels get a line for each
/// member, so that a file can be searched and compared by line; deeper levels stay on that line.
class JsonWriter {
 public:
  /// Names the value that follows.
  JsonWriter& key(std::string_view name) {
    string(name);
    out_ += ": ";
    after_key_ = true;
    return *this;
  }

  void begin_object() { open('{'); }
  void end_object() { close('}'); }
  void begin_array() { open('['); }
  void end_array() { close(']'); }

  void null() { literal("null"); }
  void boolean(bool value) { literal(value ? "true" : "false"); }
  void integer(std::int64_t value) { literal(std::to_string(value)); }
  void count(std::optional<std::uint64_t> value) {
    literal(value ? std::to_string(*value) : "null");
  }

  /// Rounded to a whole number, which may be too large for 64 bits. `value` is finite and not
  /// negative.
  void amount(double value) {
    const std::string text = std::to_string(std::round(value));
    literal(text.substr(0, text.find_first_not_of("0123456789")));
  }

  /// Each byte that is not UTF-8 becomes U+FFFD.
  void string(std::string_view text) {
    literal("\"");
    while (!text.empty()) {
      const CodePoint point = first_code_point(text);
      append_escaped(point, text.substr(0, point.bytes));
      text.remove_prefix(point.bytes);
    }
    out_ += '"';
  }

  void string_or_null(std::string_view text) {
    if (text.empty()) {
      null();
    } else {
      string(text);
    }
  }

  std::string finish() && { return std::move(out_) + '\n'; }

 private:
  static constexpr std::size_t levels_with_lines = 2;

  void append_escaped(const CodePoint& point, std::string_view bytes) {
    if (!point.valid) {
      out_ += "\\ufffd";
    } else if (point.value == '\n') {
      out_ += "\\n";
    } else if (is_control(point.value)) {
      out_ += "\\u";
      append_hex(out_, point.value, 4);
    } else {
      if (point.value == '"' || point.value == '\\') out_ += '\\';
      out_ += bytes;
    }
  }

  void literal(std::string_view text) {
    if (!after_key_ && depth_ > 0) {
      if (!first_) out_ += ',';
      if (depth_ <= levels_with_lines) {
        new_line(depth_);
      } else if (!first_) {
        out_ += ' ';
      }
    }
    after_key_ = first_ = false;
    out_ += text;
  }

  void open(char bracket) {
    literal({&bracket, 1});
    ++depth_;
    first_ = true;
  }

  void close(char bracket) {
    if (!first_ && depth_ <= levels_with_lines) new_line(depth_ - 1);
    --depth_;
    first_ = false;
    out_ += bracket;
  }

  void new_line(std::size_t indent) { out_.append(1, '\n').append(2 * indent, ' '); }

  std::string out_;
  std::size_t depth_ = 0;
  bool first_ = true;  ///< nothing has been written since the last opening bracket
  bool after_key_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
