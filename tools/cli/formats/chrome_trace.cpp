// Filters a profile's timeline and writes it as trace events.
#include <cli/commands/inputs.hpp>
#include <cli/failure.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/formats/timeline_ranges.hpp>
#include <cli/formats/visual.hpp>

#include <autokernel/detail/json/writer.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace command {
namespace {

class ChromeTrace {
 public:
  /// Sorts the timeline.
  ChromeTrace(Timeline& timeline, const Shortener& shortener)
      : timeline_(timeline), nesting_(timeline.ranges), labels_(shortener) {
    std::stable_sort(timeline.gpu.begin(), timeline.gpu.end(),
                     [](const GpuSpan& a, const GpuSpan& b) { return a.start_ns < b.start_ns; });
  }

  std::string json(const Profile& profile) && {
    json_.begin_object();
    json_.member("displayTimeUnit", "ns");
    json_.key("otherData").object([&] {
      json_.member("model", profile.run.model);
      json_.member("gpu", profile.run.gpu);
      json_.key("warnings").array(warnings_of(profile));
    });
    json_.key("traceEvents").begin_array();
    for (const RangeSpan& range : timeline_.ranges)
      slice(host_track(range.thread), range, timeline_.names[range.name], [] {});
    for (const GpuSpan& span : timeline_.gpu) add(span);
    json_.end_array();
    json_.end_object();
    return std::move(json_).finish();
  }

 private:
  /// One event to a line.
  static constexpr detail::JsonStyle json_style = {/*multiline_object_depth=*/0,
                                                   /*multiline_array_depth=*/2, /*indent=*/0,
                                                   /*decimals=*/3, /*for_display=*/true};

  /// Viewers treat these as operating system ids, so each must be unique and not 0 (the idle task).
  struct Track {
    std::size_t process = 0;
    std::size_t thread = 0;
  };

  struct Lanes {
    std::vector<Track> tracks;
    std::set<std::size_t> free;
    std::multimap<std::uint64_t, std::size_t> busy;  ///< Keyed by the time when each becomes free.
  };

  static std::string microseconds(std::uint64_t time_ns) {
    return fmt::format("{}.{:03}", time_ns / 1000, time_ns % 1000);
  }

  /// All events share one category, because some viewers connect a flow arrow only to slices of the
  /// arrow's own category.
  template <class WriteRest>
  void event(const char* phase, const Track& track, std::uint64_t time_ns, WriteRest write_rest) {
    json_.begin_object();
    json_.member("ph", phase);
    json_.member("cat", "autokernel");
    json_.member("pid", track.process);
    json_.member("tid", track.thread);
    json_.key("ts").raw(microseconds(time_ns));
    write_rest();
    json_.end_object();
  }

  template <class WriteArgs>
  void slice(const Track& track, const TimeSpan& span, const std::string& name,
             WriteArgs write_args) {
    event("X", track, span.start_ns, [&] {
      json_.key("dur").raw(microseconds(span.duration_ns));
      json_.member("name", name);
      json_.key("args").object(write_args);
    });
  }

  Track new_track(const std::string& process, const std::string& thread) {
    const auto [found, is_new] = processes_.try_emplace(process, ids_ + 1);
    if (is_new) ++ids_;
    const Track track{found->second, ++ids_};
    const auto name = [&](const char* what, const std::string& value) {
      event("M", track, 0, [&] {
        json_.member("name", what);
        json_.key("args").object([&] { json_.member("name", value); });
      });
    };
    if (is_new) name("process_name", process);
    name("thread_name", thread);
    return track;
  }

  Track host_track(std::uint32_t thread) {
    Track& track = threads_[thread];
    if (track.thread == 0) track = new_track("Ops", fmt::format("thread {}", thread));
    return track;
  }

  /// The branches of a CUDA graph can overlap under one stream id. Viewers drop overlapping slices,
  /// so each goes to a free lane of its stream.
  Track gpu_track(const GpuSpan& span) {
    auto& [tracks, free, busy] = streams_[{span.device, span.stream}];
    while (!busy.empty() && busy.begin()->first <= span.start_ns)
      free.insert(busy.extract(busy.begin()).mapped());
    if (free.empty()) {
      const std::string suffix = tracks.empty() ? "" : fmt::format(", lane {}", tracks.size() + 1);
      free.insert(tracks.size());
      tracks.push_back(new_track(fmt::format("GPU {}", span.device),
                                 fmt::format("stream {}{}", span.stream, suffix)));
    }
    const std::size_t lane = free.extract(free.begin()).value();
    busy.emplace(end_ns(span), lane);
    return tracks[lane];
  }

  void add(const GpuSpan& span) {
    const Track track = gpu_track(span);
    const std::string& name = timeline_.names[span.name];
    if (!span.is_kernel) return slice(track, span, name, [] {});
    const std::size_t launcher = nesting_.launcher(span);
    const RangeSpan* range = launcher == RangeNesting::none ? nullptr : &timeline_.ranges[launcher];
    const bool has_delay = span.called_ns && *span.called_ns <= span.start_ns;
    slice(track, span, labels_(name), [&] {
      json_.member("name", detail::clipped(name, 1000));
      json_.key("op");
      range != nullptr ? json_.value(timeline_.names[range->name]) : json_.null();
      json_.key("us_since_launch")
          .raw(has_delay ? microseconds(span.start_ns - *span.called_ns) : "null");
    });
    if (range == nullptr) return;
    // The arrow starts where the op's slice starts, which is the one place that all viewers accept.
    const auto write_arrow = [this, id = ++arrows_] {
      json_.member("name", "launch");
      json_.member("id", id);
    };
    event("s", host_track(range->thread), range->start_ns, write_arrow);
    event("f", track, span.start_ns, [&] {
      write_arrow();
      json_.member("bp", "e");
    });
  }

  const Timeline& timeline_;
  RangeNesting nesting_;
  detail::KernelLabels labels_;
  detail::JsonWriter json_{json_style};
  detail::NumberByName processes_;
  std::map<std::uint32_t, Track> threads_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Lanes> streams_;
  std::size_t ids_ = 0;
  std::size_t arrows_ = 0;
};

Timeline take_timeline(Profile& profile, const VisualRequest& request) {
  if (profile.timeline) return *std::exchange(profile.timeline, std::nullopt);
  const std::string problem = request.files[0] + " has no timeline. ";
  if (profile.source == "kineto" || profile.source == "jax")
    throw Failure(problem + "Perfetto opens a trace of PyTorch or JAX as it is.");
  if (profile.source == "merged")
    throw Failure(problem + "Merging drops timelines, so give the file of one process.");
  throw Failure(problem +
                "Record one with `autokernel run --timeline -o run.json -- PROGRAM`, or with "
                "SessionOptions::timeline.");
}

/// Applies the filters to `profile`, and to its `timeline`.
void filter_timeline(Timeline& timeline, Profile& profile, const VisualRequest& request) {
  const Selection& selection = request.options.selection;
  detail::NumberByName all_calls;
  for (const Kernel& kernel : profile.kernels) all_calls[kernel.name] = kernel.calls;
  request.prepare(profile);
  if (selection.ops.empty() && selection.kernels.empty() && selection.types.empty() &&
      !selection.top) {
    return;
  }
  std::map<std::string, KeptLaunches> by_name;
  std::uint64_t calls = 0;
  for (const detail::RankedKernel& row : ranking_of(profile, request.shortener).rows) {
    if (by_name.size() == selection.top) {
      profile.warnings.push_back(fmt::format("The trace has only the {} of {}.",
                                             detail::counted(by_name.size(), "slowest kernel"),
                                             detail::grouped(profile.kernels.size())));
      break;
    }
    const Kernel& kernel = *row.kernel;
    by_name[kernel.name] =
        kernel.calls == all_calls[kernel.name] ? KeptLaunches::all : KeptLaunches::inside_ops;
    calls += kernel.calls;
  }
  std::vector<KeptLaunches> kept;
  kept.reserve(timeline.names.size());
  for (const std::string& name : timeline.names) kept.push_back(by_name[name]);
  keep_launches(timeline, kept, selection.ops);
  if (selection.ops.empty() || timeline.gpu.size() >= calls) return;
  profile.warnings.push_back(fmt::format(
      "The trace has {} of the {} that match. A timeline assigns a CUDA graph's kernels only to "
      "the ops that were open when the graph was replayed.",
      detail::grouped(timeline.gpu.size()), detail::counted(calls, "launch", "launches")));
}

}  // namespace

std::string trace_report(const VisualRequest& request) {
  if (request.files.size() > 1)
    throw Failure("a timeline covers one process, so --format trace takes one file at a time.");
  if (!request.options.times_file.empty())
    throw Failure("a timeline has its own times, so --format trace takes no --times-from.");
  Profile profile = load_all(request.files);
  Timeline timeline = take_timeline(profile, request);
  filter_timeline(timeline, profile, request);
  for (const std::string& warning : warnings_of(profile)) detail::warn(warning);
  return ChromeTrace(timeline, request.shortener).json(profile);
}

}  // namespace command
