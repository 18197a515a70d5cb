// Parses PTX into variables, functions and statements, as far as rewriting it needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace ptx {

/// Why a kernel gets no twin. The text is a clause for the user, with the remedy if there is one.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Statement {
  enum class Kind : std::uint8_t { instruction, label, directive, open, close };

  Kind kind = Kind::instruction;
  std::uint32_t line = 0;  ///< from 1
  std::size_t depth = 0;   ///< of braces inside the function
  std::string_view text;   ///< all of it
  std::string_view guard;  ///< the predicate after `@`
  bool is_negated = false;
  std::string_view opcode;  ///< with its modifiers; or the label's or the directive's name
  std::vector<std::string_view> operands;

  /// "ld" for ld.global.f32.
  [[nodiscard]] std::string_view operation() const { return opcode.substr(0, opcode.find('.')); }
  /// Whether it has this modifier, such as "shared", with or without a suffix such as "::cta".
  [[nodiscard]] bool has(std::string_view modifier) const;
};

struct Function {
  bool is_entry = false;
  bool is_defined = false;
  std::string_view name;
  std::string_view head;  ///< up to its body, or to the semicolon of a declaration
  std::vector<Statement> body;
};

struct Variable {
  std::string_view name;
  std::string_view space;  ///< such as ".global"
  std::string_view text;
};

/// It points into the text that it was parsed from.
struct Module {
  std::string_view version;
  std::string_view target;  ///< such as "sm_90a"
  std::vector<Variable> variables;
  std::vector<Function> functions;
};

/// Throws Unsupported if `text` is not 64-bit PTX.
Module parse(std::string_view text);

/// The names, numbers and directives in `text`, without its comments, strings and punctuation.
std::vector<std::string_view> words_of(std::string_view text);

}  // namespace ptx
