// Session: a window onto the process's recorder. See docs/sessions.md.
#pragma once

#include <autokernel/model/profile.hpp>
#include <autokernel/ops/tensor_meta.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#if !defined(AUTOKERNEL_DISABLE)
#include <autokernel/session/recorder.hpp>
#include <autokernel/session/window.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#endif

AK_DETAIL_NAMESPACE_BEGIN

struct SessionOptions {
  /// Shown at the top of the report.
  std::string model = {};
  std::optional<TensorMeta> input = {};
  /// All that happens until `step()` has been called this often is left out.
  unsigned warmup_steps = 0;
  /// Whether to time kernels, which needs CUPTI.
  bool cupti = true;
  bool masks = true;
  bool loops = true;
  /// Bounds memory: past this many ops, or pairs of op and kernel, new ones merge into "other".
  std::size_t max_rows = 20'000;
};

#if !defined(AUTOKERNEL_DISABLE)

namespace detail {
/// For the session of AUTOKERNEL_PROFILE: see `Demand::passive`.
struct Passive {};
}  // namespace detail

inline namespace AK_DETAIL_MODE {

/// Records all GPU work in the process, from any thread, from its construction to `stop()`.
/// Sessions may overlap, and any thread may call their functions.
class Session {
 public:
  /// Waits for the GPU's earlier work, so that none of it is counted.
  explicit Session(const SessionOptions& options = {}) : Session(options, false) {}
  Session(const SessionOptions& options, detail::Passive /*tag*/) : Session(options, true) {}

  /// Ends one iteration. Only the last step of the warm-up waits for the GPU.
  void step() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!window_ || ++steps_ != warmup_steps_) return;
    // The new window opens before the old one closes, so graphs captured so far keep their ranges.
    const std::unique_ptr<detail::Window> warmup = std::exchange(window_, open_window());
    window_->take_over_from(*warmup);
  }

  /// Waits for the GPU, and returns all that has been recorded. Recording goes on.
  [[nodiscard]] Profile snapshot() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return window_ ? take_profile() : final_;
  }

  /// The same, but recording ends. Later calls of it and of `snapshot()` return the same profile.
  Profile stop() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (window_) final_ = take_profile();
    window_.reset();
    return final_;
  }

 private:
  Session(const SessionOptions& options, bool passive)
      : model_(options.model),
        input_(options.input ? fmt::format("{}", *options.input) : ""),
        warmup_steps_(options.warmup_steps),
        demand_{options.cupti, options.masks, options.loops, passive,
                std::max(options.max_rows, std::size_t{1})},
        window_(open_window()) {}

  [[nodiscard]] std::unique_ptr<detail::Window> open_window() const {
    return std::make_unique<detail::Window>(detail::Recorder::shared(), demand_);
  }

  Profile take_profile() {
    Profile profile = window_->profile();
    profile.run.model = model_;
    profile.run.input = input_;
    const bool is_warm = steps_ >= warmup_steps_;
    profile.run.iterations = std::max<std::uint64_t>(is_warm ? steps_ - warmup_steps_ : steps_, 1);
    if (!is_warm) {
      profile.warnings.push_back(fmt::format(
          "This is a profile of the warm-up: step() was called {} times, and warmup_steps is {}. "
          "Call step() after each iteration, and run more of them.",
          steps_, warmup_steps_));
    }
    return profile;
  }

  std::mutex mutex_;
  std::string model_;
  std::string input_;
  std::uint64_t warmup_steps_;
  std::uint64_t steps_ = 0;
  detail::Demand demand_;
  std::unique_ptr<detail::Window> window_;  ///< null once stopped
  Profile final_;
};

}  // namespace AK_DETAIL_MODE

#else

inline namespace AK_DETAIL_MODE {

class Session {
 public:
  explicit Session(const SessionOptions& /*options*/ = {}) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  void step() {}
  [[nodiscard]] Profile snapshot() { return {}; }
  Profile stop() { return {}; }
};

}  // namespace AK_DETAIL_MODE

#endif

AK_DETAIL_NAMESPACE_END
