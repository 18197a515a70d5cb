// Runs PTX one warp at a time, so that the tests can run a twin without a GPU.
//
// It knows the instructions of the probes and of kernels.cu, and throws at any other. The lanes
// that are furthest behind run next, so a warp reconverges as early as it can. It never fuses
// arithmetic.
#pragma once

#include <ptx/module.hpp>

#include <autokernel/detail/names/text.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace interpreter {

using Bits = std::uint64_t;
using autokernel::detail::names::listed;

template <class To, class From>
To same_bits(From from) {
  To to{};
  std::memcpy(&to, &from, std::min(sizeof to, sizeof from));
  return to;
}

/// One space of addresses, in which shared memory has those below `shared_end`. It begins as zeros.
class Memory {
 public:
  static constexpr Bits shared_end = 1U << 20U;

  [[nodiscard]] Bits read(Bits address, unsigned bytes) const {
    const auto found = words_.find(address / 8);
    return found == words_.end() ? 0 : (found->second >> (address % 8 * 8)) & mask_of(8 * bytes);
  }

  void write(Bits address, unsigned bytes, Bits value) {
    if (address % bytes != 0) throw std::runtime_error("misaligned address");
    const Bits shift = address % 8 * 8;
    Bits& word = words_[address / 8];
    word = (word & ~(mask_of(8 * bytes) << shift)) | ((value & mask_of(8 * bytes)) << shift);
  }

  static Bits mask_of(unsigned bits) { return bits >= 64 ? ~Bits{0} : (Bits{1} << bits) - 1; }

 private:
  std::map<Bits, Bits> words_;
};

/// The values of parameters and the addresses of variables, by their names.
using Symbols = std::map<std::string, Bits, std::less<>>;

class Warp {
 public:
  Warp(const ptx::Function& kernel, const Symbols& symbols, Memory& memory, Bits block,
       Bits first_thread)
      : body_(kernel.body), symbols_(symbols), memory_(memory) {
    for (Bits lane = 0; lane < 32; ++lane) {
      registers_["%laneid"][lane] = lane;
      registers_["%lanemask_lt"][lane] = Memory::mask_of(static_cast<unsigned>(lane));
      registers_["%tid.x"][lane] = first_thread + lane;
      registers_["%ctaid.x"][lane] = registers_["%smid"][lane] = block;
    }
  }

  void run() {
    for (std::size_t at = 0; (at = *std::min_element(next_.begin(), next_.end())) < body_.size();) {
      now_ = &body_[at];
      active_ = 0;
      for (lane_ = 0; lane_ < 32; ++lane_) {
        if (next_[lane_] != at) continue;
        ++next_[lane_];
        if (now_->guard.empty() || (value(now_->guard) != 0) != now_->is_negated)
          active_ |= Bits{1} << lane_;
      }
      if (now_->kind != ptx::Statement::Kind::instruction) continue;
      // Every lane reads its operands before any lane writes.
      for (lane_ = 0; lane_ < 32; ++lane_) {
        if (((active_ >> lane_) & 1U) != 0) execute();
      }
      for (const auto& [place, result] : results_) *place = result;
      results_.clear();
    }
  }

 private:
  [[noreturn]] void fail() const {
    throw std::runtime_error("cannot run " + std::string(now_->text));
  }

  Bits value(std::string_view name) {
    if (name[0] == '!') return value(name.substr(1)) == 0 ? 1 : 0;
    if (name.rfind("0f", 0) == 0 || name.rfind("0d", 0) == 0)
      return std::stoull(std::string(name.substr(2)), nullptr, 16);
    if (name[0] == '-' || autokernel::detail::names::is_digit(name[0]))
      return std::stoull(std::string(name), nullptr, 0);
    if (const auto symbol = symbols_.find(name); symbol != symbols_.end()) return symbol->second;
    const auto found = registers_.find(name);
    if (found == registers_.end()) fail();
    return found->second[lane_];
  }

  /// The last type in the opcode, such as "s32".
  [[nodiscard]] std::string_view type() const {
    return now_->opcode.substr(now_->opcode.rfind('.') + 1);
  }
  [[nodiscard]] unsigned bits() const {
    return type() == "pred" ? 1 : static_cast<unsigned>(std::stoul(std::string(type().substr(1))));
  }

  /// Extended to 64 bits, as its type says.
  Bits operand(std::size_t position) {
    const Bits mask = Memory::mask_of(bits());
    const Bits raw = value(now_->operands.at(position)) & mask;
    return type()[0] == 's' && raw > mask / 2 ? raw | ~mask : raw;
  }

  void set(std::string_view name, Bits result) {
    results_.emplace_back(&registers_[name][lane_], result);
  }

  Bits address(std::string_view text) {
    const std::size_t plus = text.find('+');
    const Bits offset =
        plus == std::string_view::npos ? 0 : std::stoull(std::string(text.substr(plus + 1)));
    const Bits sum = value(ptx::words_of(text).at(0)) + offset;
    return now_->has("shared") ? sum % Memory::shared_end : sum;
  }

  void execute() {
    const std::string_view operation = now_->operation();
    const std::vector<std::string_view>& operands = now_->operands;
    if (operation == "bar") return;  // the kernels that have one run in blocks of one warp
    if (operation == "ret") {
      next_[lane_] = body_.size();
    } else if (operation == "bra") {
      const auto label =
          std::find_if(body_.begin(), body_.end(), [&](const ptx::Statement& statement) {
            return statement.kind == ptx::Statement::Kind::label && statement.opcode == operands[0];
          });
      if (label == body_.end()) fail();
      next_[lane_] = static_cast<std::size_t>(label - body_.begin());
    } else if (listed(operation, "ld st red atom")) {
      access(operation);
    } else if (listed(operation, "activemask vote match")) {
      set(operands[0], operation == "activemask" ? active_ : poll());
    } else if (operation == "isspacep") {
      set(operands[0], (value(operands[1]) < Memory::shared_end) == now_->has("shared") ? 1 : 0);
    } else if (operation == "setp") {
      set(operands[0], compare() && (operands.size() == 3 || value(operands[3]) != 0) ? 1 : 0);
    } else if (type()[0] == 'f' && operation != "mov") {
      set(operands[0], type() == "f32" ? real<float>(operation) : real<double>(operation));
    } else {
      const bool widens = now_->has("wide") || operation == "cvt";
      set(operands[0], integer(operation) & Memory::mask_of(widens ? 64 : bits()));
    }
  }

  void access(std::string_view operation) {
    const std::vector<std::string_view>& operands = now_->operands;
    const unsigned bytes = bits() / 8;
    if (now_->has("param")) return set(operands[0], address(operands[1]));
    const std::size_t place = listed(operation, "ld atom") ? 1 : 0;
    Bits at = address(operands[place]);
    if (listed(operation, "ld st")) {
      for (const std::string_view name : ptx::words_of(operands[1 - place])) {
        if (operation == "ld") set(name, memory_.read(at, bytes));
        if (operation == "st") memory_.write(at, bytes, value(name));
        at += bytes;
      }
      return;
    }
    const Bits old = memory_.read(at, bytes);
    const Bits more = operand(place + 1);
    if (operation == "atom") set(operands[0], old);
    if (now_->has("add")) return memory_.write(at, bytes, old + more);
    if (!now_->has("or") && !now_->has("max")) fail();
    memory_.write(at, bytes, now_->has("or") ? old | more : std::max(old, more));
  }

  /// vote or match, whose mask must be the lanes that run it.
  Bits poll() {
    if (value(now_->operands[2]) != active_) fail();
    const Bits wanted = now_->operation() == "match" ? operand(1) : 1;
    const std::size_t own = lane_;
    Bits lanes = 0;
    for (lane_ = 0; lane_ < 32; ++lane_) {
      if (((active_ >> lane_) & 1U) != 0 && operand(1) == wanted) lanes |= Bits{1} << lane_;
    }
    lane_ = own;
    if (now_->has("all")) return lanes == active_ ? 1 : 0;
    return lanes;
  }

  bool is_less(std::size_t left, std::size_t right) {
    const Bits sign = type()[0] == 's' ? Bits{1} << 63U : 0;
    return (operand(left) ^ sign) < (operand(right) ^ sign);
  }

  bool compare() {
    if (type()[0] == 'f' || now_->has("or")) fail();
    if (now_->has("eq") || now_->has("ne")) return (operand(1) == operand(2)) == now_->has("eq");
    if (now_->has("lt") || now_->has("ge")) return is_less(1, 2) == now_->has("lt");
    if (!now_->has("gt") && !now_->has("le")) fail();
    return is_less(2, 1) == now_->has("gt");
  }

  template <class Real>
  Bits real(std::string_view operation) {
    const auto at = [&](std::size_t position) { return same_bits<Real>(operand(position)); };
    if (operation == "cvt" && now_->has("f32") && now_->has("f64")) {
      return sizeof(Real) == 4 ? same_bits<Bits>(static_cast<double>(at(1)))
                               : same_bits<Bits>(static_cast<float>(at(1)));
    }
    if (operation == "neg") return same_bits<Bits>(-at(1));
    if (operation == "add") return same_bits<Bits>(at(1) + at(2));
    if (operation == "sub") return same_bits<Bits>(at(1) - at(2));
    if (operation == "mul") return same_bits<Bits>(at(1) * at(2));
    if (operation == "fma") return same_bits<Bits>(std::fma(at(1), at(2), at(3)));
    fail();
  }

  Bits integer(std::string_view operation) {
    const Bits a = operand(1);
    if (listed(operation, "mov cvt cvta")) return a;
    if (operation == "not") return ~a;
    if (operation == "popc") return static_cast<Bits>(__builtin_popcountll(a));
    if (operation == "bfind") return a == 0 ? ~Bits{0} : static_cast<Bits>(63 - __builtin_clzll(a));
    const Bits b = operand(2);
    if (now_->has("hi") || (operation == "shr" && type()[0] == 's')) fail();
    if (operation == "add") return a + b;
    if (operation == "sub") return a - b;
    if (operation == "mul") return a * b;
    if (operation == "mad") return (a * b) + value(now_->operands[3]);
    if (operation == "and") return a & b;
    if (operation == "or") return a | b;
    if (operation == "xor") return a ^ b;
    if (operation == "shl") return b < 64 ? a << b : 0;
    if (operation == "shr") return b < 64 ? a >> b : 0;
    if (operation == "min") return is_less(1, 2) ? a : b;
    if (operation == "selp") return value(now_->operands[3]) != 0 ? a : b;
    fail();
  }

  const std::vector<ptx::Statement>& body_;
  const Symbols& symbols_;
  Memory& memory_;
  std::map<std::string_view, std::array<Bits, 32>> registers_;
  std::array<std::size_t, 32> next_{};  ///< each lane's next statement
  std::vector<std::pair<Bits*, Bits>> results_;
  const ptx::Statement* now_ = nullptr;
  Bits active_ = 0;
  std::size_t lane_ = 0;
};

}  // namespace interpreter
