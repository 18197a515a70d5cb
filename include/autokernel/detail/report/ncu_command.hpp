// Builds the Nsight Compute command line that profiles one kernel.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/analysis/line_rules.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/names/parse.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A regex made of some words of a template's arguments, in order. It cannot use the whole text,
/// which ncu formats differently: `true` is
/// `(bool)1`, and `4ul` is `(unsigned long)4`.
class ArgumentPattern {
 public:
  /// Starts with the first names and numbers, up to `budget` characters.
  ArgumentPattern(std::string_view arguments, std::size_t budget) : words_(words_of(arguments)) {
    for (Word& word : words_) {
      if (!word.is_distinctive) continue;
      if (word.text.size() + 2 > budget) break;
      budget -= word.text.size() + 2;
      word.is_used = true;
    }
  }

  /// Adds a word if necessary, so that the pattern does not match `arguments`. False if none helps.
  bool exclude(std::string_view arguments) {
    std::string other;
    for (const Word& word : words_of(arguments)) other += word.text + ' ';
    if (!matches(other)) return true;
    for (Word& word : words_) {
      if (word.is_used || !word.is_usable) continue;
      word.is_used = true;
      if (!matches(other)) return true;
      word.is_used = false;
    }
    return false;
  }

  [[nodiscard]] std::string regex() const {
    std::string pattern;
    for (const Word& word : words_) {
      if (word.is_used) pattern += ".*" + word.text;
    }
    return pattern;
  }

 private:
  struct Word {
    std::string text;
    bool is_distinctive;  ///< not a keyword, and before any lambda
    bool is_usable;       ///< ncu prints it in the same place, and not in a cast
    bool is_used = false;
  };

  static std::vector<Word> words_of(std::string_view arguments) {
    constexpr std::size_t max_words = 256;
    constexpr std::string_view unreliable[] = {"anonymous", "namespace", "unnamed", "instance",
                                               "const",     "signed",    "unsigned"};
    constexpr std::string_view in_casts[] = {"bool", "char", "short", "int", "long"};
    std::vector<Word> words;
    bool is_past_lambda = false;
    while (!arguments.empty() && words.size() < max_words) {
      std::string_view word = names::take_while(arguments, is_word_character);
      if (word.empty()) {
        is_past_lambda |= arguments[0] == '{';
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
      words.push_back({text, !is_keyword && !is_past_lambda, !is_in(unreliable)});
    }
    return words;
  }

  [[nodiscard]] bool matches(std::string_view text) const {
    for (const Word& word : words_) {
      if (!word.is_used) continue;
      const std::size_t at = text.find(word.text);
      if (at == names::npos) return false;
      text.remove_prefix(at + word.text.size());
    }
    return true;
  }

  std::vector<Word> words_;
};

/// `parse_name`, but with each `ggml_type` left as the number that ncu prints.
inline names::ParsedName parse_for_ncu(std::string_view name) {
  std::string text = demangle(names::trim(name));
  constexpr std::string_view cast = "(ggml_type)";
  for (std::size_t at = 0; (at = text.find(cast, at)) != names::npos;)
    text.replace(at, cast.size(), "(int)");
  return names::parse_name(text);
}

/// The command profiles one launch. If it may match another kernel in `all`, a comment says so.
/// Whatever the name holds, only its letters, digits and `_` reach the shell.
inline std::string ncu_command(const Kernel& kernel, const Findings& all) {
  constexpr std::size_t longest = 88;
  constexpr std::size_t max_similar_kernels = 200;
  const names::ParsedName parts = parse_for_ncu(kernel.name);
  const std::string_view function = parts.function.empty() ? kernel.name : parts.function;
  std::string pattern;
  for (const char c : function.substr(0, longest)) pattern += is_word_character(c) ? c : '.';
  ArgumentPattern arguments(parts.arguments, longest - pattern.size());

  const Kernel* previous = nullptr;
  std::size_t similar = 1;
  bool is_unique = true;
  for (const Workload& workload : all.workloads) {
    const Kernel& other = *workload.kernel;
    if (std::exchange(previous, &other) == &other || &other == &kernel ||
        other.name.find(function) == names::npos)
      continue;
    if (++similar > max_similar_kernels) {
      is_unique = false;
      break;
    }
    const names::ParsedName theirs = parse_for_ncu(other.name);
    if (theirs.function == function)
      is_unique &= arguments.exclude(theirs.arguments + ' ' + theirs.parameters);
  }

  const std::string rest = arguments.regex();
  const std::string filter =
      rest.empty() ? fmt::format("-k 'regex:^{}{}'", pattern, function.size() > longest ? "" : "$")
                   : fmt::format("--kernel-name-base demangled -k 'regex:\\b{}<{}'", pattern, rest);
  return fmt::format("ncu --set full -c 1 {} PROGRAM{}", filter,
                     is_unique ? "" : "  # others may match too: skip their launches with -s N");
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
