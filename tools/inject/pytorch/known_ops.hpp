// What follows from an op's name alone, cached since it is needed for every op.
#pragma once

#include <common/pytorch/op_work.hpp>
#include <common/pytorch/phases.hpp>
#include <inject/pytorch/checked_memory.hpp>

#include <autokernel/detail/names/text.hpp>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace pytorch {

struct KnownOp {
  enum class Kind : std::uint8_t {
    ordinary,
    view,        ///< never calls CUDA
    allocation,  ///< launches nothing, so inside another op it needs no range of its own
    region,
    backward_node,
  };

  std::string name;
  Kind kind = Kind::ordinary;
  const Formula* formula = nullptr;
};

/// One for each thread.
class KnownOps {
 public:
  /// An operator's name keeps its address, but other names do not, so the text is compared too. The
  /// result is valid until the next call.
  const KnownOp& operator[](const char* name) {
    KnownOp& op = slots_[(address_of(name) * 0x9E3779B97F4A7C15 >> 32U) % slots_.size()];
    if (std::strcmp(op.name.c_str(), name) != 0) op = {name, kind_of(name), formula_of(name)};
    return op;
  }

 private:
  static KnownOp::Kind kind_of(std::string_view name) {
    using Kind = KnownOp::Kind;
    using autokernel::detail::names::listed;
    if (starts_with(name, backward_node_prefix)) return Kind::backward_node;
    if (starts_with(name, "Torch-Compiled Region")) return Kind::region;
    if (!autokernel::detail::names::consume(name, "aten::")) return Kind::ordinary;
    if (listed(name, "empty empty_like empty_strided resize_")) return Kind::allocation;
    return listed(name,
                  "as_strided view _unsafe_view _reshape_alias t transpose permute expand select "
                  "slice "
                  "narrow squeeze unsqueeze split alias detach result_type")
               ? Kind::view
               : Kind::ordinary;
  }

  std::array<KnownOp, 1024> slots_;
};

}  // namespace pytorch
