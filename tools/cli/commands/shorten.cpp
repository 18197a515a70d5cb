// `autokernel shorten`: prints the short labels of kernel names, from arguments or as a filter.
#include <cli/commands/commands.hpp>
#include <cli/commands/name_rules.hpp>
#include <cli/commands/output.hpp>
#include <cli/failure.hpp>
#include <cli/import/file_source.hpp>
#include <cli/import/text.hpp>
#include <cli/library.hpp>

#include <autokernel/detail/base/utf8.hpp>
#include <autokernel/detail/names/parse.hpp>
#include <autokernel/detail/names/text.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <system_error>

namespace command {
namespace {

namespace names = detail::names;

/// Outside brackets, the only space in a kernel name follows its return type.
bool is_one_name(std::string_view line) {
  if (names::starts_with(line, "void ") || names::starts_with(line, "std::enable_if<")) return true;
  if (line.empty() || names::is_digit(line[0]) || line[0] == '-' || line[0] == '.') return false;
  if (names::starts_with(line, "(anonymous namespace)::") ||
      names::starts_with(line, "<unnamed>::")) {
    names::take_group(line);
  }
  if (line[0] == '(' || line[0] == '<') return false;
  while (!line.empty()) {
    if (line[0] == '<' || line[0] == '(') {
      names::take_group(line);
    } else if (names::take_while(line, names::is_identifier).empty() &&
               !names::consume(line, "::") && !names::consume(line, ".") &&
               !names::consume(line, "-")) {
      return false;
    }
  }
  return true;
}

class NameFilter {
 public:
  explicit NameFilter(const ShortenRequest& request)
      : request_(request), shortener_(shortener_from(request.rules_file)) {}

  [[nodiscard]] std::string whole(std::string_view name) const {
    return request_.type ? fmt::format("{}\t{}", label(name), type(name)) : label(name);
  }

  /// `line` has no line feed.
  [[nodiscard]] std::string filtered(std::string_view line) const {
    const bool has_return = names::ends_with(line, "\r");
    line.remove_suffix(has_return ? 1 : 0);
    const std::string_view name = import::without_stray_marks(names::trim(line));
    const bool is_demangled = name.find("._Z") == names::npos && is_one_name(name);
    return (is_demangled ? whole(name) : with_symbols_replaced(line)) + (has_return ? "\r" : "");
  }

 private:
  [[nodiscard]] std::string label(std::string_view name) const {
    return detail::printable(request_.detailed ? shortener_.detailed(name) : shortener_(name));
  }

  [[nodiscard]] std::string_view type(std::string_view name) const {
    return to_string(shortener_.classify(name));
  }

  [[nodiscard]] std::string with_symbols_replaced(std::string_view line) const {
    std::string out;
    while (!line.empty()) {
      const std::string_view word = names::take_while(line, names::is_identifier);
      if (names::is_mangled(word) && names::parse_name(word).function != word) {
        out += request_.type ? fmt::format("{} [{}]", label(word), type(word)) : label(word);
      } else {
        out += word;
      }
      out += names::take_while(line, [](char c) { return !names::is_identifier(c); });
    }
    if (!is_terminal_) return out;
    std::string safe;
    for (std::string_view rest = out; !rest.empty();) {
      safe += detail::printable(names::take_until(rest, '\t'));
      if (!rest.empty()) safe += '\t';
    }
    return safe;
  }

  const ShortenRequest& request_;
  Shortener shortener_;
  bool is_terminal_ = ::isatty(STDOUT_FILENO) == 1;
};

/// Prints each line as soon as it is complete, so that the filter works in a live pipeline.
void filter_stdin(const NameFilter& filter) {
  import::FileSource source("-");
  std::string buffer(1U << 16U, '\0');
  std::string line;
  while (const std::size_t size = source.read(buffer.data(), buffer.size())) {
    std::string out;
    for (const char byte : std::string_view(buffer.data(), size)) {
      if (byte == '\n') {
        out += filter.filtered(line) + '\n';
        line.clear();
      } else {
        line += byte;
      }
    }
    if (!print(out)) return;
  }
  print(filter.filtered(line));
}

}  // namespace

void shorten(const ShortenRequest& request) {
  const NameFilter filter(request);
  for (const std::string& name : request.names) {
    if (!print(filter.whole(name) + '\n')) return;
  }
  try {
    if (request.names.empty()) filter_stdin(filter);
  } catch (const std::system_error& error) {
    throw Failure("cannot read stdin: {}.", error.code().message());
  }
}

}  // namespace command
