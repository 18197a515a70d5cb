// A minimal C++ lexer: just enough to find where a statement ends.
#pragma once

#include <autokernel/detail/names/text.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::source {

constexpr std::size_t nowhere = std::string_view::npos;

inline bool is_any(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

/// A name, a literal, "::", or one character of other punctuation.
struct Token {
  std::string_view text;  ///< in the text that was split
  std::uint32_t line = 0;
  std::size_t partner = nowhere;  ///< for a bracket, the index of the matching one
  std::size_t parent = nowhere;   ///< the innermost opening bracket around it

  [[nodiscard]] bool is_name() const {
    return !text.empty() && names::is_identifier(text[0]) && !names::is_digit(text[0]);
  }
};

/// The tokens from `begin` up to but excluding `end`.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// A sequence of tokens with its brackets paired. An index out of range gives an empty token.
class Tokens {
 public:
  [[nodiscard]] std::size_t size() const { return tokens_.size(); }

  AK_DETAIL_NOT_INLINED Token operator[](std::size_t index) const {
    return index < size() ? tokens_[index] : Token{};
  }

  /// The index after a token or, if it opens a bracket, after the one that closes it.
  [[nodiscard]] std::size_t after(std::size_t index) const {
    const std::size_t partner = (*this)[index].partner;
    return (partner != nowhere && partner > index ? partner : index) + 1;
  }

  /// The index of the first token on `line` or after it.
  [[nodiscard]] std::size_t first_from(std::uint64_t line) const {
    const auto is_before = [line](const Token& token) { return token.line < line; };
    const auto first = std::partition_point(tokens_.begin(), tokens_.end(), is_before);
    return static_cast<std::size_t>(first - tokens_.begin());
  }

  void add(std::string_view text, std::uint32_t line = 0) {
    Token token{text, line};
    // The branches of an #if need not balance, so a brace also ends whatever was left open in it.
    while (text == "}" && open_ != nowhere && tokens_[open_].text != "{") {
      open_ = tokens_[open_].parent;
    }
    const std::string_view opener = (*this)[open_].text;
    if ((opener == "(" && text == ")") || (opener == "[" && text == "]") ||
        (opener == "{" && text == "}")) {
      token.partner = open_;
      tokens_[open_].partner = size();
      open_ = tokens_[open_].parent;
    }
    token.parent = open_;
    if (is_any(text, {"(", "[", "{"})) open_ = size();
    tokens_.push_back(token);
  }

  void add(const Tokens& from, Span span) {
    for (std::size_t at = span.begin; at < span.end; ++at) add(from[at].text);
  }

 private:
  std::vector<Token> tokens_;
  std::size_t open_ = nowhere;
};

/// Views of a text, which must outlive them.
struct Lexed {
  Tokens code;                     ///< all but comments and directives
  std::vector<Tokens> directives;  ///< each without its '#'
};

/// Accepts any bytes. Lines must end in '\n' alone.
class Lexer {
 public:
  static Lexed split(std::string_view text) { return Lexer(text).run(); }

 private:
  explicit Lexer(std::string_view text) : text_(text) {}

  Lexed run() {
    Lexed lexed;
    bool line_is_empty = true;
    bool in_directive = false;
    std::uint32_t line = 1;
    for (std::size_t at = 0; at < text_.size();) {
      std::size_t end = end_of_blank(at);
      if (text_[at] == '\n') {
        end = at + 1;
        line_is_empty = true;
        in_directive = false;
      } else if (end == at) {
        end = end_of_token(at);
        if (line_is_empty && text_[at] == '#') {
          in_directive = true;
          lexed.directives.emplace_back();
        } else {
          (in_directive ? lexed.directives.back() : lexed.code)
              .add(text_.substr(at, end - at), line);
        }
        line_is_empty = false;
      }
      for (; at < end; ++at) line += text_[at] == '\n' ? 1U : 0U;
    }
    return lexed;
  }

  [[nodiscard]] char peek(std::size_t at) const { return at < text_.size() ? text_[at] : '\n'; }

  /// Skips one space, line splice or comment, if there is one.
  [[nodiscard]] std::size_t end_of_blank(std::size_t at) const {
    const char c = text_[at];
    if (static_cast<unsigned char>(c) <= ' ') return at + 1;
    if (c == '\\' && peek(at + 1) == '\n') return std::min(at + 2, text_.size());
    if (c == '/' && peek(at + 1) == '*') return past("*/", at + 2);
    if (c == '/' && peek(at + 1) == '/') {
      while (at < text_.size() && (text_[at] != '\n' || text_[at - 1] == '\\')) ++at;
    }
    return at;
  }

  [[nodiscard]] std::size_t end_of_token(std::size_t at) const {
    const char c = text_[at];
    if (c == '"' || c == '\'') return end_of_quote(at);
    if (c == ':' && peek(at + 1) == ':') return at + 2;
    if (!names::is_identifier(c)) return at + 1;
    const auto in_word = [&](std::size_t i) { return names::is_identifier(peek(i)); };
    const auto in_number = [&](std::size_t i) {
      return peek(i) == '.' || (peek(i) == '\'' && in_word(i + 1));
    };
    std::size_t end = at;
    while (in_word(end) || (names::is_digit(c) && in_number(end))) ++end;
    if (peek(end) == '"' && is_any(text_.substr(at, end - at), {"R", "LR", "uR", "UR", "u8R"})) {
      return end_of_raw_string(end);
    }
    return end;
  }

  /// A quote that is not closed on its line, as in prose under `#if 0`, is a token by itself.
  [[nodiscard]] std::size_t end_of_quote(std::size_t open) const {
    for (std::size_t at = open + 1; peek(at) != '\n'; at += text_[at] == '\\' ? 2U : 1U) {
      if (text_[at] == text_[open]) return at + 1;
    }
    return open + 1;
  }

  [[nodiscard]] std::size_t end_of_raw_string(std::size_t quote) const {
    constexpr std::size_t longest_delimiter = 16;
    const std::size_t size = text_.substr(quote + 1, longest_delimiter + 1).find('(');
    if (size == nowhere) return quote;
    const std::string_view delimiter = text_.substr(quote + 1, size);
    for (std::size_t at = past(")", quote + 1 + size); at < text_.size(); at = past(")", at)) {
      if (text_.substr(at, size) == delimiter && peek(at + size) == '"') return at + size + 1;
    }
    return text_.size();
  }

  [[nodiscard]] std::size_t past(std::string_view mark, std::size_t from) const {
    const std::size_t at = text_.find(mark, from);
    return at == nowhere ? text_.size() : at + mark.size();
  }

  std::string_view text_;
};

}  // namespace detail::source
AK_DETAIL_NAMESPACE_END
