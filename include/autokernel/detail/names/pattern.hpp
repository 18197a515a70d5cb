// Matches the patterns that label and type rules are written in. docs/names.md has the syntax.
#pragma once

#include <autokernel/detail/names/text.hpp>

#include <cstddef>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

/// Whether a capital starts a word at `position`, as in `rmsNorm` and `RMSNorm`.
inline bool starts_camel_word(std::string_view text, std::size_t position) {
  const char before = peek(text, position - 1);
  return is_upper(text[position]) && (!is_upper(before) || is_lower(peek(text, position + 1)));
}

/// Text folded for matching: `RMSNorm2d` becomes `_rms_norm_2_d_`.
class Words {
 public:
  Words() = default;
  explicit Words(std::string_view text) {
    text = text.substr(0, length_limit);
    for (std::size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      const bool boundary =
          !is_alnum(c) || starts_camel_word(text, i) || is_digit(c) != is_digit(folded_.back());
      if (boundary && folded_.back() != '_') folded_ += '_';
      if (is_alnum(c)) folded_ += to_lower(c);
    }
    if (folded_.back() != '_') folded_ += '_';
  }

  /// Whether one of the `|`-separated phrases occurs.
  [[nodiscard]] bool contains_any(std::string_view phrases) const {
    while (!phrases.empty()) {
      if (contains(take_until(phrases, '|'))) return true;
    }
    return false;
  }

 private:
  static constexpr std::size_t length_limit = 8192;

  [[nodiscard]] bool contains(std::string_view phrase) const {
    if (phrase.empty()) return false;
    if (consume(phrase, "^")) return matches_at(phrase, 1);
    std::size_t lead = 0;
    while (lead < phrase.size() && !is_alnum(phrase[lead]) && phrase[lead] != '#') ++lead;
    const char first = to_lower(peek(phrase, lead));
    const std::string_view candidates = first == '#' ? "0123456789" : std::string_view(&first, 1);
    for (std::size_t at = next(candidates, 0); at != npos; at = next(candidates, at + 1)) {
      if (matches_at(phrase, at)) return true;
    }
    return false;
  }

  [[nodiscard]] std::size_t next(std::string_view characters, std::size_t from) const {
    return characters.size() == 1 ? folded_.find(characters[0], from)
                                  : folded_.find_first_of(characters, from);
  }

  [[nodiscard]] bool matches_at(std::string_view phrase, std::size_t at) const {
    const std::string_view text = folded_;
    // `rmsnorm` finds `rms_norm`, but `sort` must not find `tensor_t`.
    const bool from_word_start = text[at - 1] == '_';
    for (std::size_t i = 0; i < phrase.size(); ++i) {
      const char c = phrase[i];
      const bool at_gap = peek(text, at) == '_';
      if (c == '$' && i + 1 == phrase.size()) return at + (at_gap ? 1 : 0) == text.size();
      if (!is_alnum(c) && c != '#') {
        if (!at_gap && text[at - 1] != '_') return false;
        at += at_gap ? 1 : 0;
        continue;
      }
      const bool shows_gap = c == '#' || is_upper(c) || is_digit(c) != is_digit(text[at - 1]);
      if (at_gap && (from_word_start || shows_gap)) ++at;
      if (c == '#' ? !is_digit(peek(text, at)) : to_lower(c) != peek(text, at)) return false;
      ++at;
      while (c == '#' && is_digit(peek(text, at))) ++at;
    }
    return true;
  }

  std::string folded_ = "_";
};

/// The parts of a name that a pattern's terms can select, with the prefix for each.
struct NameWords {
  Words whole;       // name=
  Words scope;       // ns=
  Words function;    // fn=
  Words arguments;   // args=
  Words parameters;  // params=
  Words operation;   // op=
};

/// Whether all the terms of `pattern` match. A term with no prefix is matched against `fallback`.
inline bool matches(std::string_view pattern, const NameWords& name, const Words& fallback) {
  pattern = trim(pattern);
  if (pattern.empty()) return false;
  while (!pattern.empty()) {
    std::string_view term = take_until(pattern, ' ');
    if (term.empty()) continue;
    const bool negated = consume(term, "!");
    const Words* part = &fallback;
    if (consume(term, "ns=")) part = &name.scope;
    if (consume(term, "fn=")) part = &name.function;
    if (consume(term, "args=")) part = &name.arguments;
    if (consume(term, "params=")) part = &name.parameters;
    if (consume(term, "op=")) part = &name.operation;
    if (consume(term, "name=")) part = &name.whole;
    if (part->contains_any(term) == negated) return false;
  }
  return true;
}

/// The first built-in rule that matches, or null. Terms with no prefix match the operation.
template <class Row, std::size_t Count>
const Row* first_match(const Row (&table)[Count], const NameWords& name) {
  for (const Row& row : table) {
    if (matches(row.pattern, name, name.operation)) return &row;
  }
  return nullptr;
}

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
