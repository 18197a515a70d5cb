// Shows that no rule is hidden by an earlier one. For every phrase of every rule, names are built
// from the rule's own words, and one of them must reach that rule first.
#include <autokernel/detail/names/labels.hpp>
#include <autokernel/names/shortener.hpp>

#include <doctest/doctest.h>

#include <cstddef>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace names = autokernel::detail::names;

namespace {

using Strings = std::vector<std::string>;

Strings split(const std::string& text, char separator) {
  Strings pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(piece);
  return pieces;
}

struct Term {
  std::string part;
  Strings phrases;
};

/// The terms that require something to be present.
std::vector<Term> wanted_terms(const std::string& pattern) {
  std::vector<Term> terms;
  for (const std::string& term : split(pattern, ' ')) {
    if (term[0] == '!') continue;
    const std::size_t start = term.find('=') + 1;
    terms.push_back({term.substr(0, start), split(term.substr(start), '|')});
  }
  return terms;
}

/// A name that holds each term's first phrase. Terms that may be anywhere go in `free_part`.
std::string name_containing(const std::vector<Term>& terms, const std::string& free_part) {
  std::map<std::string, std::string> parts;
  for (const Term& term : terms) {
    const std::string& phrase = term.phrases[0];
    if (phrase.empty()) continue;
    std::string text;
    for (const char c : phrase) {
      if (c != '^' && c != '$') text += c == '#' ? '7' : c;
    }
    std::string& part = parts[term.part.empty() || term.part == "name=" ? free_part : term.part];
    if (part.empty()) {
      part = text;
    } else {
      part = phrase[0] == '^' ? text + '_' + part : part + '_' + text;
    }
  }
  const auto bracket = [](char open, const std::string& inside, char close) {
    return inside.empty() ? "" : open + inside + close;
  };
  return parts["ns="] + "::" + (parts["fn="].empty() ? "q" : parts["fn="]) +
         bracket('<', parts["args="], '>') + bracket('(', parts["params="], ')');
}

struct Table {
  Strings patterns;
  bool (*applies_to)(const names::NameWords&) = [](const names::NameWords&) { return true; };
  /// What may be put in front: nothing, a word that no rule matches, or such an argument.
  std::vector<Term> prefixes = {{"fn=", {""}}, {"fn=", {"^q"}}, {"args=", {"^q,"}}};
  bool is_user_table = false;

  [[nodiscard]] bool reaches(std::size_t rule, const std::string& name) const {
    const names::NameWords words = names::read_name(name).words;
    const names::Words& fallback = is_user_table ? words.whole : words.operation;
    for (std::size_t i = 0; i <= rule; ++i) {
      if (names::matches(patterns[i], words, fallback)) return i == rule && applies_to(words);
    }
    return false;
  }

  /// Tries the terms from `next` on with each of their phrases.
  [[nodiscard]] bool can_reach(std::size_t rule, std::vector<Term> terms, std::size_t next) const {
    if (next < terms.size()) {
      for (const std::string& phrase : Strings(terms[next].phrases)) {
        terms[next].phrases = {phrase};
        if (can_reach(rule, terms, next + 1)) return true;
      }
      return false;
    }
    terms.emplace_back();
    for (const Term& prefix : prefixes) {
      terms.back() = prefix;
      for (const char* free_part : {"fn=", "args=", "ns="}) {
        if (reaches(rule, name_containing(terms, free_part))) return true;
      }
    }
    return false;
  }

  /// The phrases that never decide anything, each with the number of its rule.
  [[nodiscard]] std::string hidden_phrases() const {
    std::string hidden;
    for (std::size_t rule = 0; rule < patterns.size(); ++rule) {
      const std::vector<Term> terms = wanted_terms(patterns[rule]);
      for (std::size_t i = 0; i < terms.size(); ++i) {
        for (const std::string& phrase : terms[i].phrases) {
          std::vector<Term> narrowed = terms;
          narrowed[i].phrases = {phrase};
          if (!can_reach(rule, narrowed, 0)) hidden += std::to_string(rule) + ':' + phrase + ' ';
        }
      }
    }
    return hidden;
  }
};

template <class Rows>
Table table_of(const Rows& rows) {
  Table table;
  for (const auto& row : rows) table.patterns.emplace_back(row.pattern);
  return table;
}

}  // namespace

TEST_CASE("no legend rule is hidden by an earlier one") {
  CHECK(table_of(names::legend_rules).hidden_phrases() == "");
}

TEST_CASE("no detailed rule is hidden by an earlier one") {
  CHECK(table_of(names::detailed_rules).hidden_phrases() == "");
}

TEST_CASE("no type rule is hidden by an earlier one, or by the rules for fusions") {
  Table table = table_of(names::type_rules);
  table.applies_to = [](const names::NameWords& words) { return !names::is_fusion(words); };
  CHECK(table.hidden_phrases() == "");
}

TEST_CASE("no rule for fusions is hidden by an earlier one") {
  Table table = table_of(names::fusion_rules);
  table.applies_to = names::is_fusion;
  table.prefixes = {{"fn=", {""}}, {"fn=", {"^triton_poi"}}, {"fn=", {"^wrapped"}}};
  CHECK(table.hidden_phrases() == "");
}

TEST_CASE("no sampling rule is hidden by an earlier one") {
  Table table = table_of(autokernel::sampling_rules());
  table.is_user_table = true;
  CHECK(table.hidden_phrases() == "");
}

TEST_CASE("a hidden rule or phrase would be caught") {
  Table table;
  table.patterns = {"softmax", "log_softmax", "gemm|softmax_rows"};
  CHECK(table.hidden_phrases() == "1:log_softmax 2:softmax_rows ");
}
