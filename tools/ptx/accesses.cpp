#include <ptx/accesses.hpp>

#include <autokernel/detail/names/text.hpp>

#include <algorithm>
#include <charconv>
#include <optional>
#include <tuple>
#include <vector>

namespace ptx {
namespace {

using autokernel::detail::names::consume;
using autokernel::detail::names::listed;
using autokernel::detail::names::take_until;
using autokernel::detail::names::trim;

std::optional<std::int64_t> integer_of(std::string_view text) {
  text = trim(text, " \t+U");
  const bool is_negative = consume(text, "-");
  text = trim(text);
  const int radix = consume(text, "0x") ? 16 : 10;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, radix);
  if (error != std::errc() || end != text.data() + text.size() || value < 0) return std::nullopt;
  return is_negative ? -value : value;
}

/// From modifiers such as ".v4.f32" or ".f16x2".
void read_size(std::string_view opcode, Access& access) {
  while (!opcode.empty()) {
    std::string_view part = take_until(opcode, '.');
    if (listed(part, "v2 v4 v8")) access.elements = static_cast<std::uint32_t>(part[1] - '0');
    if (!consume(part, "bf") && !consume(part, "b") && !consume(part, "u") && !consume(part, "s") &&
        !consume(part, "f"))
      continue;
    if (part == "16x2") part = "32";
    if (listed(part, "8 16 32 64 128"))
      access.bytes = static_cast<std::uint32_t>(integer_of(part).value_or(0) / 8);
  }
  access.bytes *= access.elements;
}

bool read_address(std::string_view operand, Access& access) {
  if (!consume(operand, "[")) return false;
  operand = operand.substr(0, operand.find(']'));
  const std::size_t sign = std::min(operand.find_first_of("+-"), operand.size());
  access.base = trim(operand.substr(0, sign));
  const auto offset = sign == operand.size() ? 0 : integer_of(operand.substr(sign));
  access.offset = offset.value_or(0);
  return offset && words_of(access.base).size() == 1;
}

std::optional<Access> access_of(const Statement& statement) {
  const std::string_view operation = statement.operation();
  const std::vector<std::string_view>& operands = statement.operands;
  if (statement.kind != Statement::Kind::instruction || operands.size() < 2) return std::nullopt;
  Access access;
  std::size_t address = 1;
  if (operation == "cp") {
    if (!(statement.has("ca") || statement.has("cg")) || operands.size() < 3) return std::nullopt;
    const std::int64_t bytes = integer_of(operands[2]).value_or(0);
    if (bytes != 4 && bytes != 8 && bytes != 16) return std::nullopt;
    access.bytes = static_cast<std::uint32_t>(bytes);
    access.elements = access.bytes / 4;
    if (operands.size() >
        (statement.has("L2") && statement.opcode.find("cache_hint") != std::string_view::npos ? 4U
                                                                                              : 3U))
      access.size = operands[3];
  } else if (listed(operation, "ld ldu st atom red ldmatrix stmatrix")) {
    if (statement.has("param") || statement.has("const") || statement.has("async") ||
        statement.has("bulk") || statement.opcode.find("shared::cluster") != std::string_view::npos)
      return std::nullopt;
    if (operation[0] == 's') access.direction = Direction::store;
    if (operation == "atom" || operation == "red") access.direction = Direction::atomic;
    if (operation[0] == 's' || operation == "red") address = 0;
    access.space = statement.has("global") ? Space::global : Space::generic;
    if (statement.has("shared")) access.space = Space::shared;
    if (statement.has("local")) access.space = Space::local;
    read_size(statement.opcode, access);
    if (operation == "ldmatrix" || operation == "stmatrix") {
      // Each lane names a row of 16 bytes.
      access.is_matrix = true;
      access.bytes = 16;
      access.lanes = statement.has("x1") ? 8 : (statement.has("x2") ? 16 : 32);
    }
  }
  if (access.bytes == 0 || access.bytes > 32 || !read_address(operands[address], access))
    return std::nullopt;
  return access;
}

/// Accesses that differ only in their offsets, which are the keys. The values are their positions.
using Neighbours = std::map<std::int64_t, std::size_t>;

/// ptxas has merged the accesses that fill 16 or 8 bytes if only one of them has machine code.
void merge(const Function& function, const Neighbours& neighbours, const CodeOfLine& code_of,
           std::map<std::size_t, Access>& accesses) {
  for (auto first = neighbours.begin(); first != neighbours.end();) {
    Access whole = accesses.at(first->second);
    auto next = std::next(first);
    for (const std::uint32_t bytes : {16U, 8U}) {
      std::vector<std::size_t> parts;
      auto part = first;
      for (; part != neighbours.end() && parts.size() * whole.bytes < bytes &&
             static_cast<std::uint64_t>(part->first) - static_cast<std::uint64_t>(first->first) ==
                 parts.size() * whole.bytes;
           ++part) {
        parts.push_back(part->second);
      }
      const auto is_kept = [&](std::size_t at) { return code_of(function.body[at].line).exists; };
      if (parts.size() < 2 || parts.size() * whole.bytes != bytes ||
          std::count_if(parts.begin(), parts.end(), is_kept) != 1)
        continue;
      whole.elements *= static_cast<std::uint32_t>(parts.size());
      whole.bytes = bytes;
      for (const std::size_t at : parts) accesses.erase(at);
      accesses[*std::min_element(parts.begin(), parts.end())] = whole;
      next = part;
      break;
    }
    first = next;
  }
}

}  // namespace

std::map<std::size_t, Access> accesses_in(const Function& function, std::size_t begin,
                                          std::size_t end, const CodeOfLine& code_of) {
  std::map<std::size_t, Access> accesses;
  // By the base, the number of writes to it so far, and the opcode.
  std::map<std::tuple<std::string_view, std::size_t, std::string_view>, Neighbours> groups;
  std::map<std::string_view, std::size_t> writes;
  for (std::size_t at = begin; at < end; ++at) {
    const Statement& statement = function.body[at];
    if (const std::optional<Access> access = access_of(statement)) {
      accesses[at] = *access;
      if (access->space == Space::shared && access->direction != Direction::atomic &&
          !access->is_matrix && statement.guard.empty() && statement.depth == 0)
        groups[{access->base, writes[access->base], statement.opcode}].emplace(access->offset, at);
    }
    if (statement.kind == Statement::Kind::instruction && !statement.operands.empty())
      ++writes[statement.operands[0]];
  }
  for (const auto& [key, neighbours] : groups) merge(function, neighbours, code_of, accesses);
  return accesses;
}

}  // namespace ptx
