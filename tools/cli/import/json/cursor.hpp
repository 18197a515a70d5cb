// Streams a JSON text. The cursor parses the outer levels and passes each value inside them to
// RapidJSON, which is fastest on text in memory. A truncated file loses only its last value.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/input.hpp>
#include <cli/import/json/repairs.hpp>
#include <cli/import/text.hpp>

#include <fmt/format.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <string>

namespace command::import {

/// The base of our RapidJSON handlers. Each also defines `begin`, which resets it, and
/// `error_offset()`, for `JsonCursor::read`. The strings that it receives are valid until the
/// cursor moves.
struct JsonHandler {
  bool enter() { return ++depth <= max_json_depth; }

  // RapidJSON requires these, although it passes all numbers to RawNumber.
  static bool Int(int) { return false; }
  static bool Uint(unsigned) { return false; }
  static bool Int64(std::int64_t) { return false; }
  static bool Uint64(std::uint64_t) { return false; }
  static bool Double(double) { return false; }

  std::size_t depth = 0;
};

class JsonCursor {
 public:
  explicit JsonCursor(Input& input) : input_(input) {}

  /// From here on, repairs the invalid JSON that PyTorch is known to write.
  void enable_repairs() { repairs_enabled_ = true; }

  /// Skips white space. Returns false at the end of the text.
  bool has_more() {
    do {
      const std::string_view window = input_.window();
      std::size_t spaces = 0;
      while (spaces < window.size() && is_space(window[spaces])) ++spaces;
      input_.consume(spaces);
      if (spaces < window.size()) return true;
    } while (extend());
    return false;
  }

  char peek() {
    if (!has_more()) throw Truncated{};
    return input_.window().front();
  }

  bool consume(char wanted) {
    const bool matches = peek() == wanted;
    if (matches) input_.consume(1);
    return matches;
  }

  [[noreturn]] void fail(const std::string& cause, std::size_t offset = 0) const {
    const std::string_view rest = input_.window().substr(offset);
    throw BadInput(fmt::format("invalid JSON at {}: {}",
                               excerpt(rest.substr(0, rest.find_first_of("\r\n"))), cause),
                   input_.line_at(offset));
  }

  /// Calls `read_item` for each item up to `closer`. Like Chrome, allows a trailing comma.
  template <class ReadItem>
  void for_each_item(char closer, const ReadItem& read_item) {
    while (!consume(closer)) {
      read_item();
      if (!consume(',') && peek() != closer) fail(fmt::format("expected a comma or {}", closer));
    }
  }

  /// Parses the next value into `handler`, and then calls `use`. If that throws BadInput, the error
  /// gets the line number of `handler.error_offset()`, which is an offset into the value.
  template <class Handler, class Use>
  void read(Handler& handler, const Use& use) {
    const std::size_t size = parse(handler);
    try {
      use();
    } catch (BadInput& bad) {
      bad.line = input_.line_at(handler.error_offset());
      throw;
    }
    input_.consume(size);
  }

  /// Reads an object's key and the colon after it.
  template <class Tree>
  std::string read_key(Tree& tree) {
    if (peek() != '"') fail("expected a key in double quotes");
    std::string key;
    read(tree, [&] { key = tree.root().text(); });
    if (!consume(':')) fail("expected a colon");
    return key;
  }

  [[nodiscard]] std::uint64_t line() const { return input_.line_at(0); }
  [[nodiscard]] std::uint64_t last_line() const { return input_.line_at(input_.window().size()); }

 private:
  bool extend() {
    scratch_.clear();
    return input_.extend();
  }

  /// A copy of the window, for RapidJSON to unescape strings in. The window itself must stay
  /// unchanged, for counting lines and for parsing the value again.
  char* scratch() {
    const std::string_view window = input_.window();
    if (scratch_.empty()) scratch_ = window;
    return &scratch_[scratch_.size() - window.size()];
  }

  template <class Handler>
  std::size_t parse(Handler& handler) {
    constexpr unsigned flags = rapidjson::kParseInsituFlag | rapidjson::kParseStopWhenDoneFlag |
                               rapidjson::kParseNumbersAsStringsFlag |
                               rapidjson::kParseTrailingCommasFlag;
    peek();
    for (int repairs = 0;;) {
      const std::string_view window = input_.window();
      rapidjson::InsituStringStream stream(scratch());
      handler.depth = 0;
      handler.begin(stream, input_.is_limited());
      const rapidjson::ParseResult result = reader_.Parse<flags>(stream, handler);
      const std::size_t reached = stream.Tell();
      if (input_.is_limited() && reached > max_json_entry_bytes) {
        throw BadInput(fmt::format("a string, event or entry is longer than {}, which is the limit",
                                   in_mebibytes(max_json_entry_bytes)),
                       line());
      }
      if (result && reached < window.size()) return reached;
      if (result.Code() == rapidjson::kParseErrorTermination) {
        throw BadInput(
            fmt::format("the JSON nests deeper than {}, which is the limit", max_json_depth),
            input_.line_at(reached));
      }
      constexpr std::size_t longest_word = sizeof "-Infinity";
      if (reached + longest_word >= window.size() && extend()) continue;
      if (result) return reached;
      if (reached >= window.size()) throw Truncated{};
      if (repairs_enabled_ && ++repairs <= 64 && repair(result, reached)) continue;
      fail(lower(rapidjson::GetParseError_En(result.Code())), std::min(result.Offset(), reached));
    }
  }

  /// Returns whether the value is worth parsing again.
  bool repair(rapidjson::ParseResult error, std::size_t reached) {
    if (reached + JsonRepairs::reach >= input_.window().size() && extend()) return true;
    const bool is_in_value = error.Code() == rapidjson::kParseErrorValueInvalid;
    const bool is_in_string = error.Code() == rapidjson::kParseErrorStringEscapeInvalid ||
                              error.Code() == rapidjson::kParseErrorStringUnicodeEscapeInvalidHex ||
                              error.Code() == rapidjson::kParseErrorStringInvalidEncoding;
    JsonRepairs repairs(input_.writable_window(), input_.window().size(),
                        is_in_string ? error.Offset() : reached);
    std::size_t end = 0;
    if (is_in_value) end = repairs.non_finite();
    if (is_in_value && end == 0) end = repairs.missing_value();
    if (is_in_string) end = repairs.unescaped_bytes();
    if (end == 0) end = repairs.bare_quotes();
    input_.window().copy(scratch(), std::max(end, reached + 1));
    return end != 0;
  }

  Input& input_;
  std::string scratch_;
  rapidjson::Reader reader_;
  bool repairs_enabled_ = false;
};

}  // namespace command::import
