// A timeline in the Trace Event Format, which Perfetto and Chrome read.
#pragma once

#include <cli/html/data.hpp>
#include <cli/html/launch_ranges.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace command::page {

class ChromeTrace {
 public:
  /// Sorts the timeline.
  ChromeTrace(Timeline& timeline, const Shortener& shortener)
      : timeline_(timeline), nesting_(timeline.ranges), labels_(shortener) {
    std::stable_sort(timeline.gpu.begin(), timeline.gpu.end(),
                     [](const GpuSpan& a, const GpuSpan& b) { return a.start_ns < b.start_ns; });
  }

  std::string json(const Profile& profile) && {
    for (const RangeSpan& range : timeline_.ranges) {
      const std::string& op = timeline_.names[range.name];
      slice(host_track(range.thread), range, op, "{}");
    }
    for (const GpuSpan& span : timeline_.gpu) add(span);
    return R"({"displayTimeUnit": "ns", "otherData": )" +
           object({{"model", text(profile.run.model)},
                   {"gpu", text(profile.run.gpu)},
                   {"warnings", array(warnings_of(profile), text)}}) +
           ", \"traceEvents\": [\n" + events_ + "\n]}\n";
  }

 private:
  /// Readers treat these as an operating system's ids, so each is unique and none is 0 (idle).
  struct Track {
    std::size_t process = 0;
    std::size_t thread = 0;
  };

  struct Lanes {
    std::vector<Track> tracks;
    std::set<std::size_t> free;
    std::multimap<std::uint64_t, std::size_t> busy;  ///< by the time at which each becomes free
  };

  static std::string microseconds(std::uint64_t time_ns) {
    return count(time_ns / 1000) + '.' + count(1000 + (time_ns % 1000)).substr(1);
  }

  /// One category for all, since some readers bind an arrow only to slices of its own.
  void event(const char* phase, const Track& track, std::uint64_t time_ns, json::Members rest) {
    events_ += (events_.empty() ? "{" : ",\n{") +
               json::joined({{"ph", text(phase)},
                             {"cat", "\"autokernel\""},
                             {"pid", count(track.process)},
                             {"tid", count(track.thread)},
                             {"ts", microseconds(time_ns)}},
                            ", ") +
               ", " + json::joined(rest, ", ") + '}';
  }

  void slice(const Track& track, const autokernel::TimeSpan& span, const std::string& name,
             const std::string& arguments) {
    event("X", track, span.start_ns,
          {{"dur", microseconds(span.duration_ns)}, {"name", text(name)}, {"args", arguments}});
  }

  Track new_track(const std::string& process, const std::string& thread) {
    const auto [found, is_new] = processes_.try_emplace(process, ids_ + 1);
    if (is_new) ++ids_;
    const Track track{found->second, ++ids_};
    const auto name = [&](const char* what, const std::string& value) {
      event("M", track, 0, {{"name", text(what)}, {"args", object({{"name", text(value)}})}});
    };
    if (is_new) name("process_name", process);
    name("thread_name", thread);
    return track;
  }

  Track host_track(std::uint32_t thread) {
    Track& track = threads_[thread];
    if (track.thread == 0) track = new_track("Ops", "thread " + count(thread));
    return track;
  }

  /// A graph's branches can overlap under one stream's number, and readers drop such slices.
  Track gpu_track(const GpuSpan& span) {
    auto& [tracks, free, busy] = streams_[{span.device, span.stream}];
    while (!busy.empty() && busy.begin()->first <= span.start_ns)
      free.insert(busy.extract(busy.begin()).mapped());
    if (free.empty()) {
      const std::string more = tracks.empty() ? "" : ", lane " + count(tracks.size() + 1);
      free.insert(tracks.size());
      tracks.push_back(
          new_track("GPU " + count(span.device), "stream " + count(span.stream) + more));
    }
    const std::size_t lane = free.extract(free.begin()).value();
    busy.emplace(end_ns(span), lane);
    return tracks[lane];
  }

  void add(const GpuSpan& span) {
    const Track track = gpu_track(span);
    const std::string& name = timeline_.names[span.name];
    if (!span.is_kernel) return slice(track, span, name, "{}");
    const std::size_t launcher = nesting_.launcher(span);
    const RangeSpan* range = launcher == Nesting::none ? nullptr : &timeline_.ranges[launcher];
    const bool has_waited = span.called_ns && *span.called_ns <= span.start_ns;
    slice(track, span, labels_(name),
          object({{"name", text(detail::clipped(name, 1000))},
                  {"op", range != nullptr ? text(timeline_.names[range->name]) : "null"},
                  {"us_since_launch",
                   has_waited ? microseconds(span.start_ns - *span.called_ns) : "null"}}));
    if (range == nullptr) return;
    // Every reader binds an arrow that starts where its slice does.
    const std::string id = count(++arrows_);
    event("s", host_track(range->thread), range->start_ns, {{"name", "\"launch\""}, {"id", id}});
    event("f", track, span.start_ns, {{"name", "\"launch\""}, {"id", id}, {"bp", "\"e\""}});
  }

  const Timeline& timeline_;
  Nesting nesting_;
  Labels labels_;
  std::string events_;
  detail::NumberByName processes_;
  std::map<std::uint32_t, Track> threads_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Lanes> streams_;
  std::size_t ids_ = 0;
  std::size_t arrows_ = 0;
};

}  // namespace command::page
