// The Nsight Compute command for one kernel.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/analysis/line_rules.hpp>
#include <autokernel/detail/names/parse.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Some words of a template's arguments, in order. ncu spells the rest in its own way: `true` is
/// `(bool)1`, and `4ul` is `(unsigned long)4`.
class ArgumentPattern {
 public:
  /// Begins with the first names and numbers, as far as they fit in `room`.
  ArgumentPattern(std::string_view arguments, std::size_t room) : words_(words_of(arguments)) {
    for (u64& word : words_) {
      if (!word.is_telling) continue;
      if (word.text.size() + 2 > room) break;
      room -= word.text.size() + 2;
      word.is_used = true;
    }
  }

  /// Takes one more word, if that is what it needs to miss other arguments. False if none will do.
  bool exclude(std::string_view arguments) {
    std::string other;
    for (const u64& word : words_of(arguments)) other += word.text + ' ';
    if (!matches(other)) return true;
    for (u64& word : words_) {
      if (word.is_used || !word.is_usable) continue;
      word.is_used = true;
      if (!matches(other)) return true;
      word.is_used = false;
    }
    return false;
  }

  [[nodiscard]] std::string regex() const {
    std::string pattern;
    for (const u64& word : words_) {
      if (word.is_used) pattern += ".*" + word.text;
    }
    return pattern;
  }

 private:
  struct u64 {
    std::string text;
    bool is_telling;  ///< no keyword, and before any lambda
    bool is_usable;   ///< ncu has it where we do, and in no cast
    bool is_used = false;
  };

  static std::vector<u64> words_of(std::string_view arguments) {
    constexpr std::size_t most_words = 256;
    constexpr std::string_view unsure[] = {"anonymous", "namespace", "unnamed", "instance",
                                           "const",     "signed",    "unsigned"};
    constexpr std::string_view in_casts[] = {"bool", "char", "short", "int", "long"};
    std::vector<u64> words;
    bool is_past_lambda = false;
    for (char before = ' '; !arguments.empty() && words.size() < most_words;) {
      std::string_view word = names::take_while(arguments, is_word_character);
      if (word.empty()) {
        before = arguments[0];
        is_past_lambda |= before == '{';
        arguments.remove_prefix(1);
        continue;
      }
      const auto is_in = [&](const auto& list) {
        return std::find(std::begin(list), std::end(list), word) != std::end(list);
      };
      if (names::is_digit(word[0])) word = word.substr(0, word.find_first_not_of("0123456789"));
      const bool is_keyword = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == names::npos &&
                              word != "float" && word != "double";
      std::string text(word);
      if (word == "true" || word == "false") text = word == "true" ? "bool.1" : "bool.0";
      // A type in a cast has a bracket after it.
      if (is_in(in_casts)) text += "[^)]";
      words.push_back({text, !is_keyword && !is_past_lambda, !is_in(unsure)});
    }
    return words;
  }

  [[nodiscard]] bool matches(std::string_view text) const {
    for (const u64& word : words_) {
      if (!word.is_used) continue;
      const std::size_t at = text.find(word.text);
      if (at == names::npos) return false;
      text.remove_prefix(at + word.text.size());
    }
    return true;
  }

  std::vector<u64> words_;
};

/// `parse_name`, but with each `ggml_type` left as the number that ncu has.
inline names::ParsedName parse_for_ncu(std::string_view name) {
  std::string text = demangle(names::trim(name));
  constexpr std::string_view cast = "(ggml_type)";
  for (std::size_t at = 0; (at = text.find(cast, at)) != names::npos;)
    text.replace(at, cast.size(), "(int)");
  return names::parse_name(text);
}

/// Profiles one launch, and of no other kernel in `all`, or else ends with a comment that says so.
/// Whatever the name holds, only its letters, digits and `_` reach the shell.
inline std::string ncu_command(const Kernel& kernel, const Findings& all) {
  constexpr std::size_t longest = 88;
  constexpr std::size_t most_rivals = 200;
  const names::ParsedName parts = parse_for_ncu(kernel.name);
  const std::string_view function = parts.function.empty() ? kernel.name : parts.function;
  std::string pattern;
  for (const char c : function.substr(0, longest)) pattern += is_word_character(c) ? c : '.';
  ArgumentPattern arguments(parts.arguments, longest - pattern.size());

  std::unordered_set<const Kernel*> seen{&kernel};
  bool is_alone = true;
  for (const Workload& workload : all.workloads) {
    const Kernel& other = *workload.kernel;
    if (other.name.find(function) == names::npos || !seen.insert(&other).second) continue;
    if (seen.size() > most_rivals) {
      is_alone = false;
      break;
    }
    const names::ParsedName theirs = parse_for_ncu(other.name);
    if (theirs.function == function)
      is_alone &= arguments.exclude(theirs.arguments + ' ' + theirs.parameters);
  }

  const std::string rest = arguments.regex();
  const std::string filter =
      rest.empty() ? "-k 'regex:^" + pattern + (function.size() > longest ? "" : "$")
                   : "--kernel-name-base demangled -k 'regex:\\b" + pattern + '<' + rest;
  return "ncu --set full -c 1 " + filter + "' PROGRAM" +
         (is_alone ? "" : "  # others may match too: skip their launches with -s N");
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
