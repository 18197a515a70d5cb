#include <ptx/statements.hpp>

#include <autokernel/detail/names/text.hpp>
#include <autokernel/detail/source/files.hpp>

#include <algorithm>

namespace ptx {
namespace {

/// Whether a Python argument with no spaces has the form `name=value`.
bool has_keyword(std::string_view argument) {
  const std::size_t end = argument.find_first_of("=<>!");
  return end != std::string_view::npos && argument[end] == '=' && argument.substr(end, 2) != "==";
}

}  // namespace

std::string Statements::at(const std::string& path, std::uint32_t line) {
  namespace source = autokernel::detail::source;
  constexpr std::size_t max_lines = 6;
  constexpr std::size_t max_bytes = 1000;
  const auto [file, is_new] = files_.try_emplace(path);
  std::vector<std::string>& lines = file->second;
  const std::string text = is_new ? source::read_text(path, source::max_file_bytes) : "";
  for (std::string_view rest = text; !rest.empty();)
    lines.emplace_back(autokernel::detail::names::take_until(rest, '\n'));
  if (line == 0 || line > lines.size()) return {};

  const std::size_t indentation = lines[line - 1].find_first_not_of(" \t");
  std::string code;
  int open = 0;
  for (std::size_t at = line - 1; at < std::min(lines.size(), line - 1 + max_lines); ++at) {
    const std::string& next = lines[at];
    code += next.substr(std::min({indentation, next.find_first_not_of(" \t"), next.size()}));
    for (const char c : next)
      open += (c == '(' || c == '[' ? 1 : 0) - (c == ')' || c == ']' ? 1 : 0);
    if (open <= 0) break;
    code += '\n';
  }
  if (code.size() > max_bytes) return {};  // generated text, which would fill the report
  return code.substr(0, code.find_last_not_of(" \t\n") + 1);
}

bool is_unmasked_store(std::string_view code) {
  const std::size_t call = std::min(code.find("store("), code.find("atomic_"));
  if (call == std::string_view::npos) return false;
  std::vector<std::string> arguments(1);  // without spaces, comments and what is in brackets
  int depth = 0;
  for (std::size_t at = code.find('(', call); at < code.size(); ++at) {
    const char c = code[at];
    depth += (c == '(' || c == '[' ? 1 : 0) - (c == ')' || c == ']' ? 1 : 0);
    if (depth == 0) break;
    if (c == '#') {
      at = std::min(code.find('\n', at), code.size());
    } else if (depth == 1 && c == ',') {
      arguments.emplace_back();
    } else if (depth == 1 && c > ' ' && c != '(') {  // a bracket leaves its end
      arguments.back() += c;
    }
  }
  if (depth != 0) return false;
  // The third argument is the mask, but for atomic_cas, which has none.
  const bool has_third = arguments.size() > 2 && code.substr(call, 10) != "atomic_cas";
  if (has_third && !arguments[2].empty() && arguments[2] != "None" && !has_keyword(arguments[2]))
    return false;
  return std::none_of(arguments.begin(), arguments.end(), [](const std::string& argument) {
    using autokernel::detail::names::starts_with;
    return (starts_with(argument, "mask=") && argument != "mask=None") ||
           starts_with(argument, "boundary_check=");
  });
}

}  // namespace ptx
