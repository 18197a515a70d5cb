#include "inject/recording.hpp"

#include "inject/lines/interceptor.hpp"
#include "inject/pytorch/op_hooks.hpp"
#include "inject/pytorch/python_hooks.hpp"
#include "inject/timelines.hpp"
#include "inject/warmup.hpp"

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
    epoch_ = ++epochs_;
    set_counting(is_enabled_by_program_);
    if (!is_enabled_by_program_ && !is_passive) session_->pause();
  } else {
    end_interval();
    epoch_ = 0;
    std::atomic_store(&session_, {});
  }
}

void Recording::start() {
  const Lock lock(mutex_);
  if (!std::exchange(has_started_, true)) {
    steady_ = warmup_ = std::nullopt;
    steps_ = compile_ns_ = warmup_steps_ = 0;
    is_warming_up_ = is_step_counted_ = was_too_busy_ = false;
    step_kind_ = {};
    ++restarts_;
    lines::restart();
    static_cast<void>(with_host_times({}, /*resets=*/true));
  } else if (is_enabled_by_program_) {
    return;
  }
  is_enabled_by_program_ = true;
  if (!session_) return;
  open_session(false);
  set_counting(true);
}

void Recording::forget_start() {
  const Lock lock(mutex_);
  has_started_ = are_steps_marked_ = false;
}

void Recording::stop() {
  const Lock lock(mutex_);
  is_enabled_by_program_ = false;
  end_interval();
  if (session_) session_->pause();
}

void Recording::step() {
  if (!are_steps_marked_) {
    const Lock lock(mutex_);
    // The program's steps count from the start, so what was set aside comes back.
    if (!are_steps_marked_.exchange(true)) {
      make_all_steady();
      forget_steps();
    }
  }
  count_step();
}

void Recording::change_steps(const StepKind& kind, std::uint64_t steps, bool is_first) {
  const Lock lock(mutex_);
  if (are_steps_marked_) return;
  step_kind_ = kind;
  // A program that starts the recording itself has had its warm-up.
  if (is_first && !has_started_) make_all_warmup();
  if (is_first) warmup_steps_ = 0;
  forget_steps();
  steps_ = steps;
}

void Recording::begin_replays(const StepKind& kind) {
  const Lock lock(mutex_);
  if (are_steps_marked_) return;
  step_kind_ = kind;
  if (has_started_ || keeps_warmup_) return;
  // The end of the warm-up counts the last of them.
  if (!is_warming_up_ && steps_ != 0) --steps_;
  warmup_steps_ += steps_;
  make_all_warmup();
  forget_steps();
}

void Recording::begin_step() {
  if (are_steps_marked_) return;
  end_warmup();
  count_step();
  is_step_counted_ = is_counting_.load();
}

void Recording::end_step() {
  if (are_steps_marked_) return;
  is_step_counted_ = false;
  if (!is_warming_up_) return count_step();
  end_warmup();
  mark_step_boundary();
}

void Recording::begin_warmup(bool is_in_step) {
  const Lock lock(mutex_);
  if (are_steps_marked_ || keeps_warmup_ || is_warming_up_) return;
  const bool is_counted = is_step_counted_ && is_in_step;
  if (steps_ == (is_counted ? 1U : 0U)) {
    make_all_warmup();
  } else if (!begin_next_interval()) {
    return;
  }
  if (is_counted) --steps_;
  is_step_counted_ = false;
  is_warming_up_ = true;
}

void Recording::end_warmup() {
  if (!is_warming_up_) return;
  const Lock lock(mutex_);
  if (!is_warming_up_) return;
  warmup_steps_ += is_counting_ ? 1 : 0;
  if (begin_next_interval()) is_warming_up_ = false;
}

void Recording::finish() {
  const Lock lock(mutex_);
  is_finished_ = true;
  end_interval();
}

Profile Recording::snapshot(bool waits_for_gpu) {
  const Lock lock(mutex_);
  Part steady = steady_;
  Part warmup = warmup_;
  if (is_counting_) {
    append(is_warming_up_ ? warmup : steady,
           with_host_times(session_->snapshot(waits_for_gpu), /*resets=*/false));
  }
  std::uint64_t steps = steps_;
  const std::uint64_t warmup_steps = warmup_steps_ + (is_warming_up_ ? 1 : 0);
  const bool has_steady_steps = steps != 0 && steady && autokernel::detail::has_work(*steady);
  if (warmup && !has_steady_steps) {  // then the warm-up is all there is to show
    append(warmup, std::exchange(steady, {}));
    steady.swap(warmup);
    steps += warmup_steps;
  }
  Profile profile = std::move(steady).value_or(Profile{});
  if (warmup) attach_warmup(profile, std::move(*warmup), warmup_steps, compile_ns_);
  profile.run.iterations = std::max<std::uint64_t>(steps, 1);
  if (!are_steps_marked_ && (has_steady_steps || steps > 1)) {
    profile.run.step_kind = step_kind_.kind;
    profile.run.step_name = step_kind_.name;
  }
  if (was_too_busy_) {
    profile.warnings.emplace_back(
        "The warm-up is counted with the rest, since the GPU did not go idle at its end. To leave "
        "it out, call torch.cuda.profiler.start() after it.");
  }
  pytorch::finish_profile(profile);
  lines::add_to(profile);
  return profile;
}

void Recording::set_counting(bool is_counting) {
  lines::before_switch();
  is_counting_ = is_counting;
  pytorch::switch_hooks(is_counting);
}

void Recording::count_step() {
  if (!is_counting_) return;
  ++steps_;
  mark_step_boundary();
}

void Recording::mark_step_boundary() {
  if (const auto session = std::atomic_load(&session_); session && is_counting_) session->step();
}

void Recording::end_data_loading(std::uint64_t start_ns, autokernel::detail::RangeId range) {
  if (const auto session = std::atomic_load(&session_); session && is_counting_)
    session->end_data_loading(start_ns, range);
}

void Recording::forget_steps() {
  steps_ = 0;
  is_step_counted_ = false;
  if (steady_) steady_->run.steps.reset();
  if (session_) session_->forget_steps();
}

void Recording::make_all_warmup() {
  if (keeps_warmup_) return;
  append(warmup_, std::exchange(steady_, {}));
  is_warming_up_ = true;
}

void Recording::make_all_steady() {
  append(warmup_, std::exchange(steady_, {}));
  steady_.swap(warmup_);
  steps_ += std::exchange(warmup_steps_, 0);
  is_warming_up_ = false;
}

void Recording::end_interval() {
  if (!is_counting_) return;
  set_counting(false);
  Profile interval = session_->snapshot(/*waits_for_gpu=*/true, /*is_last=*/true);
  append(current_part(), with_host_times(std::move(interval), /*resets=*/true));
}

/// Returns false, and gives up on warm-ups, if a kernel seems to be waiting for this thread.
bool Recording::begin_next_interval() {
  constexpr std::uint32_t timeout_ms = 2000;
  if (!is_counting_) return true;
  if (autokernel::detail::Recorder::shared().stays_busy(timeout_ms)) {
    keeps_warmup_ = was_too_busy_ = true;
    make_all_steady();
    return false;
  }
  // The next session opens first, so that it misses no launch of another thread.
  const auto ending = session_;
  open_session(false);
  append(current_part(), with_host_times(ending->stop(), /*resets=*/true));
  return true;
}

Profile Recording::with_host_times(Profile interval, bool resets) {
  using autokernel::PhaseTimes;
  for (const auto phase : {&PhaseTimes::data_ns, &PhaseTimes::forward_ns, &PhaseTimes::backward_ns,
                           &PhaseTimes::optimizer_ns}) {
    const std::uint64_t time_ns = resets ? __atomic_exchange_n(&(host_.*phase), 0, __ATOMIC_RELAXED)
                                         : __atomic_load_n(&(host_.*phase), __ATOMIC_RELAXED);
    if (time_ns == 0) continue;
    PhaseTimes& host = interval.run.host ? *interval.run.host : interval.run.host.emplace();
    host.*phase = time_ns;
  }
  return interval;
}

void Recording::append(Part& earlier, Part later) const {
  if (!earlier || !later) {
    if (later) earlier = std::move(later);
    return;
  }
  autokernel::detail::Merger merger;
  merger.add(*earlier);
  merger.add(*later);
  Profile both = std::move(merger).result();
  // Undo what Merger does for separate processes.
  both.source = earlier->source == "cupti" ? earlier->source : later->source;
  for (autokernel::Kernel& kernel : both.kernels) kernel.ranks.clear();
  // If we detect steps, we also end intervals, and one may hold no whole step.
  if (*step_kind_.kind != '\0' && !both.run.steps)
    both.run.steps = earlier->run.steps ? earlier->run.steps : later->run.steps;
  both.timeline = std::move(earlier->timeline);
  if (later->timeline) append_timeline(both, *later->timeline);
  earlier = std::move(both);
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
