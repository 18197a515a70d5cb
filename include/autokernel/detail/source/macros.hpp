// Tells whether a call in a source file, perhaps of the user's own macro, gives one of our macros.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/source/files.hpp>
#include <autokernel/detail/source/tokens.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::source {

/// The #define directives by name. A name has several if the branches of an #if differ.
using Definitions = std::map<std::string_view, std::vector<const Tokens*>>;

inline void add_definitions(const File& file, Definitions& definitions) {
  for (const Tokens& directive : file.lexed.directives) {
    if (directive[0].text == "define" && directive[1].is_name()) {
      definitions[directive[1].text].push_back(&directive);
    }
  }
}

/// Those of `root` and of the files that it includes by a quoted path from its own folder.
inline Definitions definitions_with_includes(const File& root, Files& files) {
  constexpr std::size_t max_files = 64;
  Definitions definitions;
  std::vector<const File*> found{&root};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const File& file = *found[next];
    add_definitions(file, definitions);
    for (const Tokens& directive : file.lexed.directives) {
      const std::string_view quoted = directive[1].text;
      if (directive[0].text != "include" || quoted.size() < 3 || quoted[0] != '"') continue;
      if (found.size() == max_files) break;
      const File* header =
          files.at(folder_of(file.path).append(quoted.substr(1, quoted.size() - 2)));
      if (header != nullptr && std::find(found.begin(), found.end(), header) == found.end()) {
        found.push_back(header);
      }
    }
  }
  return definitions;
}

/// The name at `at`, with the parentheses after it if there are any.
inline Span call_at(const Tokens& code, std::size_t at) {
  return {at, code[at + 1].text == "(" ? code.after(at + 1) : at + 1};
}

/// What one definition makes of `call`, before anything in it is expanded in turn. Gives up at
/// `limit` tokens.
inline Tokens substitute(const Tokens& define, const Tokens& code, Span call, std::size_t limit) {
  Tokens out;
  const std::string_view name = define[1].text;
  if (define[2].text != "(" || define[2].text.data() != name.data() + name.size()) {
    out.add(define, {2, define.size()});
    out.add(code, {call.begin + 1, call.end});  // `#define LOAD AK_LOAD` takes the arguments along
    return out;
  }
  if (call.end - call.begin < 3) return out;

  std::map<std::string_view, Span> arguments;
  const std::size_t body = define.after(2);
  const std::size_t close = call.end - 1;
  std::size_t next = call.begin + 2;
  for (std::size_t at = 3; at + 1 < body; at += 2) {
    const bool is_unnamed = define[at].text == ".";
    const bool takes_rest = is_unnamed || define[at + 1].text == ".";
    Span argument{next, next};
    while (argument.end < close && (takes_rest || code[argument.end].text != ",")) {
      // The preprocessor knows no brackets but parentheses.
      argument.end = code[argument.end].text == "(" ? code.after(argument.end) : argument.end + 1;
    }
    arguments[is_unnamed ? "__VA_ARGS__" : define[at].text] = argument;
    if (takes_rest) break;
    next = argument.end + 1;
  }
  for (std::size_t at = body; at < define.size() && out.size() < limit; ++at) {
    const auto argument = arguments.find(define[at].text);
    if (argument == arguments.end()) {
      out.add(define[at].text);
    } else {
      out.add(code, argument->second);
    }
  }
  return out;
}

/// Looks for one of our macros, as the compiler stringified it, in calls.
class MacroMatcher {
 public:
  /// Both must outlive the matcher.
  MacroMatcher(std::string_view macro, const Definitions& definitions)
      : macro_(Lexer::split(macro).code), definitions_(&definitions) {}

  /// How many times `call` gives the macro. Those written in its arguments are calls of their own.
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
    const auto defined = definitions_->find(code[call.begin].text);
    if (defined == definitions_->end() || depth == max_depth) return 0;
    std::size_t most = 0;
    for (const Tokens* define : defined->second) {
      const Tokens expanded = substitute(*define, code, call, steps_left_);
      steps_left_ -= std::min(steps_left_, expanded.size());
      std::size_t found = 0;
      for (std::size_t at = 0; at < expanded.size() && steps_left_ > 0; ++at) {
        if (expanded[at].text != macro_[0].text) {
          found += count_expanded(expanded, call_at(expanded, at), depth + 1);
        } else if (could_give(expanded, call_at(expanded, at))) {
          ++found;
        }
      }
      most = std::max(most, found);
    }
    return most;
  }

  /// An argument of the user's macro is expanded before ours stringifies it, so a name that may be
  /// a macro stands for any tokens.
  [[nodiscard]] bool may_be_macro(const Token& token) const {
    return token.is_name() && (definitions_->count(token.text) != 0 ||
                               token.text.find_first_of("abcdefghijklmnopqrstuvwxyz") == nowhere);
  }

  /// Matches as a shell matches a pattern with stars.
  [[nodiscard]] bool could_give(const Tokens& code, Span call) const {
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
