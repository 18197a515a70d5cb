// Finds each site's and loop's statement in the source files on disk.
#pragma once

#include <autokernel/detail/source/files.hpp>
#include <autokernel/detail/source/macros.hpp>
#include <autokernel/detail/source/statement.hpp>
#include <autokernel/detail/source/tokens.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {
namespace source {

/// Which line of a macro call over several lines is its `__LINE__`.
enum class CallLine : std::uint8_t { first, last, any };

/// The tokens among which a call on `line` must start. A macro in another's arguments may be given
/// a line of the outer one, so this includes every parenthesis that is open on the line.
inline Span tokens_near(const Tokens& code, std::uint32_t line) {
  Span near{code.first_from(line), code.first_from(std::uint64_t{line} + 1)};
  std::size_t outer = near.begin;
  for (std::size_t at = std::min(near.begin, code[near.begin].partner); at != nowhere;
       at = code[at].parent) {
    if (code[at].text == "(" && code[at].partner != nowhere && code[at - 1].line <= line)
      outer = at;
  }
  if (outer > 0 && code[outer].text == "(") near.begin = outer - 1;
  for (std::size_t at = near.begin, end = near.end; at < end; ++at) {
    near.end = std::max(near.end, call_at(code, at).end);
  }
  return near;
}

/// Whether a compiler that follows `rule` could put `call` on `line`.
inline bool is_on_line(const Tokens& code, Span call, std::uint32_t line, CallLine rule) {
  if (rule == CallLine::first) return code[call.begin].line == line;
  if (rule == CallLine::last) return code[call.end - 1].line == line;
  for (std::size_t at = code[call.begin].parent; at != nowhere; at = code[at].parent) {
    if (code[at].text == "(" && code[at - 1].is_name()) call = call_at(code, at - 1);
  }
  return code[call.begin].line <= line && line <= code[call.end - 1].line;
}

/// The call that expands to the macro of `place`; empty if there is none.
inline Span find_call(const Tokens& code, const Definitions& definitions, const Place& place) {
  const std::string macro = with_plain_lines(place.macro);
  MacroMatcher matcher(macro, definitions);
  std::vector<Span> calls;
  const Span near = tokens_near(code, place.line);
  for (std::size_t at = near.begin; at < near.end; ++at) {
    if (!code[at].is_name()) continue;
    const Span call = call_at(code, at);
    calls.insert(calls.end(), matcher.count(code, call), call);
  }
  // The order matters only where one call ends on the line on which an identical one starts.
#ifdef __clang__
  constexpr CallLine rules[] = {CallLine::last, CallLine::first, CallLine::any};
#else
  constexpr CallLine rules[] = {CallLine::first, CallLine::last, CallLine::any};
#endif
  for (const CallLine rule : rules) {
    std::uint32_t ordinal = 0;
    for (const Span call : calls) {
      if (is_on_line(code, call, place.line, rule) && ordinal++ == place.ordinal) return call;
    }
  }
  return {};
}

class CodeFinder {
 public:
  /// Returns the statement, or a loop's header, or the macro's own text if neither is found.
  std::string code_of(const Place& place, bool is_loop) {
    std::string code = code_in(place.file, place, is_loop);
    // A relative `__FILE__` is relative to the build folder, often a parent of the executable.
    if (code.empty() && !place.file.empty() && place.file[0] != '/') {
      for (std::string folder = folder_of(executable_path()); !folder.empty() && code.empty();
           folder = folder_of(folder.substr(0, folder.size() - 1))) {
        code = code_in(folder + place.file, place, is_loop);
      }
    }
    return code.empty() ? place.macro : code;
  }

 private:
  std::string code_in(const std::string& path, const Place& place, bool is_loop) {
    const File* file = files_.at(path);
    if (file == nullptr) return {};
    const Tokens& code = file->lexed.code;
    Definitions own;
    own.add(*file);
    Span span = find_call(code, own, place);
    if (span.end == 0) span = find_call(code, definitions_with_includes(*file, files_), place);
    if (span.end != 0 && !is_loop) span = statement_around(code, span.begin);
    return span.end == 0 ? std::string() : excerpt(file->text, code, span);
  }

  Files files_;
};

}  // namespace source

/// Sets `code` of every site and loop: the whole statement (for a loop or a condition, the header)
/// with its lines joined by '\n', or `macro` if the file no longer contains it. Reads each file
/// once.
inline void attach_code(Profile& profile) {
  source::CodeFinder finder;
  for (Site& site : profile.sites) site.code = finder.code_of(site, /*is_loop=*/false);
  for (Loop& loop : profile.loops) loop.code = finder.code_of(loop, /*is_loop=*/true);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
