// Observes PyTorch's ops with no PyTorch header, so that one binary serves every version.
//
// PyTorch does not promise this ABI, and its layouts do differ between releases. So `bind` runs two
// ops on a known tensor, and finds each member by its value before anything relies on it.
#pragma once

#include <common/pytorch/op_call.hpp>
#include <inject/pytorch/checked_memory.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace pytorch {

/// at::RecordFunction, which lives for as long as an op or a `record_function` runs.
struct Record;

/// at::ObserverContext.
struct ObserverContext {
  virtual ~ObserverContext() = default;
};

/// at::RecordScope.
enum class Scope : std::uint8_t { function = 0, backward_function = 1, user = 7 };

using StartCallback = std::unique_ptr<ObserverContext> (*)(const Record&);
using EndCallback = void (*)(const Record&, ObserverContext*);

/// Call `bind` once, before anything else. The rest is thread-safe.
class TorchAbi {
 public:
  /// `tensor` is the TensorImpl of a float64 tensor with sizes (3,5) and strides (11,2). `run_ops`
  /// calls `dropout(tensor, 0.25, False)` and `tensor.permute(1, 0)`. Returns what is not as
  /// expected, or an empty string.
  std::string bind(const char* library, Address tensor, const std::function<void()>& run_ops);

  /// For all threads. Returns the handle for `switch_callbacks`.
  std::uint64_t add_callbacks(StartCallback start, EndCallback end) const;
  void switch_callbacks(std::uint64_t handle, bool on) const;

  [[nodiscard]] const char* name(const Record& record) const { return name_(&record); }
  [[nodiscard]] std::uint64_t this_thread() const { return this_thread_(); }

  [[nodiscard]] static Scope scope(const Record& record) {
    return read<Scope>(address_of(&record) + scope_offset);
  }

  /// Negative unless autograd may record the op. A backward node has that of its forward op.
  [[nodiscard]] std::int64_t sequence_number(const Record& record) const {
    return read<std::int64_t>(address_of(&record) + inputs_offset_ - 8);
  }

  /// Of a backward node: the thread whose sequence number it has.
  [[nodiscard]] std::uint64_t forward_thread(const Record& record) const {
    return read<std::uint64_t>(address_of(&record) + inputs_offset_ + forward_thread_after_inputs);
  }

  /// Valid only in the start callback.
  void read_arguments(const Record& record, OpCall& call) const;

  /// Adds a TensorImpl to the call's last argument, unless it is undefined.
  void read_tensor(Address tensor, OpCall& call) const;

 private:
  struct Callbacks;

  static constexpr std::size_t thread_offset = 88;
  static constexpr std::size_t scope_offset = 96;
  static constexpr std::size_t forward_thread_after_inputs = 96;

  bool find_tensor_layout();
  void probe(const Record& record);
  void read_list(Address list, OpCall& call) const;

  const char* (*name_)(const Record*) = nullptr;
  std::uint64_t (*this_thread_)() = nullptr;
  std::uint64_t (*add_global_)(Callbacks) = nullptr;
  void (*disable_)(std::uint64_t) = nullptr;
  void (*enable_)(std::uint64_t) = nullptr;
  Address undefined_tensor_ = 0;
  Address known_tensor_ = 0;  ///< valid during `bind`
  Address dense_vtable_ = 0;  ///< nested and sparse tensors are of subclasses
  std::size_t rank_offset_ = 0;
  std::size_t inputs_offset_ = 0;
  /// The tags of c10::IValue. 0 is that of None, and here means "not found yet".
  struct {
    std::uint32_t tensor, real, boolean, integer, list;
  } tags_{};
};

}  // namespace pytorch
