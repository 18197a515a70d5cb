#include <ptx/twin.hpp>

#include <ptx/control_flow.hpp>
#include <ptx/probes.hpp>
#include <ptx/rounding.hpp>

#include <autokernel/detail/names/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace ptx {
namespace {

namespace text = autokernel::detail::names;
using StatementKind = Statement::Kind;

/// Beyond these, the driver would take minutes to compile the twin.
constexpr std::size_t max_row_words = 40'000;
constexpr std::size_t max_twin_bytes = std::size_t{16} << 20U;

/// Stands for the length of a row until that is known.
constexpr std::string_view row_words_mark = "AUTOKERNEL_ROW_WORDS";

/// The original's addresses, by the names of the variables.
using Bindings = std::map<std::string_view, std::uint64_t>;

std::string with_replaced(std::string_view whole, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; (at = whole.find(from)) != std::string_view::npos;) {
    result.append(whole.substr(0, at)).append(to);
    whole.remove_prefix(at + from.size());
  }
  return result.append(whole);
}

/// Every word of the kernel and of the functions that it can call.
std::set<std::string_view> words_reached_from(const Module& module, std::string_view kernel) {
  std::multimap<std::string_view, const Function*> unseen;
  for (const Function& function : module.functions) {
    if (!function.is_entry || function.name == kernel) unseen.emplace(function.name, &function);
  }
  std::set<std::string_view> words;
  for (std::vector<std::string_view> pending{kernel}; !pending.empty();) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (!words.insert(name).second) continue;
    for (auto [at, end] = unseen.equal_range(name); at != end; ++at) {
      for (const std::string_view word : words_of(at->second->head)) pending.push_back(word);
      for (const Statement& statement : at->second->body) {
        for (const std::string_view word : words_of(statement.text)) pending.push_back(word);
      }
    }
  }
  return words;
}

void check_words(const Module& module, const std::set<std::string_view>& words,
                 std::string_view kernel) {
  constexpr std::pair<std::string_view, const char*> refused[] = {
      {".callprototype", "it calls a function through a pointer"},
      {".calltargets", "it calls a function through a pointer"},
      {"setmaxnreg", "its warps trade registers, of which a twin needs more"},
      {".reqnctapercluster", "it runs in clusters"},
      {".explicitcluster", "it runs in clusters"},
      {"isspacep.const", "it tests for constant memory"},
      {"%ak_", "it has been rewritten already"},
      {row_words_mark, "it has been rewritten already"}};
  for (const auto& [start, why] : refused) {
    const auto found = words.lower_bound(start);
    if (found != words.end() && text::starts_with(*found, start)) throw Unsupported(why);
  }
  std::set<std::string_view> defined;
  for (const Function& function : module.functions) {
    if (function.is_defined && function.is_entry == (function.name == kernel))
      defined.insert(function.name);
  }
  if (defined.count(kernel) == 0) throw Unsupported("its module's PTX does not have it");
  for (const Function& function : module.functions) {
    if (words.count(function.name) != 0 && defined.count(function.name) == 0 &&
        !text::listed(function.name, "vprintf __assertfail"))
      throw Unsupported(fmt::format("it uses {}, which is outside its module", function.name));
  }
}

/// Strings and tables that the compiler made, and that nothing writes.
bool is_compilers_constant(std::string_view name) {
  for (std::string_view starts =
           "$str _$_str __unnamed_ __cudart_ __const_$ assertMessage_ assertFile_ assertFunc_ "
           "printfFormat_";
       !starts.empty();) {
    if (text::starts_with(name, text::take_until(starts, ' '))) return true;
  }
  return false;
}

/// A twin's module has variables of its own, so it uses the original's by their addresses. It
/// reads constant memory as global memory, since that is how the host addresses it.
Bindings declare_variables(const Module& module, const std::set<std::string_view>& words,
                           const TwinRequest& request, std::string& out) {
  Bindings bindings;
  for (const Variable& variable : module.variables) {
    if (words.count(variable.name) == 0) continue;
    if (variable.space == ".shared" || is_compilers_constant(variable.name)) {
      out += with_replaced(variable.text, ".const ", ".global ") + '\n';
      continue;
    }
    if (variable.name.find("10autokernel") != std::string_view::npos)
      throw Unsupported("its macros count it already");
    const bool is_data = (variable.space == ".global" || variable.space == ".const") &&
                         variable.text.find("ref ") == std::string_view::npos;
    const auto address = is_data ? request.address_of(std::string(variable.name)) : std::nullopt;
    if (!address)
      throw Unsupported(fmt::format("the address of its variable {} is unknown", variable.name));
    bindings[variable.name] = *address;
  }
  return bindings;
}

/// The kernel's head, with limits under which the twin can take the original's launches.
std::string head_of_kernel(const Function& kernel, std::uint32_t max_threads) {
  const std::vector<std::string_view> words = words_of(kernel.head);
  if (std::count(words.begin(), words.end(), ".const") != 0)
    throw Unsupported("it takes a pointer to constant memory");
  const bool has_limit = std::any_of(words.begin(), words.end(), [](std::string_view word) {
    return text::listed(word, ".maxntid .reqntid .maxnreg");
  });
  return std::string(kernel.head) + (has_limit ? "" : fmt::format("\n.maxntid {}", max_threads));
}

class FunctionRewriter {
 public:
  FunctionRewriter(const Function& function, const TwinRequest& request, const Bindings& bindings,
                   Twin& twin)
      : function_(function),
        request_(request),
        bindings_(bindings),
        twin_(twin),
        blocks_(blocks_of(function)),
        first_block_(twin.dominators.size()),
        rounding_(rounding_of(function, request.code_of)),
        loaded_(loaded_registers(function)),
        probes_(twin.text) {}

  void write() {
    for (std::size_t at = 0; at < blocks_.size(); ++at) {
      if (blocks_[at].is_loop_header) add_loop(at);
      const std::size_t dominator = blocks_[at].dominator;
      twin_.dominators.push_back(dominator == no_block ? no_block : first_block_ + dominator);
    }
    twin_.text += "\n{\n" + rounding_.declarations;
    probes_.begin_function(row_words_mark, loops_.size());
    for (const auto& [name, address] : bindings_) {
      twin_.text +=
          fmt::format(".reg .b64 {0}; mov.u64 {0}, {1:#x};\n", register_for(name), address);
    }
    if (function_.is_entry) probes_.count_threads(threads_begun, "");
    std::size_t written = 0;
    for (std::size_t at = 0; at < blocks_.size(); ++at) {
      for (; written < blocks_[at].begin; ++written) copy(function_.body[written]);
      write_block(at);
      written = blocks_[at].end;
    }
    before_return("", function_.is_entry);  // for a body that does not end with `ret`
    twin_.text += "}\n";
  }

 private:
  struct LoopNumbers {
    std::size_t in_function;
    std::size_t in_twin;
  };

  static std::string guard_of(const Statement& statement, bool is_inverted = false) {
    return fmt::format("{}{}", statement.is_negated != is_inverted ? "!" : "", statement.guard);
  }

  std::size_t take_words(std::size_t count) {
    if (twin_.row_words + count > max_row_words || twin_.text.size() > max_twin_bytes)
      throw Unsupported("it has too many instructions");
    return std::exchange(twin_.row_words, twin_.row_words + count);
  }

  /// A loop's line is that of the branch that repeats it, which has its condition.
  void add_loop(std::size_t header) {
    std::uint32_t line = 0;
    for (const Block& block : blocks_) {
      const bool repeats = (block.branches_back && block.successors[0] == header) ||
                           (block.falls_back && block.successors.back() == header);
      if (repeats && block.last != block.end) line = function_.body[block.last].line;
    }
    loops_.emplace(header, LoopNumbers{loops_.size(), twin_.loops.size()});
    twin_.loops.push_back({take_words(loop_words), line});
  }

  [[nodiscard]] std::string register_for(std::string_view name) const {
    const auto found = bindings_.find(name);
    if (found == bindings_.end()) return std::string(name);
    return fmt::format("%ak_variable{}", std::distance(bindings_.begin(), found));
  }

  /// Branches that repeat a loop go here, past the probe of its entry.
  [[nodiscard]] std::string trip_label(std::size_t header) const {
    return fmt::format("$ak_trip{}", loops_.at(header).in_twin);
  }

  void copy(const Statement& statement) {
    if (statement.opcode == ".reg") declare(statement);
    std::string_view rest = statement.text;
    for (const std::string_view word : statement.kind == StatementKind::instruction
                                           ? words_of(statement.text)
                                           : std::vector<std::string_view>()) {
      const auto before = static_cast<std::size_t>(word.data() - rest.data());
      twin_.text.append(rest.substr(0, before));
      twin_.text += word.data() == statement.opcode.data()
                        ? with_replaced(word, ".const", ".global")
                        : register_for(word);
      rest.remove_prefix(before + word.size());
    }
    twin_.text.append(rest) += '\n';
  }

  /// `.reg .b32 %r<9>, a;` declares `a`, and every name that is `%r` and digits.
  void declare(const Statement& statement) {
    const std::vector<std::string_view> words = words_of(statement.text);
    if (words.size() < 2) return;
    const int bits = words[1] == ".pred" ? 1 : (text::ends_with(words[1], "64") ? 64 : 32);
    for (std::size_t at = 2; at < words.size(); ++at) register_bits_[words[at]] = bits;
  }

  /// 1 for a predicate, and 0 for anything that is not a register.
  [[nodiscard]] int bits_of(std::string_view name) const {
    if (name.empty() || text::is_digit(name[0])) return 0;
    auto found = register_bits_.find(name);
    if (found == register_bits_.end())
      found = register_bits_.find(name.substr(0, name.find_last_not_of("0123456789") + 1));
    return found != register_bits_.end() ? found->second : 0;
  }

  void before_return(const std::string& guard, bool ends_thread) {
    for (const auto& [header, loop] : loops_)
      probes_.end_loop(twin_.loops[loop.in_twin].word, loop.in_function, guard);
    if (ends_thread) probes_.count_threads(threads_ended, guard);
    take_words(0);
  }

  /// ptxas replaces some branches with guards on the instructions after them. If that leaves its
  /// source unknown, a branch takes the line in its block that computes its predicate.
  [[nodiscard]] std::uint32_t line_of_branch(std::size_t branch, const Block& block) const {
    std::uint32_t line = function_.body[branch].line;
    std::string_view predicate = function_.body[branch].guard;
    for (std::size_t at = branch;
         at-- != block.begin && request_.code_of(line).is_source_guessed;) {
      const Statement& statement = function_.body[at];
      if (statement.operands.size() < 2 || statement.operands[0] != predicate) continue;
      line = statement.line;
      if (!statement.has("pred")) break;
      predicate = statement.operands[1];
    }
    return line;
  }

  /// The compiler may put either side of an `if` at the branch's target.
  void count_branch(std::size_t branch, const Block& block) {
    const std::size_t target = block.successors[0];
    const std::size_t next = block.successors.back();
    const bool is_taken_on = blocks_[target].remaining > blocks_[next].remaining;
    const std::size_t word = take_words(branch_words);
    twin_.branches.push_back(
        {{word, line_of_branch(branch, block)}, first_block_ + (is_taken_on ? target : next)});
    probes_.count_branch(word, guard_of(function_.body[branch], /*is_inverted=*/!is_taken_on));
  }

  void count_access(const Statement& statement, const Access& access, std::size_t block) {
    const std::size_t word = take_words(access_words);
    twin_.accesses.push_back({{word, statement.line},
                              first_block_ + block,
                              access.direction,
                              access.space,
                              access.bytes,
                              access.elements,
                              loaded_.count(access.base) != 0});
    probes_.count_access(word, access, register_for(access.base), bits_of(access.base),
                         guard_of(statement), bits_of(access.size) == 1);
  }

  void count_block(const Block& block) {
    BlockProbe probe;
    for (std::size_t at = block.begin; at < block.end; ++at) {
      const Statement& statement = function_.body[at];
      if (statement.kind == StatementKind::instruction && request_.code_of(statement.line).exists)
        probe.instructions.push_back(instruction_of(statement));
    }
    if (probe.instructions.empty()) return;
    probe.word = take_words(block_words);
    probes_.count_block(probe.word);
    twin_.blocks.push_back(std::move(probe));
  }

  void write_block(std::size_t number) {
    const Block& block = blocks_[number];
    if (block.is_loop_header) {
      const auto [loop, in_twin] = loops_.at(number);
      probes_.enter_loop(twin_.loops[in_twin].word, loop);
      twin_.text += trip_label(number) + ":\n";
      probes_.count_trip(twin_.loops[in_twin].word, loop);
    }
    count_block(block);
    const auto accesses = accesses_in(function_, block.begin, block.end, request_.code_of);
    for (std::size_t at = block.begin; at < block.end; ++at) {
      const Statement& statement = function_.body[at];
      const std::string_view operation =
          statement.kind == StatementKind::instruction ? statement.operation() : "";
      if (const auto access = accesses.find(at); access != accesses.end())
        count_access(statement, access->second, number);
      if (operation == "ret" || operation == "exit")
        before_return(guard_of(statement), function_.is_entry || operation == "exit");
      const bool is_branch = operation == "bra" && statement.depth == 0;
      if (is_branch && block.branches_back) {
        twin_.text +=
            with_replaced(statement.text, statement.operands[0], trip_label(block.successors[0])) +
            '\n';
        continue;
      }
      if (is_branch && !statement.guard.empty() && !leaves_loop(number)) count_branch(at, block);
      if (const auto rounded = rounding_.statements.find(at);
          rounded != rounding_.statements.end()) {
        twin_.text += rounded->second + '\n';
      } else {
        copy(statement);
      }
    }
    if (block.falls_back) twin_.text += fmt::format("bra {};\n", trip_label(number + 1));
  }

  /// Whether the block's branch only ends a loop, whose own counts then say the same.
  [[nodiscard]] bool leaves_loop(std::size_t number) const {
    if (blocks_[number].falls_back) return true;
    const Block& next = blocks_[number + 1];
    return next.branches_back && next.last == next.begin;
  }

  const Function& function_;
  const TwinRequest& request_;
  const Bindings& bindings_;
  Twin& twin_;
  std::vector<Block> blocks_;
  std::size_t first_block_;  ///< in `Twin::dominators`
  Rounding rounding_;
  std::set<std::string_view> loaded_;
  ProbeWriter probes_;
  std::map<std::size_t, LoopNumbers> loops_;  ///< by header
  std::map<std::string_view, int> register_bits_;
};

}  // namespace

Twin twin_of(const Module& module, const TwinRequest& request) {
  std::string_view digits = module.target.substr(std::min<std::size_t>(module.target.size(), 3));
  digits = text::take_while(digits, text::is_digit);
  // Earlier GPUs lack the probes' instructions. Later ones have further instructions that round.
  if (digits.size() != 2 || digits < "75")
    throw Unsupported("it was not built for a GPU from Turing to Hopper");
  const std::set<std::string_view> words = words_reached_from(module, request.kernel);
  check_words(module, words, request.kernel);

  Twin twin;
  twin.row_words = thread_words;
  const Bindings bindings = declare_variables(module, words, request, twin.text);
  for (const Function& function : module.functions) {
    if (words.count(function.name) == 0) continue;
    twin.text += function.is_entry ? head_of_kernel(function, request.max_threads)
                                   : std::string(function.head);
    if (function.is_defined) {
      FunctionRewriter(function, request, bindings, twin).write();
      twin.may_wait |= can_poll(function);
    } else {
      twin.text += ";\n";
    }
  }
  twin.may_wait &= !twin.loops.empty();
  twin.text =
      fmt::format(
          ".version {}\n.target {}\n.address_size 64\n.visible .global .align 8 .u64 {}[{}];\n",
          module.version, module.target, table_name, table_rows * twin.row_words) +
      with_replaced(twin.text, row_words_mark, std::to_string(twin.row_words));
  return twin;
}

}  // namespace ptx
