#include "inject/recording.hpp"

#include "inject/timelines.hpp"

#include <autokernel/detail/session/session_state.hpp>
#include <common/merge.hpp>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace inject {

using autokernel::Profile;
using Lock = std::lock_guard<std::mutex>;

Recording::Recording() = default;

Recording& Recording::instance() {
  static auto* const recording = new Recording;
  return *recording;
}

void Recording::set_window(bool is_open, bool is_passive) {
  const Lock lock(mutex_);
  if (is_finished_ || is_open == (session_ != nullptr)) return;
  if (is_open) {
    open_session(is_passive);
    is_counting_ = program_wants_;
    epoch_ = ++epochs_;
  } else {
    keep_stretch();
    epoch_ = 0;
    std::atomic_store(&session_, {});
  }
}

void Recording::start() {
  const Lock lock(mutex_);
  if (!std::exchange(has_started_, true)) {
    earlier_.reset();
    steps_ = 0;
  } else if (program_wants_) {
    return;
  }
  program_wants_ = true;
  if (!session_) return;
  open_session(false);
  is_counting_ = true;
}

void Recording::stop() {
  const Lock lock(mutex_);
  program_wants_ = false;
  keep_stretch();
}

void Recording::step() {
  if (!is_counting_) return;
  ++steps_;
  if (const auto session = std::atomic_load(&session_)) session->step();
}

void Recording::finish() {
  const Lock lock(mutex_);
  is_finished_ = true;
  keep_stretch();
}

Profile Recording::so_far(bool waits_for_gpu) {
  const Lock lock(mutex_);
  Profile profile =
      is_counting_ ? joined(session_->snapshot(waits_for_gpu)) : earlier_.value_or(Profile{});
  profile.run.iterations = std::max<std::uint64_t>(steps_, 1);
  return profile;
}

void Recording::keep_stretch() {
  if (is_counting_.exchange(false)) earlier_ = joined(session_->snapshot());
}

Profile Recording::joined(Profile stretch) const {
  if (!earlier_) return stretch;
  autokernel::detail::Merger merger;
  merger.add(*earlier_);
  merger.add(stretch);
  Profile both = std::move(merger).result();
  // It is still one process.
  both.source = earlier_->source == "cupti" ? earlier_->source : stretch.source;
  for (autokernel::Kernel& kernel : both.kernels) kernel.ranks.clear();
  both.timeline = earlier_->timeline;
  if (stretch.timeline) append_timeline(both, *stretch.timeline);
  return both;
}

/// The new one opens before any old one closes, so open ranges and captured graphs stay known.
void Recording::open_session(bool is_passive) {
  autokernel::SessionOptions options{program_invocation_short_name};
  options.timeline = keeps_timeline_;
  std::atomic_store(&session_, std::make_shared<autokernel::detail::SessionState>(
                                   options, is_passive, is_passive));
}

}  // namespace inject
