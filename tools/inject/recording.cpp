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

Recording& Recording::instance() {
  static auto* const recording = new Recording;
  return *recording;
}

void Recording::set_window(bool is_open, bool is_passive) {
  const Lock lock(mutex_);
  if (is_finished_ || is_open == (session_ != nullptr)) return;
  if (is_open) {
    open_session(is_passive);
    is_counting_ = is_enabled_by_program_;
    epoch_ = ++epochs_;
  } else {
    end_interval();
    epoch_ = 0;
    std::atomic_store(&session_, {});
  }
}

void Recording::start() {
  const Lock lock(mutex_);
  if (!std::exchange(has_started_, true)) {
    earlier_.reset();
    steps_ = 0;
  } else if (is_enabled_by_program_) {
    return;
  }
  is_enabled_by_program_ = true;
  if (!session_) return;
  open_session(false);
  is_counting_ = true;
}

void Recording::stop() {
  const Lock lock(mutex_);
  is_enabled_by_program_ = false;
  end_interval();
}

void Recording::step() {
  if (!is_counting_) return;
  ++steps_;
  if (const auto session = std::atomic_load(&session_)) session->step();
}

void Recording::finish() {
  const Lock lock(mutex_);
  is_finished_ = true;
  end_interval();
}

Profile Recording::snapshot(bool waits_for_gpu) {
  const Lock lock(mutex_);
  Profile profile = is_counting_ ? merged_with_earlier(session_->snapshot(waits_for_gpu))
                                 : earlier_.value_or(Profile{});
  profile.run.iterations = std::max<std::uint64_t>(steps_, 1);
  return profile;
}

void Recording::end_interval() {
  if (is_counting_.exchange(false)) earlier_ = merged_with_earlier(session_->snapshot());
}

Profile Recording::merged_with_earlier(Profile interval) const {
  if (!earlier_) return interval;
  autokernel::detail::Merger merger;
  merger.add(*earlier_);
  merger.add(interval);
  Profile both = std::move(merger).result();
  // Undo what Merger does for separate processes.
  both.source = earlier_->source == "cupti" ? earlier_->source : interval.source;
  for (autokernel::Kernel& kernel : both.kernels) kernel.ranks.clear();
  both.timeline = earlier_->timeline;
  if (interval.timeline) append_timeline(both, *interval.timeline);
  return both;
}

/// Opens the new session before closing the old one, so that open ranges and captured graphs are
/// kept.
void Recording::open_session(bool is_passive) {
  autokernel::SessionOptions options{program_invocation_short_name};
  options.timeline = keeps_timeline_;
  std::atomic_store(&session_, std::make_shared<autokernel::detail::SessionState>(
                                   options, is_passive, is_passive));
}

}  // namespace inject
