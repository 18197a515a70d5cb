#include <cli/commands/name_rules.hpp>
#include <cli/commands/output.hpp>
#include <cli/failure.hpp>
#include <cli/import/bad_input.hpp>
#include <cli/import/csv/lines.hpp>
#include <cli/import/file_source.hpp>
#include <cli/import/text.hpp>

#include <autokernel/detail/names/text.hpp>
#include <autokernel/detail/report/page.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

namespace command {
namespace {

namespace names = detail::names;

std::string read_rules_text(const std::string& path) {
  constexpr const char* invalid = "\xFF";  // not UTF-8, so `add_line` rejects the line
  try {
    // "-" is an ordinary file name here, because stdin may hold the profile.
    auto file = std::make_unique<import::FileSource>(path == "-" ? "./-" : path);
    import::Input bytes(std::move(file), 2 * import::mebibyte);
    if (bytes.window().size() > import::mebibyte)
      throw Failure(path + ": a file of rules may have up to 1 MiB.");
    import::Input text = import::decode_text(std::move(bytes), invalid);
    while (text.extend()) {
    }
    return fmt::format("{}{}", text.window(), text.is_truncated() ? invalid : "");
  } catch (const std::system_error& error) {
    throw Failure("{}: cannot read the rules: {}.", path, error.code().message());
  }
}

/// Normalises line ends and non-breaking spaces, and removes zero-width ones.
std::string normalized(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> substitutes[] = {
      {"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}, {"\ufeff", ""}};
  std::string plain;
  while (!text.empty()) {
    const auto* found =
        std::find_if(std::begin(substitutes), std::end(substitutes),
                     [&](const auto& each) { return names::consume(text, each.first); });
    if (found != std::end(substitutes)) {
      plain += found->second;
    } else {
      plain += text[0];
      text.remove_prefix(1);
    }
  }
  return plain;
}

/// The position and size of the first arrow, including the forms that autocorrect produces.
std::pair<std::size_t, std::size_t> find_arrow(std::string_view line) {
  std::pair<std::size_t, std::size_t> first{names::npos, 0};
  for (const std::string_view arrow : {"->", "-->", "=>", "\u2192", "\u2013>", "\u2014>"}) {
    if (const std::size_t at = line.find(arrow); at < first.first) first = {at, arrow.size()};
  }
  return first;
}

bool has_arrow(std::string_view line) { return find_arrow(line).first != names::npos; }

/// Splits a spreadsheet row, and drops the empty cells.
std::vector<std::string> cells_of(std::string_view row, char separator) {
  import::Cells all;
  if (!all.split(row, separator)) all.resume("\"", separator);  // close an open quote
  std::vector<std::string> cells;
  for (std::size_t column = 0; column < all.size(); ++column) {
    if (!all[column].empty()) cells.emplace_back(all[column]);
  }
  return cells;
}

/// Converts a spreadsheet row to a plain rule. In a row the first word ends at a separator; in a
/// plain rule, which is returned unchanged, it ends at a space.
std::string as_rule(std::string_view line) {
  line = names::trim(line, " \t,;");
  const bool is_quoted = names::starts_with(line, "\"");
  const char next = names::peek(line, is_quoted ? line.find_first_of(",;\t", line.find('"', 1))
                                                : line.find_first_of(" ,;\t"));
  if (!is_quoted && next != ',' && next != ';' && (next != '\t' || has_arrow(line)))
    return std::string(line);
  std::vector<std::string> cells = cells_of(line, next);
  if (cells.size() >= 3 && !has_arrow(cells[1]) && find_arrow(cells[2]).first != 0)
    cells[2].insert(0, "-> ");
  std::string rule;
  for (const std::string& cell : cells) names::join(rule, " ", cell);
  return rule;
}

/// Converts prefixes such as `ns=` and `fn=` to lower case.
std::string with_parts_lowered(std::string_view pattern) {
  std::string lowered;
  while (!pattern.empty()) {
    const std::string_view term = names::take_until(pattern, ' ');
    const std::size_t part = term.find('=') + 1;
    names::join(lowered, " ", import::lower(term.substr(0, part)).append(term.substr(part)));
  }
  return lowered;
}

class RulesReader {
 public:
  void add_line(std::string_view raw, const std::string& where) {
    std::string line = as_rule(raw);
    std::replace(line.begin(), line.end(), '\t', ' ');
    std::string_view rest = names::trim(std::string_view(line).substr(0, line.find(" # ")));
    if (rest.empty() || rest[0] == '#') return;
    if (detail::printable(rest) != rest)
      throw Failure(where + "this is not plain text. Save the file as UTF-8.");
    const bool is_title = is_empty() && title_.empty() && !has_arrow(rest);
    const std::string kind = import::lower(names::trim(names::take_until(rest, ' '), ":"));
    const bool is_known = kind == "label" || kind == "type";
    if (is_title && !is_known) {
      title_ = where;
      return;
    }
    const auto [arrow, arrow_size] = find_arrow(rest);
    if (arrow == names::npos) fail_as_no_rule(where);
    const std::string pattern = with_parts_lowered(names::trim(rest.substr(0, arrow)));
    const bool is_header = is_empty() && !has_arrow(raw) && import::lower(pattern) == "pattern";
    if (is_header) return;
    if (!is_known) fail_as_no_rule(where);
    const std::string result(names::trim(rest.substr(arrow + arrow_size)));
    if (pattern.empty()) throw Failure(where + "there is no pattern before the arrow.");
    if (result.empty()) throw Failure("{}there is no {} after the arrow.", where, kind);
    if (kind == "label") {
      labels_.push_back({pattern, result});
    } else {
      types_.push_back({pattern, op_type_named(result, where)});
    }
  }

  Shortener shortener() && {
    if (is_empty() && !title_.empty()) fail_as_no_rule(title_);
    return Shortener(std::move(labels_), std::move(types_));
  }

 private:
  [[noreturn]] static void fail_as_no_rule(const std::string& where) {
    throw Failure(where + R"(a rule is "label PATTERN -> LABEL" or "type PATTERN -> TYPE", )"
                          "and a comment starts with #.");
  }

  [[nodiscard]] bool is_empty() const { return labels_.empty() && types_.empty(); }

  std::vector<LabelRule> labels_;
  std::vector<TypeRule> types_;
  std::string title_;  ///< the title line's location, if the file has one
};

}  // namespace

Shortener shortener_from(const std::string& path) {
  if (path.empty()) return {};
  const std::string text = normalized(read_rules_text(path));
  RulesReader reader;
  std::string_view rest = text;
  for (std::size_t number = 1; !rest.empty(); ++number)
    reader.add_line(names::take_until(rest, '\n'), fmt::format("{}:{}: ", path, number));
  return std::move(reader).shortener();
}

OpType op_type_named(std::string_view name, const std::string& where) {
  const auto& all = detail::op_type_names;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i] == import::lower(name)) return static_cast<OpType>(i);
  }
  const std::string_view guess = nearest(name, {all.begin(), all.end()});
  throw Failure("{}there is no type {}.{} The types are {}.", where,
                in_quotes(detail::clipped(name, 60)),
                guess.empty() ? "" : fmt::format(" Did you mean {}?", in_quotes(guess)),
                fmt::join(all, ", "));
}

}  // namespace command
