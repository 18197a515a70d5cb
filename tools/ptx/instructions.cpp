#include <ptx/instructions.hpp>

#include <autokernel/detail/names/text.hpp>

#include <algorithm>
#include <map>
#include <vector>

namespace ptx {
namespace {

namespace text = autokernel::detail::names;
using StatementKind = Statement::Kind;

/// About how many instructions of machine code it takes, on the path that ordinary operands take.
std::uint32_t length_of(const Statement& statement) {
  if (!text::listed(statement.operation(), "div rem rcp sqrt") || statement.has("approx")) return 1;
  if (statement.has("f32") || statement.has("f64")) return statement.has("full") ? 2 : 8;
  return 20;
}

}  // namespace

Instruction instruction_of(const Statement& statement) {
  const std::string_view operation = statement.operation();
  const bool is_fp64 =
      statement.has("f64") && !text::listed(operation, "ld ldu st mov selp atom red");
  return {statement.line,
          length_of(statement),
          is_fp64,
          is_fp64 && operation == "cvt" &&
              (statement.has("f32") || statement.has("f16") || statement.has("bf16")),
          text::listed(operation, "div rem rcp sqrt rsqrt ex2 lg2 sin cos tanh"),
          text::listed(operation, "mma wmma") || statement.has("mma_async")};
}

bool can_poll(const Function& function) {
  std::map<std::string_view, int> uses;
  for (const Statement& statement : function.body) {
    for (const std::string_view word : words_of(statement.text)) ++uses[word];
  }
  return std::any_of(function.body.begin(), function.body.end(), [&](const Statement& statement) {
    if (statement.kind != StatementKind::instruction || statement.has("shared")) return false;
    const std::string_view operation = statement.operation();
    if (operation == "atom") return !statement.operands.empty() && uses[statement.operands[0]] > 1;
    if (operation == "ld")
      return statement.has("volatile") || statement.has("acquire") || statement.has("relaxed");
    return operation == "membar" || (operation == "fence" && !statement.has("proxy"));
  });
}

std::set<std::string_view> loaded_registers(const Function& function) {
  std::multimap<std::string_view, std::string_view> targets;  // by the register that they read
  std::vector<std::string_view> pending;
  for (const Statement& statement : function.body) {
    if (statement.kind != StatementKind::instruction || statement.operands.size() < 2 ||
        statement.operands[0].substr(0, 1) == "[")
      continue;
    const bool is_load =
        text::listed(statement.operation(), "ld ldu atom") && !statement.has("param");
    for (const std::string_view target : words_of(statement.operands[0])) {
      if (is_load) pending.push_back(target);
      for (std::size_t at = 1; at < statement.operands.size(); ++at)
        targets.emplace(statement.operands[at], target);
    }
  }
  std::set<std::string_view> loaded;
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (!loaded.insert(name).second) continue;
    for (auto [at, end] = targets.equal_range(name); at != end; ++at) pending.push_back(at->second);
  }
  return loaded;
}

}  // namespace ptx
