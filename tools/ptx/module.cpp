#include <ptx/module.hpp>

#include <autokernel/detail/names/text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace ptx {
namespace {

namespace names = autokernel::detail::names;

constexpr bool is_word_part(char c) { return names::is_identifier(c) || c == '%' || c == '.'; }

/// A token is a word, a string or one other character. It is empty at the end.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) { advance(); }

  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] std::uint32_t line() const { return line_; }

  std::string_view take() {
    if (token_.empty()) fail("it ends too early");
    const std::string_view token = token_;
    taken_end_ = token.data() + token.size();
    advance();
    return token;
  }

  /// From the start of `first` to the end of the last token that was taken.
  [[nodiscard]] std::string_view since(std::string_view first) const {
    const auto start = static_cast<std::size_t>(first.data() - text_.data());
    const auto end = static_cast<std::size_t>(taken_end_ - text_.data());
    return text_.substr(start, end - std::min(start, end));
  }

  void skip_line() {
    for (const std::uint32_t line = line_; !token_.empty() && line_ == line;) take();
  }

  [[noreturn]] void fail(std::string_view why) const {
    throw Unsupported(fmt::format("its PTX cannot be read at line {}, as {}", line_, why));
  }

 private:
  void skip_to(std::size_t end) {
    end = std::min(end, text_.size());
    line_ += static_cast<std::uint32_t>(std::count(text_.data() + at_, text_.data() + end, '\n'));
    at_ = end;
  }

  void skip_space() {
    for (;;) {
      skip_to(text_.find_first_not_of(" \t\r\n", at_));
      if (text_.compare(at_, 2, "//") == 0) {
        skip_to(text_.find('\n', at_));
      } else if (text_.compare(at_, 2, "/*") == 0) {
        skip_to(std::min(text_.find("*/", at_ + 2), text_.size()) + 2);
      } else {
        return;
      }
    }
  }

  void advance() {
    skip_space();
    std::size_t end = at_;
    while (is_word_part(names::peek(text_, end)))
      end += text_.compare(end + 1, 2, "::") == 0 ? 3U : 1U;
    if (end == at_ && names::peek(text_, at_) == '"') end = text_.find_first_of("\"\n", at_ + 1);
    if (end == at_ || names::peek(text_, at_) == '"') end = std::min(end, text_.size()) + 1;
    token_ = text_.substr(at_, end - at_);
    at_ += token_.size();
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::uint32_t line_ = 1;
  std::string_view token_;
  const char* taken_end_ = text_.data();
};

int nesting_of(std::string_view token) {
  if (token == "(" || token == "[" || token == "{") return 1;
  return token == ")" || token == "]" || token == "}" ? -1 : 0;
}

/// Reads up to and including the semicolon.
void read_operands(Lexer& lexer, Statement& statement) {
  while (lexer.peek() != ";") {
    const std::string_view first = lexer.peek();
    for (int depth = 0; lexer.peek() != ";" && (depth > 0 || lexer.peek() != ",");)
      depth += nesting_of(lexer.take());
    statement.operands.push_back(lexer.since(first));
    if (lexer.peek() == ",") lexer.take();
  }
  lexer.take();
}

Statement read_statement(Lexer& lexer) {
  Statement statement;
  statement.line = lexer.line();
  const std::string_view first = lexer.take();
  statement.opcode = first;
  if (first == "{" || first == "}") {
    statement.kind = first == "{" ? Statement::Kind::open : Statement::Kind::close;
  } else if (lexer.peek() == ":") {
    statement.kind = Statement::Kind::label;
    lexer.take();
  } else {
    if (first == "@") {
      statement.is_negated = lexer.peek() == "!";
      if (statement.is_negated) lexer.take();
      statement.guard = lexer.take();
      statement.opcode = lexer.take();
    }
    if (!is_word_part(statement.opcode[0])) lexer.fail("a statement has no opcode");
    if (statement.opcode[0] == '.') statement.kind = Statement::Kind::directive;
    read_operands(lexer, statement);
  }
  statement.text = lexer.since(first);
  return statement;
}

/// Call it after the opening brace.
std::vector<Statement> read_body(Lexer& lexer) {
  std::vector<Statement> body;
  for (std::size_t depth = 0;;) {
    if (lexer.peek() == ".loc") {
      lexer.skip_line();
      continue;
    }
    Statement statement = read_statement(lexer);
    if (statement.kind == Statement::Kind::close && depth-- == 0) return body;
    statement.depth = depth;
    if (statement.kind == Statement::Kind::open) ++depth;
    body.push_back(std::move(statement));
  }
}

bool is_name(std::string_view token) {
  return is_word_part(token[0]) && token[0] != '.' && !names::is_digit(token[0]);
}

/// A variable or a function. Its name is the first one outside brackets.
void read_declaration(Lexer& lexer, Module& module) {
  const std::string_view first = lexer.peek();
  std::string_view name;
  std::string_view kind;
  const auto is_function = [&] { return kind == ".entry" || kind == ".func"; };
  for (int depth = 0; lexer.peek() != ";" && !(is_function() && lexer.peek() == "{");) {
    const std::string_view token = lexer.take();
    depth += nesting_of(token);
    if (depth != 0 || !name.empty()) continue;
    if (is_name(token)) name = token;
    if (names::listed(token, ".entry .func .global .const .shared .local .tex .alias"))
      kind = token;
  }
  const std::string_view head = lexer.since(first);
  const bool has_body = lexer.take() == "{";
  if (is_function()) {
    module.functions.push_back({kind == ".entry", has_body, name, head,
                                has_body ? read_body(lexer) : std::vector<Statement>()});
  } else if (!name.empty()) {
    module.variables.push_back({name, kind, lexer.since(first)});
  }
}

}  // namespace

bool Statement::has(std::string_view modifier) const {
  std::string_view rest = opcode;
  for (names::take_until(rest, '.'); !rest.empty();) {
    const std::string_view part = names::take_until(rest, '.');
    if (part.substr(0, part.find(':')) == modifier) return true;
  }
  return false;
}

Module parse(std::string_view text) {
  Lexer lexer(text);
  Module module;
  bool is_64_bit = false;
  while (!lexer.peek().empty()) {
    const std::string_view first = lexer.peek();
    if (first == ".version" || first == ".address_size") {
      lexer.take();
      const std::string_view value = lexer.take();
      if (first == ".version") module.version = value;
      is_64_bit |= value == "64";
    } else if (first == ".target") {
      lexer.take();
      module.target = lexer.peek();
      lexer.skip_line();
    } else if (first == ".file" || first == ".loc") {
      lexer.skip_line();
    } else if (first == ".section") {
      while (lexer.take() != "}") {
      }
    } else {
      read_declaration(lexer, module);
    }
  }
  if (module.version.empty() || module.target.empty() || !is_64_bit)
    throw Unsupported("its PTX lacks a version, a target or 64-bit addresses");
  return module;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (Lexer lexer(text); !lexer.peek().empty();) {
    const std::string_view token = lexer.take();
    if (is_word_part(token[0])) words.push_back(token);
  }
  return words;
}

}  // namespace ptx
