// The ops, modules and other PyTorch ranges that are open on one thread.
//
// Most ops are views that launch nothing. So a range is only noted when it begins, and is opened in
// the recorder once the thread calls CUDA inside it.
#pragma once

#include <common/pytorch/op_call.hpp>
#include <common/pytorch/op_work.hpp>
#include <common/pytorch/phases.hpp>
#include <inject/pytorch/known_ops.hpp>
#include <inject/pytorch/shared_state.hpp>

#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/ranges/range_key.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace pytorch {

using autokernel::detail::RangeKey;

struct Range {
  enum class Kind : std::uint8_t {
    hidden,
    op,
    annotation,  ///< from `record_function`
    region,      ///< of torch.compile
    module,
    triton_kernel,
    backward_call,
    backward_node,
  };

  Kind kind = Kind::hidden;
  const void* id = nullptr;   ///< identifies it when it ends
  Phase phase = Phase::none;  ///< its own, or that of the range around it
  bool is_in_model = false;   ///< it or one around it is a module, a region or part of backward
  bool is_key_final = false;
  bool has_kernel = false;
  bool has_same_work_inside = false;  ///< see `Formula::compute`
  std::string name;                   ///< unless the key is given when it begins
  OpCall call;
  const Formula* formula = nullptr;
  const RangeSite* site = nullptr;   ///< of a module
  std::uint64_t forward_thread = 0;  ///< of a backward node
  /// For a backward node, its forward op. Otherwise the range itself, once autograd has needed it.
  std::shared_ptr<const ForwardRange> forward;
  /// Set for an annotation, which another thread may end.
  std::shared_ptr<std::atomic<bool>> has_ended;
  const RangeSite* backward_line = nullptr;  ///< of the `backward()` that runs a node
  std::uint64_t token = 0;
  std::uint64_t resumed_token = 0;  ///< of the ranges that a backward node continues in
  ModuleFrame module_frame;
  RangeKey key;
};

class ThreadRanges {
 public:
  /// Creates them if need be.
  static ThreadRanges& of_this_thread();

  /// Null if the thread has none.
  static ThreadRanges* if_any() { return own; }

  /// The caller fills in the rest, and then calls `begun`. `phase` is `none` to inherit it.
  Range& begin(Range::Kind kind, const void* id, Phase phase = Phase::none);

  /// Opens the range now if a timeline needs its true start.
  void begun() {
    if (recording_.keeps_timeline() && compiles == 0) open_pending();
  }

  /// Does nothing unless such a range is open. An op also ends whatever is still open inside it.
  void end(const void* id);

  /// Null if there is none.
  [[nodiscard]] Range* innermost() const { return size_ != 0 ? ranges_[size_ - 1].get() : nullptr; }
  [[nodiscard]] Phase phase() const { return size_ != 0 ? innermost()->phase : Phase::none; }
  [[nodiscard]] bool is_in_model() const { return size_ != 0 && innermost()->is_in_model; }

  /// Opens in the recorder all ranges that have begun.
  void open_pending();

  /// Whether the recorder has room for one more range with this key, inside those that are open.
  static bool has_room_for(const RangeKey& key);

  /// Opens the pending ranges, and returns the handle of all that are open.
  autokernel::detail::RangeHandle open_handle();

  /// The recorder is opening a range, which belongs inside those that have begun.
  void before_other_range() {
    if (is_opening_) return;
    open_pending();
    has_opened_own_range = true;
  }

  /// Call these two around a CUDA call, to give it its ranges, its phase and its Python line.
  void begin_call(bool is_kernel);
  void end_call();

  /// Call it when a DataLoader's range has begun, so that a wait for it has its range and its line.
  void begin_loading();

  /// The outermost op that is open, with the modules around it, for ForwardOps.
  std::shared_ptr<const ForwardRange> forward_op();

  PythonLine current_line();

  KnownOps known_ops;
  int compiles = 0;  ///< how many of torch.compile's compilations the thread is in
  /// The top module has been called and `backward()` has not, so ops such as the loss are forward.
  bool is_after_forward = false;
  bool has_opened_own_range = false;  ///< one of autokernel's C++ ranges, since the last op began

 private:
  void remove(std::size_t position);
  void switch_phase(Phase from, Phase to);
  void finish_key(Range& range);
  void open(std::size_t position);
  void resume_forward_ranges(Range& node);
  void close(Range& range);
  [[nodiscard]] Phase phase_of_call() const;

  static inline thread_local ThreadRanges* own = nullptr;

  SharedState& shared_ = SharedState::instance();
  inject::Recording& recording_ = inject::Recording::instance();
  std::vector<std::unique_ptr<Range>> ranges_;  ///< entries past `size_` are kept for their memory
  std::size_t size_ = 0;
  std::size_t opened_ = 0;  ///< this many at the front have been opened in the recorder
  std::uint32_t epoch_ = 0;
  bool is_opening_ = false;
  std::uint64_t call_tokens_[2] = {};  ///< of the ranges that last for one CUDA call
  std::uint64_t phase_start_ns_ = 0;
  autokernel::detail::RangeId loader_ = autokernel::detail::no_range;  ///< valid in `epoch_`
  PythonFrames::Cache frames_cache_;
};

}  // namespace pytorch
