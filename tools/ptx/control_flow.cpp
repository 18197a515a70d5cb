#include <ptx/control_flow.hpp>

#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace ptx {
namespace {

using Kind = Statement::Kind;

bool is_jump(const Statement& statement) {
  const std::string_view operation = statement.operation();
  return statement.kind == Kind::instruction &&
         (operation == "bra" || operation == "ret" || operation == "exit" || operation == "trap");
}

/// Returns the labels outside any braces that a branch goes to.
std::set<std::string_view> branch_targets(const Function& function) {
  std::set<std::string_view> outer_labels;
  for (const Statement& statement : function.body) {
    if (statement.kind == Kind::label && statement.depth == 0)
      outer_labels.insert(statement.opcode);
  }
  std::set<std::string_view> targets;
  for (const Statement& statement : function.body) {
    if (statement.kind != Kind::instruction) continue;
    if (statement.operation() == "brx") throw Unsupported("it has a jump table");
    if (statement.operation() != "bra") continue;
    const bool is_outer =
        !statement.operands.empty() && outer_labels.count(statement.operands[0]) != 0;
    if (is_outer != (statement.depth == 0))
      throw Unsupported("it branches into or out of inline assembly");
    if (is_outer) targets.insert(statement.operands[0]);
  }
  return targets;
}

/// Whether every path from the entry to `to` passes through `through`. False if there is no path.
class Dominators {
 public:
  /// By the iterative method of Cooper, Harvey and Kennedy.
  explicit Dominators(const std::vector<Block>& blocks)
      : finish_(blocks.size(), unreached), parents_(blocks.size(), unreached) {
    const std::vector<std::size_t> order = number(blocks);
    parents_[0] = 0;
    for (bool has_changed = true; has_changed;) {
      has_changed = false;
      for (auto from = order.rbegin(); from != order.rend(); ++from) {
        for (const std::size_t to : blocks[*from].successors) {
          const std::size_t parent =
              parents_[to] == unreached ? *from : common(parents_[to], *from);
          has_changed |= parents_[to] != parent;
          parents_[to] = parent;
        }
      }
    }
  }

  [[nodiscard]] bool operator()(std::size_t through, std::size_t to) const {
    return finish_[to] != unreached && finish_[through] != unreached &&
           common(through, to) == through;
  }

  [[nodiscard]] std::size_t nearest(std::size_t to) const {
    return to == 0 ? no_block : parents_[to];
  }

 private:
  static constexpr std::size_t unreached = no_block;

  /// Returns the blocks that can be reached, in postorder.
  std::vector<std::size_t> number(const std::vector<Block>& blocks) {
    std::vector<std::size_t> order;
    std::vector<bool> is_seen(blocks.size());
    std::vector<std::pair<std::size_t, std::size_t>> path{{0, 0}};  // blocks, with their next edges
    for (is_seen[0] = true; !path.empty();) {
      const auto [block, edge] = path.back();
      if (edge == blocks[block].successors.size()) {
        finish_[block] = order.size();
        order.push_back(block);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      const std::size_t next = blocks[block].successors[edge];
      if (!is_seen[next]) path.emplace_back(next, 0);
      is_seen[next] = true;
    }
    return order;
  }

  [[nodiscard]] std::size_t common(std::size_t a, std::size_t b) const {
    while (a != b) {
      std::size_t& deeper = finish_[a] < finish_[b] ? a : b;
      deeper = parents_[deeper];
    }
    return a;
  }

  std::vector<std::size_t> finish_;
  std::vector<std::size_t> parents_;
};

void find_remaining(std::vector<Block>& blocks, const std::vector<Statement>& body) {
  constexpr int passes = 64;  // each follows loops for one more trip
  std::vector<double> own(blocks.size());
  for (std::size_t at = 0; at < blocks.size(); ++at) {
    for (std::size_t i = blocks[at].begin; i < blocks[at].end; ++i)
      own[at] += body[i].kind == Kind::instruction && !is_jump(body[i]) ? 1 : 0;
  }
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t at = blocks.size(); at-- != 0;) {
      const std::vector<std::size_t>& successors = blocks[at].successors;
      double sum = own[at];
      for (const std::size_t next : successors)
        sum += blocks[next].remaining / static_cast<double>(successors.size());
      blocks[at].remaining = sum;
    }
  }
}

}  // namespace

std::vector<Block> blocks_of(const Function& function) {
  const std::vector<Statement>& body = function.body;
  const std::set<std::string_view> targets = branch_targets(function);
  std::vector<Block> blocks(1);
  std::unordered_map<std::string_view, std::size_t> by_label;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const bool is_target = body[at].kind == Kind::label && targets.count(body[at].opcode) != 0;
    if (body[at].depth != 0 || !(is_target || is_jump(body[at]))) continue;
    blocks.back().end = is_target ? at : at + 1;
    if (is_target) by_label[body[at].opcode] = blocks.size();
    blocks.push_back({at + 1});
  }
  blocks.back().end = body.size();

  for (std::size_t at = 0; at < blocks.size(); ++at) {
    Block& block = blocks[at];
    block.last = block.end;
    for (std::size_t i = block.begin; i < block.end; ++i)
      block.last = body[i].kind == Kind::instruction ? i : block.last;
    const Statement* jump =
        block.last != block.end && body[block.last].depth == 0 && is_jump(body[block.last])
            ? &body[block.last]
            : nullptr;
    if (jump != nullptr && jump->operation() == "bra")
      block.successors.push_back(by_label.at(jump->operands[0]));
    if ((jump == nullptr || !jump->guard.empty()) && at + 1 < blocks.size())
      block.successors.push_back(at + 1);
  }

  const Dominators dominates(blocks);
  for (std::size_t at = 0; at < blocks.size(); ++at) {
    Block& block = blocks[at];
    block.dominator = dominates.nearest(at);
    const bool branches = block.last != block.end && body[block.last].depth == 0 &&
                          body[block.last].operation() == "bra";
    for (std::size_t edge = 0; edge < block.successors.size(); ++edge) {
      if (!dominates(block.successors[edge], at)) continue;
      blocks[block.successors[edge]].is_loop_header = true;
      (branches && edge == 0 ? block.branches_back : block.falls_back) = true;
    }
  }
  find_remaining(blocks, body);
  return blocks;
}

}  // namespace ptx
