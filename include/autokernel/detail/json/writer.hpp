// The JSON writer that the library and the command share.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/utf8.hpp>

#include <cmath>
#include <cstddef>
#include <cstdio>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The default puts each member of the two outer levels on its own line, so that a file can be
/// searched and compared by line.
struct JsonStyle {
  std::size_t multiline_object_depth = 2;  ///< Objects nested deeper than this stay on one line.
  std::size_t multiline_array_depth = 2;   ///< The same for arrays.
  std::size_t indent = 2;
  int decimals = 3;  ///< For floating-point values.
  /// Set if a viewer shows the strings. They then go through `printable`, and an empty one is
  /// written as "" instead of null.
  bool for_display = false;
};

/// Appends values to a document and supplies the commas. The result is valid JSON whatever bytes
/// the strings contain.
class JsonWriter {
 public:
  explicit JsonWriter(JsonStyle style = {}) : style_(style) {}

  /// Names the value that follows.
  JsonWriter& key(std::string_view name) {
    string(name);
    out_ += ": ";
    after_key_ = true;
    return *this;
  }

  template <typename Value>
  void member(std::string_view name, const Value& content) {
    key(name).value(content);
  }

  /// Writes a bool, an integer, a floating-point number or a string.
  template <typename Value>
  void value(const Value& content) {
    if constexpr (std::is_same_v<Value, bool>) {
      raw(content ? "true" : "false");
    } else if constexpr (std::is_integral_v<Value>) {
      raw(fmt::format_int(content).c_str());
    } else if constexpr (std::is_floating_point_v<Value>) {
      decimal(content, style_.decimals);
    } else {
      styled_string(content);
    }
  }

  template <typename Value>
  void value(const std::optional<Value>& content) {
    content ? value(*content) : null();
  }

  void null() { raw("null"); }

  /// Writes null for an infinity or a NaN, which JSON cannot represent.
  void decimal(double number, int decimals) {
    std::isfinite(number) ? raw(fmt::format("{:.{}f}", number, decimals)) : null();
  }

  /// As `decimal(std::round(number), 0)`. The single header's fmt has no floating point.
  void whole_number(double number) {
    char digits[std::numeric_limits<double>::max_exponent10 + 3];
    static_cast<void>(std::snprintf(digits, sizeof digits, "%.0f", std::round(number)));
    std::isfinite(number) ? raw(digits) : null();
  }

  /// Writes a string even if it is empty. Each byte that is not UTF-8 becomes U+FFFD.
  void string(std::string_view text) {
    raw("\"");
    while (!text.empty()) {
      const CodePoint point = first_code_point(text);
      append_escaped(point, text.substr(0, point.bytes));
      text.remove_prefix(point.bytes);
    }
    out_ += '"';
  }

  /// Writes a value that is JSON already.
  void raw(std::string_view json) {
    if (!after_key_ && !closers_.empty()) {
      if (!is_first_) out_ += ',';
      if (is_multiline()) {
        new_line(closers_.size());
      } else if (!is_first_) {
        out_ += ' ';
      }
    }
    after_key_ = is_first_ = false;
    out_ += json;
  }

  void begin_object() { open("{", '}'); }
  void end_object() { close(); }
  void begin_array() { open("[", ']'); }
  void end_array() { close(); }

  template <typename WriteMembers>
  void object(const WriteMembers& write_members) {
    begin_object();
    write_members();
    end_object();
  }

  template <typename WriteMembers>
  void object_or_null(bool is_present, const WriteMembers& write_members) {
    is_present ? object(write_members) : null();
  }

  template <typename Values>
  void array(const Values& values) {
    begin_array();
    for (const auto& each : values) value(each);
    end_array();
  }

  /// Writes an array with one object for each item, calling `write_members(item)` inside it.
  template <typename Items, typename WriteMembers>
  void objects(const Items& items, const WriteMembers& write_members) {
    begin_array();
    for (const auto& item : items) object([&] { write_members(item); });
    end_array();
  }

  [[nodiscard]] const std::string& text() const { return out_; }

  /// Returns the text with a final newline.
  std::string finish() && { return std::move(out_) + '\n'; }

 private:
  void styled_string(std::string_view text) {
    if (style_.for_display) return string(printable(text));
    text.empty() ? null() : string(text);
  }

  void append_escaped(const CodePoint& point, std::string_view bytes) {
    if (!point.valid) {
      out_ += "\\ufffd";
    } else if (point.value == '\n') {
      out_ += "\\n";
    } else if (is_control(point.value)) {
      out_ += fmt::format("\\u{:04x}", point.value);
    } else {
      if (point.value == '"' || point.value == '\\') out_ += '\\';
      out_ += bytes;
    }
  }

  [[nodiscard]] bool is_multiline() const {
    return closers_.size() <=
           (closers_.back() == '}' ? style_.multiline_object_depth : style_.multiline_array_depth);
  }

  AK_DETAIL_NOT_INLINED void open(std::string_view opener, char closer) {
    raw(opener);
    closers_ += closer;
    is_first_ = true;
  }

  AK_DETAIL_NOT_INLINED void close() {
    if (!is_first_ && is_multiline()) new_line(closers_.size() - 1);
    out_ += closers_.back();
    closers_.pop_back();
    is_first_ = false;
  }

  void new_line(std::size_t depth) { out_.append(1, '\n').append(style_.indent * depth, ' '); }

  JsonStyle style_;
  std::string out_;
  std::string closers_;   ///< The closing bracket of each open object or array.
  bool is_first_ = true;  ///< Nothing has been written since the last opening bracket.
  bool after_key_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
