// What all of a process's PyTorch hooks share.
#pragma once

#include <inject/pytorch/forward_ops.hpp>
#include <inject/pytorch/python_frames.hpp>
#include <inject/pytorch/step_detector.hpp>
#include <inject/pytorch/torch_abi.hpp>
#include <inject/pytorch/varying_shapes.hpp>

#include <autokernel/detail/process/recorder_api.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

namespace pytorch {

/// The calls of `backward()` that are in progress. Autograd's threads continue in their ranges.
class BackwardCalls {
 public:
  struct Call {
    const void* id = nullptr;
    std::uint64_t thread = 0;  ///< PyTorch's number for it
    autokernel::detail::RangeHandle range = {};
    const RangeSite* line = nullptr;
  };

  void add(const Call& call) {
    const std::lock_guard<std::mutex> lock(mutex_);
    calls_.push_back(call);
  }

  void remove(const void* id) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto has_id = [id](const Call& call) { return call.id == id; };
    calls_.erase(std::remove_if(calls_.begin(), calls_.end(), has_id), calls_.end());
  }

  /// The latest call by the thread that ran a node's forward op, or else the latest of all.
  Call find(std::uint64_t forward_thread) {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (auto call = calls_.rbegin(); call != calls_.rend(); ++call) {
      if (call->thread == forward_thread) return *call;
    }
    return calls_.empty() ? Call{} : calls_.back();
  }

 private:
  std::mutex mutex_;
  std::vector<Call> calls_;
};

/// Never destroyed, since ops may run at any time.
struct SharedState {
  static SharedState& instance() {
    static auto* const state = new SharedState;
    return *state;
  }

  /// Whether ranges are wanted: while recording is on, or while a graph is captured in a pause.
  std::atomic<bool> is_active{false};
  std::atomic<bool> has_ops{false};    ///< `torch` is bound
  std::atomic<bool> is_forked{false};  ///< after CUDA started, so the rest must not be used
  std::atomic<int> captures{0};
  TorchAbi torch;
  PythonFrames frames;
  ForwardOps forward_ops;
  BackwardCalls backward_calls;
  VaryingShapes varying_shapes;
  StepDetector steps;
};

}  // namespace pytorch
