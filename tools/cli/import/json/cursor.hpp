// Walks the outer levels of a JSON text, and has RapidJSON read each value inside them. So
// RapidJSON works in memory, where it is fastest, and a file cut short loses only its last value.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/input.hpp>
#include <cli/import/text.hpp>

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <cstring>
#include <string>

namespace command::import {

/// The text ended inside a value.
struct Truncated {};

/// What the handlers have in common. Each also has `begin(stream)`, which forgets all it has seen,
/// and `place()`: see `JsonCursor::read`. Text given to them lasts until the cursor moves on.
struct JsonHandler {
  bool enter() { return ++depth <= max_json_depth; }

  // Numbers come to RawNumber, but these must exist.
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

  /// From here on, lets pass what PyTorch is known to write that is not JSON.
  void begin_mending() { mends_ = true; }

  /// Lets a value be longer than `max_json_entry_bytes`.
  void lift_limit() { is_limited_ = false; }

  /// Skips white space. False if nothing else is left.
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

  bool take(char wanted) {
    const bool is_there = peek() == wanted;
    if (is_there) input_.consume(1);
    return is_there;
  }

  [[noreturn]] void fail(const std::string& cause, std::size_t offset = 0) const {
    const std::string_view rest = input_.window().substr(offset);
    throw BadInput(
        "invalid JSON at " + excerpt(rest.substr(0, rest.find_first_of("\r\n"))) + ": " + cause,
        input_.line_at(offset));
  }

  /// Calls `read_item` for each item up to `closer`. A last comma is let pass, as Chrome does.
  template <class ReadItem>
  void each_item(char closer, const ReadItem& read_item) {
    while (!take(closer)) {
      read_item();
      if (!take(',') && peek() != closer) fail(std::string("expected a comma or ") + closer);
    }
  }

  /// Gives the next value to `handler`, and then calls `use`. A BadInput from that gets the line of
  /// `handler.place()`, an offset into the value.
  template <class Handler, class Use>
  void read(Handler& handler, const Use& use) {
    const std::size_t size = parse(handler);
    try {
      use();
    } catch (BadInput& bad) {
      bad.line = input_.line_at(handler.place());
      throw;
    }
    input_.consume(size);
  }

  [[nodiscard]] std::uint64_t line() const { return input_.line_at(0); }
  [[nodiscard]] std::uint64_t last_line() const { return input_.line_at(input_.window().size()); }

 private:
  bool extend() {
    scratch_.clear();
    return input_.extend();
  }

  /// A copy of the window, for RapidJSON to unescape strings in. The window itself must stay as it
  /// is, to count lines in and to start again from.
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
    for (int mended = 0;;) {
      const std::string_view window = input_.window();
      rapidjson::InsituStringStream stream(scratch());
      handler.depth = 0;
      handler.begin(stream);
      const rapidjson::ParseResult result = reader_.Parse<flags>(stream, handler);
      const std::size_t reached = stream.Tell();
      if (is_limited_ && reached > max_json_entry_bytes) {
        throw BadInput("a string, event or entry is longer than " +
                           in_mebibytes(max_json_entry_bytes) + ", which is the limit",
                       line());
      }
      if (result && reached < window.size()) return reached;
      if (result.Code() == rapidjson::kParseErrorTermination) {
        throw BadInput(
            "the JSON nests deeper than " + std::to_string(max_json_depth) + ", which is the limit",
            input_.line_at(reached));
      }
      constexpr std::size_t longest_word = sizeof "-Infinity";
      if (reached + longest_word >= window.size() && extend()) continue;
      if (result) return reached;
      if (reached >= window.size()) throw Truncated{};
      if (mends_ && ++mended <= 64 && mend(result, reached)) continue;
      fail(lower(rapidjson::GetParseError_En(result.Code())), std::min(result.Offset(), reached));
    }
  }

  bool mend(rapidjson::ParseResult error, std::size_t reached) {
    if (error.Code() == rapidjson::kParseErrorValueInvalid) return mend_word(reached);
    if (error.Code() != rapidjson::kParseErrorStringEscapeInvalid &&
        error.Code() != rapidjson::kParseErrorStringUnicodeEscapeInvalidHex) {
      return false;
    }
    // Kineto escapes neither Windows paths nor control characters. A line break is a lost quote.
    char& byte = input_.writable_window()[error.Offset()];
    if (byte == '\n' || byte == '\r') return false;
    byte = byte == '\\' ? '/' : ' ';
    input_.window().copy(scratch(), reached + 1);
    return true;
  }

  /// Kineto and Python write these words for a rate over no time. Each becomes an empty string.
  bool mend_word(std::size_t offset) {
    const std::string_view window = input_.window();
    if (offset > 0 && window[offset - 1] == 'n') --offset;  // taken for the start of "null"
    const std::size_t sign = offset > 0 && window[offset - 1] == '-' ? 1 : 0;
    for (const std::string_view word : {"Infinity", "NaN", "inf", "nan"}) {
      if (starts_with(word, window.substr(offset))) throw Truncated{};
      if (!starts_with(window.substr(offset), word)) continue;
      char* const start = input_.writable_window() + offset - sign;
      std::memset(start, ' ', sign + word.size());
      start[0] = start[1] = '"';
      window.copy(scratch(), offset + word.size());
      return true;
    }
    return false;
  }

  Input& input_;
  std::string scratch_;
  rapidjson::Reader reader_;
  bool mends_ = false;
  bool is_limited_ = true;
};

}  // namespace command::import
