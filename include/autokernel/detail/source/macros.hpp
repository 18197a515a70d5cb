// Decides whether a call in a source file, possibly of the user's own macro, expands to one of our
// macros.
#pragma once

#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/base/write_file.hpp>
#include <autokernel/detail/source/files.hpp>
#include <autokernel/detail/source/tokens.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::source {

/// The #define directives by name. A name has several if the branches of an #if differ.
class Definitions {
 public:
  void add(const File& file) {
    for (const Tokens& directive : file.lexed.directives) {
      if (directive[0].text != "define" || !directive[1].is_name()) continue;
      const std::size_t number = number_of(numbers_, std::string(directive[1].text));
      if (number == directives_.size()) directives_.emplace_back();
      directives_[number].push_back(&directive);
    }
  }

  /// Returns null if `name` is not defined.
  [[nodiscard]] const std::vector<const Tokens*>* find(std::string_view name) const {
    const auto found = numbers_.find(std::string(name));
    return found != numbers_.end() ? &directives_[found->second] : nullptr;
  }

 private:
  NumberByName numbers_;
  std::vector<std::vector<const Tokens*>> directives_;
};

/// The definitions in `root` and in the files that it includes with quotes, relative to its folder.
inline Definitions definitions_with_includes(const File& root, Files& files) {
  constexpr std::size_t max_files = 64;
  Definitions definitions;
  std::vector<const File*> found{&root};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const File& file = *found[next];
    definitions.add(file);
    for (const Tokens& directive : file.lexed.directives) {
      const std::string_view quoted = directive[1].text;
      if (directive[0].text != "include" || quoted.size() < 3 || quoted[0] != '"') continue;
      if (found.size() == max_files) break;
      const File* header =
          files.at(folder_of(file.path).append(quoted.substr(1, quoted.size() - 2)));
      if (header != nullptr) insert_unique(found, header);
    }
  }
  return definitions;
}

/// The name at `at`, with the parentheses after it if there are any.
inline Span call_at(const Tokens& code, std::size_t at) {
  return {at, code[at + 1].text == "(" ? code.after(at + 1) : at + 1};
}

/// Expands `call` once with one definition, without rescanning the result. Stops at `limit` tokens.
inline Tokens substitute(const Tokens& define, const Tokens& code, Span call, std::size_t limit) {
  Tokens out;
  const std::string_view name = define[1].text;
  if (define[2].text != "(" || define[2].text.data() != name.data() + name.size()) {
    out.add(define, {2, define.size()});
    out.add(code, {call.begin + 1, call.end});  // for an alias such as `#define LOAD AK_LOAD`
    return out;
  }
  if (call.end - call.begin < 3) return out;

  NumberByName parameters;
  std::vector<Span> arguments;
  const std::size_t body = define.after(2);
  const std::size_t close = call.end - 1;
  std::size_t next = call.begin + 2;
  for (std::size_t at = 3; at + 1 < body; at += 2) {
    const bool is_unnamed = define[at].text == ".";
    const bool takes_rest = is_unnamed || define[at + 1].text == ".";
    Span argument{next, next};
    while (argument.end < close && (takes_rest || code[argument.end].text != ",")) {
      // Only parentheses protect a comma from the preprocessor.
      argument.end = code[argument.end].text == "(" ? code.after(argument.end) : argument.end + 1;
    }
    number_of(parameters, std::string(is_unnamed ? "__VA_ARGS__" : define[at].text));
    arguments.push_back(argument);
    if (takes_rest) break;
    next = argument.end + 1;
  }
  for (std::size_t at = body; at < define.size() && out.size() < limit; ++at) {
    const auto parameter = parameters.find(std::string(define[at].text));
    if (parameter == parameters.end()) {
      out.add(define[at].text);
    } else {
      out.add(code, arguments[parameter->second]);
    }
  }
  return out;
}

/// Matches calls in the source against one of our macros, as the compiler stringified it.
class MacroMatcher {
 public:
  /// Both must outlive the matcher.
  MacroMatcher(std::string_view macro, const Definitions& definitions)
      : macro_(Lexer::split(macro).code), definitions_(&definitions) {}

  /// How often the macro appears in the expansion of `call`. One that is written out in the
  /// arguments is a separate call, and does not count.
  std::size_t count(const Tokens& code, Span call) {
    if (is_same(code, call)) return 1;
    if (code[call.begin].text == macro_[0].text) return 0;
    steps_left_ = max_steps;
    std::size_t found = count_expanded(code, call, 0);
    for (std::size_t at = call.begin + 1; at < call.end && found > 0; ++at) {
      if (is_same(code, call_at(code, at))) found = 0;
    }
    return found;
  }

 private:
  /// Bounds on the work for one call, since macros may be recursive or grow exponentially.
  static constexpr std::size_t max_steps = 20'000;
  static constexpr int max_depth = 8;

  [[nodiscard]] bool is_same(const Tokens& code, Span call) const {
    if (call.end - call.begin != macro_.size()) return false;
    for (std::size_t at = 0; at < macro_.size(); ++at) {
      if (code[call.begin + at].text != macro_[at].text) return false;
    }
    return true;
  }

  // NOLINTNEXTLINE(misc-no-recursion): at most `max_depth` deep
  std::size_t count_expanded(const Tokens& code, Span call, int depth) {
    const std::vector<const Tokens*>* defined = definitions_->find(code[call.begin].text);
    if (defined == nullptr || depth == max_depth) return 0;
    std::size_t most = 0;
    for (const Tokens* define : *defined) {
      const Tokens expanded = substitute(*define, code, call, steps_left_);
      steps_left_ -= std::min(steps_left_, expanded.size());
      std::size_t found = 0;
      for (std::size_t at = 0; at < expanded.size() && steps_left_ > 0; ++at) {
        if (expanded[at].text != macro_[0].text) {
          found += count_expanded(expanded, call_at(expanded, at), depth + 1);
        } else if (could_expand_to_macro(expanded, call_at(expanded, at))) {
          ++found;
        }
      }
      most = std::max(most, found);
    }
    return most;
  }

  /// An argument of the user's macro is expanded before ours stringifies it, so a name that may be
  /// a macro is a wildcard.
  [[nodiscard]] bool may_be_macro(const Token& token) const {
    return token.is_name() && (definitions_->find(token.text) != nullptr ||
                               token.text.find_first_of("abcdefghijklmnopqrstuvwxyz") == nowhere);
  }

  /// Wildcard matching, in which each possible macro acts like a shell's `*`.
  [[nodiscard]] bool could_expand_to_macro(const Tokens& code, Span call) const {
    std::size_t at = call.begin + 1;
    std::size_t wanted = 1;
    std::size_t after_star = nowhere;
    std::size_t star_end = 0;
    while (wanted < macro_.size()) {
      if (at < call.end && may_be_macro(code[at])) {
        at = after_star = call_at(code, at).end;
        star_end = wanted;
      } else if (at < call.end && code[at].text == macro_[wanted].text) {
        ++at;
        ++wanted;
      } else if (after_star != nowhere) {
        at = after_star;
        wanted = ++star_end;
      } else {
        return false;
      }
    }
    return at == call.end;
  }

  Tokens macro_;
  const Definitions* definitions_;
  std::size_t steps_left_ = 0;
};

}  // namespace detail::source
AK_DETAIL_NAMESPACE_END
