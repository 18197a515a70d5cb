// Receives the recorder's events, passes them to the aggregators, and builds a Profile from those.
#pragma once

#include <autokernel/detail/aggregate/attribution.hpp>
#include <autokernel/detail/aggregate/count_aggregator.hpp>
#include <autokernel/detail/aggregate/emulated_aggregator.hpp>
#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/aggregate/launch_aggregator.hpp>
#include <autokernel/detail/aggregate/launch_index.hpp>
#include <autokernel/detail/aggregate/line_counts.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/aggregate/resource_aggregator.hpp>
#include <autokernel/detail/aggregate/site_aggregator.hpp>
#include <autokernel/detail/aggregate/timeline_aggregator.hpp>
#include <autokernel/detail/aggregate/transfer_aggregator.hpp>
#include <autokernel/detail/aggregate/wall_time.hpp>
#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/names/text.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/detail/process/struct_size.hpp>
#include <autokernel/detail/source/quote.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/names/shortener.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

constexpr const char* nothing_after_fork =
    "Nothing is recorded in a process forked after a session began. Start workers with exec or "
    "spawn, or before the first session.";

/// Covers the events from its construction on. Call it from one thread at a time; the recorder
/// serializes its own callbacks.
class Collector {
 public:
  /// `wall_time` must outlive the collector.
  Collector(const RecorderApi& recorder, const RecordOptions& record_options,
            LiveWallTime& wall_time)
      : recorder_(recorder),
        record_options_(record_options),
        wall_time_(wall_time),
        kernels_(record_options.max_rows, /*measures_gaps=*/record_options.per_launch_limit == 0),
        launches_(record_options.per_launch_limit),
        timeline_(record_options.timeline),
        emulated_(record_options.max_rows, record_options.per_launch_limit) {
    recorder_.open(&observer_, &record_options_);
  }

  ~Collector() { close(); }
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;

  /// Closes the warm-up's collector, and copies the kernels of the launches that its keys sampled.
  void take_over_from(Collector& warmup) {
    warmup.close();
    warmup.counts_.for_each_launch([&](std::uint32_t context, std::uint64_t id) {
      if (const LaunchClass* launch = warmup.launch_index_.find(context, id)) {
        earlier_.numbers[{context, id}] = earlier_.kernels.size();
        earlier_.kernels.push_back(warmup.kernels_.name(launch->kernel));
      }
    });
  }

  /// See `RecorderApi::pause`.
  void pause() const { recorder_.pause(&observer_); }

  Profile profile(bool waits_for_gpu, bool is_last) {
    // This is replaced, unless the recorder does not respond.
    result_.emplace().warnings = {nothing_after_fork};
    if (waits_for_gpu) {
      recorder_.flush(&observer_, is_last);
    } else {
      recorder_.poll(&observer_);
    }
    Profile profile = std::move(*result_);
    const KernelNameShortener shortener;
    for (Kernel& kernel : profile.kernels) {
      kernel.short_name = shortener(kernel.name);
      kernel.op_type = shortener.classify(kernel.name);
    }
    attach_code(profile);
    return profile;
  }

 private:
  void close() {
    if (std::exchange(is_open_, false)) recorder_.close(&observer_);
  }

  static Collector& of(void* self) { return *static_cast<Collector*>(self); }

  [[nodiscard]] bool owns(std::uint64_t sequence) const {
    return traced_ && sequence >= first_sequence_;
  }

  static void add_once(std::vector<std::string>& texts, const std::string& text) {
    if (!text.empty()) insert_unique(texts, text);
  }

  Observer make_observer() {
    Observer observer{};
    observer.self = this;
    observer.launched = [](void* self, std::uint64_t sequence, std::int64_t kernels) {
      if (of(self).owns(sequence)) of(self).kernels_.launched(kernels);
    };
    observer.kernel = [](void* self, const KernelEvent* event) {
      of(self).on_kernel(copy_known_members(event));
    };
    observer.transfer = [](void* self, const TransferEvent* sent) {
      if (!of(self).traced_) return;
      const TransferEvent event = copy_known_members(sent);
      if (event.called_ns != 0 && event.called_ns < of(self).begin_ns_) return;
      of(self).kernels_.add(event);
      of(self).transfers_.add(event);
      of(self).timeline_.add(event);
      of(self).wall_time_.add(event, /*is_kernel=*/false);
    };
    observer.api_call = [](void* self, const TransferEvent* sent) {
      if (!of(self).traced_) return;
      const TransferEvent event = copy_known_members(sent);
      of(self).api_calls_.add(event);
      of(self).kernels_.add_api_call(event);
    };
    observer.dropped = [](void* self, std::uint64_t records) {
      if (of(self).traced_) of(self).kernels_.dropped(records);
    };
    observer.range = [](void* self, const RangeEvent* event) {
      of(self).ranges_.update(copy_known_members(event));
    };
    observer.range_boundary = [](void* self, std::uint32_t thread, RangeId range,
                                 std::uint64_t time_ns) {
      of(self).timeline_.add_range_boundary(thread, range, time_ns);
    };
    observer.key = [](void* self, const KeyEvent* event) {
      of(self).counts_.update(copy_known_members(event));
    };
    observer.count = [](void* self, const CountEvent* event) {
      of(self).counts_.update(copy_known_members(event));
    };
    observer.emulated = [](void* self, const EmulatedLaunch* launch) {
      of(self).emulated_.add(copy_known_members(launch));
    };
    observer.gpu = [](void* self, const char* name) { add_once(of(self).gpus_, name); };
    observer.problem = [](void* self, const char* message, bool affects_counts) {
      if (of(self).is_provisional_) return;  // missing data may be about to arrive
      add_once(of(self).problems_, message);
      of(self).counts_inexact_ |= affects_counts;
    };
    observer.begin = [](void* self, std::uint64_t sequence, bool traced, const char* sync_failure) {
      of(self).on_begin(sequence, traced, sync_failure);
    };
    observer.flushed = [](void* self, std::uint64_t in_flight, const char* sync_failure) {
      of(self).result_.emplace(of(self).build(in_flight, sync_failure));
    };
    observer.reading = [](void* self, Reading reading) { of(self).on_reading(reading); };
    observer.device = [](void* self, const DeviceEvent* event) {
      of(self).resources_.add(copy_known_members(event).gpu);
    };
    observer.local_memory = [](void* self, const char* name, std::uint32_t bytes) {
      of(self).kernels_.set_local_memory(name, bytes);
    };
    observer.context = [](void* self, std::uint32_t context, std::uint32_t sms) {
      of(self).resources_.add_context(context, sms);
    };
    observer.unrecorded_range = [](void* self) {
      of(self).saw_unrecorded_range_ |= !of(self).is_provisional_;
    };
    return observer;
  }

  /// A provisional reading is undone before the next one is applied.
  void on_reading(Reading reading) {
    if (reading == Reading::end && !is_provisional_ && launches_.has_unread_launches())
      counts_.forward_to(launches_);
    is_provisional_ = reading == Reading::provisional;
    if (reading == Reading::end) return;
    if (saved_counts_) counts_ = std::move(*saved_counts_);
    saved_counts_ = is_provisional_ ? std::make_unique<CountAggregator>(counts_) : nullptr;
  }

  void on_kernel(const KernelEvent& event) {
    if (!owns(event.sequence)) return;
    const KernelRow row = kernels_.add(event);
    resources_.add(event, row);
    launches_.add(event, row);
    timeline_.add(event, row);
    wall_time_.add(event, /*is_kernel=*/true, event.paused_ns);
    for (const Period& span : wall_time_.take_data_loading()) kernels_.add_host(span);
    if (record_options_.masks || record_options_.loops) {
      launch_index_.add({event.context, row.kernel, shape_of(event.geometry), row.range},
                        event.launch_id);
    }
  }

  void on_begin(std::uint64_t sequence, bool traced, const char* sync_failure) {
    first_sequence_ = sequence;
    begin_ns_ = steady_ns();
    traced_ = traced;
    ranges_.begin();
    counts_.begin();
    saved_counts_.reset();
    if (sync_failure != nullptr) start_sync_failure_ = sync_failure;
  }

  /// A profile covers the GPU or the emulator, never both: their kernels cannot be ranked together.
  Profile build(std::uint64_t in_flight, const char* sync_failure) {
    Profile profile = from_gpu(in_flight, sync_failure);
    if (emulated_.empty() && !only_emulates()) return profile;
    if (profile.kernels.empty() && profile.sites.empty() && profile.loops.empty())
      return from_emulator();
    add_warning(
        profile,
        "Emulated launches are left out, since kernels also ran on a GPU. Give each a session of "
        "its own.");
    return profile;
  }

  [[nodiscard]] Profile from_emulator() const {
    Profile profile;
    profile.source = "emulator";
    profile.kernels = emulated_.kernels().kernels(ranges_);
    profile.warnings = emulated_.problems();
    add_counts(profile, emulated_.groups(ranges_), emulated_.launches(), emulated_.kernels());
    add_ops(profile, /*timed=*/false, emulated_.kernels().merged());
    timeline_.fill(profile, kernels_, ranges_);
    return profile;
  }

  void add_ops(Profile& profile, bool timed, bool kernels_merged) const {
    if (saw_unrecorded_range_) {
      add_warning(
          profile,
          "Some kernels lack an op: they ran in a range that was opened before the session, and "
          "whose name is unknown. Start the session before that range.");
    }
    if (ranges_.fill(profile, timed, record_options_.max_rows) || kernels_merged) {
      profile.warnings.push_back(fmt::format(
          "There were more than {} rows, so later ones are merged into \"other\". Raise max_rows.",
          record_options_.max_rows));
    }
  }

  Profile from_gpu(std::uint64_t in_flight, const char* sync_failure) {
    Profile profile;
    profile.warnings = problems_;
    for (const std::string& gpu : gpus_) names::join(profile.run.gpu, ", ", gpu);
    if (traced_) {
      profile.source = "cupti";
      kernels_.fill(profile, ranges_, in_flight);
      profile.transfers = transfers_.transfers(ranges_);
      profile.api_calls = api_calls_.transfers(ranges_);
      resources_.fill(profile, kernels_);
      // Under per_launch, the wall time would mostly measure our own synchronization.
      if (record_options_.per_launch_limit == 0) wall_time_.fill(profile.run);
      // A kernel without times would be mistaken for idle time.
      if (const auto& ledger = profile.ledger;
          in_flight != 0 || (ledger && ledger->timed < ledger->launched))
        profile.run.gpu_idle_ns.reset();
      if (gpus_.empty() && profile.kernels.empty()) {
        add_warning(
            profile,
            "No GPU was used: the program made no CUDA call, or CUDA found no device. Check "
            "nvidia-smi and CUDA_VISIBLE_DEVICES.");
      }
    } else if (record_options_.per_launch_limit != 0) {
      add_warning(
          profile,
          "per_launch lists no launches, since it needs CUPTI to trace them. Turn on kernel "
          "timing.");
    }
    add_ops(profile, traced_, kernels_.merged());
    const Attribution attribution(launch_index_, kernels_, ranges_, earlier_);
    add_counts(profile, counts_.groups(traced_ ? &attribution : nullptr), launches_, kernels_);
    mark_inexact_counts(profile, sync_failure);
    timeline_.fill(profile, kernels_, ranges_);
    if (sync_failure != nullptr) {
      profile.warnings.push_back(fmt::format(
          "The last kernels may be missing or partly counted: when the profile was taken, {}.",
          sync_failure));
    }
    return profile;
  }

  /// Fills in the sites, loops and launches, from any source of counts.
  void add_counts(Profile& profile, const std::vector<CountGroup>& groups,
                  const LaunchAggregator& launches, const KernelAggregator& kernels) const {
    const SiteAggregator sites(profile, groups, record_options_.masks, record_options_.loops);
    launches.fill(profile, sites, kernels, ranges_);
  }

  void mark_inexact_counts(Profile& profile, const char* sync_failure) const {
    const bool is_inexact =
        counts_inexact_ || sync_failure != nullptr || !start_sync_failure_.empty();
    for (Site& site : profile.sites) site.exact &= !is_inexact;
    for (Loop& loop : profile.loops) loop.exact &= !is_inexact;
    if (counts_inexact_ || !start_sync_failure_.empty()) {
      for (KernelLaunch& launch : profile.launches) {
        launch.counted = false;
        launch.sites.clear();
        launch.loops.clear();
      }
    }
    if (!start_sync_failure_.empty() && !(profile.sites.empty() && profile.loops.empty())) {
      profile.warnings.push_back(
          fmt::format("Masks and loops may include earlier work: when the session began, {}.",
                      start_sync_failure_));
    }
  }

  const RecorderApi& recorder_;
  const RecordOptions record_options_;
  LiveWallTime& wall_time_;
  const Observer observer_ = make_observer();
  std::uint64_t first_sequence_ = 0;
  std::uint64_t begin_ns_ = 0;
  bool is_open_ = true;
  bool traced_ = false;
  bool counts_inexact_ = false;
  bool is_provisional_ = false;
  bool saw_unrecorded_range_ = false;
  std::string start_sync_failure_;     ///< why the GPU may have been busy at the start, or empty
  std::vector<std::string> problems_;  ///< of the GPU, so not for a profile of the emulator
  std::vector<std::string> gpus_;
  RangeAggregator ranges_;
  KernelAggregator kernels_;
  TransferAggregator transfers_;
  TransferAggregator api_calls_;
  LaunchIndex launch_index_;
  EarlierLaunches earlier_;  ///< no callback but `flushed` uses it
  CountAggregator counts_;
  std::unique_ptr<CountAggregator> saved_counts_;  ///< `counts_` before a provisional reading
  ResourceAggregator resources_;
  LaunchAggregator launches_;
  TimelineAggregator timeline_;
  EmulatedAggregator emulated_;
  std::optional<Profile> result_;  ///< so as not to compile Profile's assignment, which is large
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
