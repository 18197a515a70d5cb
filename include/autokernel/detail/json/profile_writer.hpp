// A Profile as the profile file: see docs/file-format.md.
#pragma once

#include <autokernel/detail/analysis/percentile.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/json/writer.hpp>
#include <autokernel/detail/names/kind_names.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Rises only when an older reader would misread the file; new keys do not raise it.
inline constexpr std::uint64_t profile_file_version = 1;

// Each `write_members` writes the members of an object that its caller has opened.

template <typename Item>
void write_objects(JsonWriter& json, std::string_view key, const std::vector<Item>& items) {
  json.key(key).begin_array();
  for (const Item& item : items) {
    json.begin_object();
    write_members(json, item);
    json.end_object();
  }
  json.end_array();
}

template <typename Item>
void write_object(JsonWriter& json, std::string_view key, const std::optional<Item>& item) {
  if (!item) return json.key(key).null();
  json.key(key).begin_object();
  write_members(json, *item);
  json.end_object();
}

inline void write_strings(JsonWriter& json, std::string_view key,
                          const std::vector<std::string>& texts) {
  json.key(key).begin_array();
  for (const std::string& text : texts) json.string_or_null(text);
  json.end_array();
}

inline void write_histogram(JsonWriter& json, const Histogram& histogram) {
  json.key("histogram").begin_array();
  for (const Bucket& bucket : histogram) {
    json.begin_array();
    json.count(bucket.low);
    json.count(bucket.high);
    json.count(bucket.count);
    json.end_array();
  }
  json.end_array();
}

inline void write_timing(JsonWriter& json, const Timing& timing) {
  json.key("calls").count(timing.calls);
  json.key("total_ns").count(timing.total_ns);
  json.key("min_ns").count(timing.min_ns);
  json.key("median_ns").count(percentile_ns(timing, 50));
  json.key("p99_ns").count(percentile_ns(timing, 99));
  json.key("max_ns").count(timing.max_ns);
  write_histogram(json, timing.histogram);
}

inline void write_values(JsonWriter& json, const std::vector<NamedValue>& values) {
  json.key("values").begin_object();
  for (std::size_t i = 0; i < values.size(); ++i) {
    // Keys must differ, and AK_KERNEL(n, n) is legal.
    bool repeated = false;
    for (std::size_t j = 0; j < i; ++j) repeated = repeated || values[j].name == values[i].name;
    json.key(repeated ? values[i].name + '#' + std::to_string(i + 1) : values[i].name);
    json.integer(values[i].value);
  }
  json.end_object();
}

inline void write_origin(JsonWriter& json, const Origin& origin) {
  json.key("kernel").string_or_null(origin.kernel);
  json.key("op").string_or_null(origin.op);
  write_strings(json, "shared_by", origin.shared_by);
  write_values(json, origin.values);
  json.key("launches").count(origin.launches);
  json.key("merged").boolean(origin.merged);
}

inline void write_place(JsonWriter& json, const Place& place) {
  json.key("file").string_or_null(place.file);
  json.key("line").count(place.line);
  json.key("macro").string_or_null(place.macro);
  json.key("ordinal").count(place.ordinal);
  json.key("code").string_or_null(place.code);
}

inline void write_elements(JsonWriter& json, const Elements& elements) {
  json.key("total").count(elements.total);
  json.key("false").count(elements.false_count);
  json.key("bytes").count(elements.bytes);
  if (!elements.requests) return;
  for (const auto& [key, member] : request_counts) json.key(key).count(*elements.requests.*member);
}

inline void write_trips(JsonWriter& json, const Trips& trips) {
  json.key("entries").count(trips.entries);
  json.key("trips").count(trips.trips);
  json.key("min_trips").count(trips.min_trips);
  json.key("max_trips").count(trips.max_trips);
  json.key("trip_multiple").count(trips.trip_multiple);
  if (trips.idle_trips) json.key("idle_trips").count(trips.idle_trips);
  write_histogram(json, trips.histogram);
}

inline void write_members(JsonWriter& json, const Steps& steps) {
  for (const auto& [key, member] : step_timings) {
    json.key(key).begin_object();
    write_timing(json, steps.*member);
    json.end_object();
  }
}

inline void write_members(JsonWriter& json, const Run& run) {
  json.key("model").string_or_null(run.model);
  json.key("input").string_or_null(run.input);
  json.key("gpu").string_or_null(run.gpu);
  json.key("iterations").count(run.iterations);
  json.key("gpu_busy_ns").count(run.gpu_busy_ns);
  json.key("wall_ns").count(run.wall_ns);
  json.key("gpu_idle_ns").count(run.gpu_idle_ns);
  if (run.steps) write_object(json, "steps", run.steps);
  json.key("partial").boolean(run.partial);
  if (run.overlapping) json.key("overlapping").boolean(true);
  json.key("ranks").begin_array();
  for (const std::uint32_t rank : run.ranks) json.count(rank);
  json.end_array();
}

inline void write_members(JsonWriter& json, const RankSplit& split) {
  json.key("rank").count(split.rank);
  json.key("calls").count(split.calls);
  json.key("total_ns").count(split.total_ns);
}

inline void write_members(JsonWriter& json, const Gpu& gpu) {
  json.key("device").count(gpu.device);
  for (const auto& [key, member] : gpu_figures) json.key(key).count(gpu.*member);
}

inline void write_members(JsonWriter& json, const Occupancy& occupancy) {
  for (const auto& [key, member] : occupancy_figures) json.key(key).count(occupancy.*member);
}

inline void write_members(JsonWriter& json, const LaunchSetup& setup) {
  json.key("blocks").count(setup.blocks);
  json.key("block_threads").count(setup.block_threads);
  json.key("registers").count(setup.registers);
  json.key("shared_bytes").count(setup.shared_bytes);
  json.key("local_bytes").count(setup.local_bytes);
  json.key("carveout").count(setup.carveout);
  json.key("calls").count(setup.calls);
  json.key("total_ns").count(setup.total_ns);
  write_object(json, "occupancy", setup.occupancy);
}

inline void write_members(JsonWriter& json, const Waits& waits) {
  for (const auto& [key, member] : wait_figures) json.key(key).count(waits.*member);
}

inline void write_members(JsonWriter& json, const Work& work) {
  json.key("flops").amount(work.flops);
  json.key("bytes").amount(work.bytes);
  json.key("dtype").string_or_null(work.dtype);
}

inline void write_members(JsonWriter& json, const KernelSplit& split) {
  json.key("op").string_or_null(split.op);
  write_strings(json, "parents", split.parents);
  json.key("device").count(split.device);
  write_timing(json, split);
  if (!split.setups.empty()) write_objects(json, "setups", split.setups);
  if (split.waits) write_object(json, "waits", split.waits);
}

inline void write_members(JsonWriter& json, const Resources& resources) {
  json.key("registers").count(resources.registers);
  json.key("block_threads").count(resources.block_threads);
  json.key("shared_bytes").count(resources.shared_bytes);
  json.key("sm_threads").count(resources.sm_threads);
  json.key("sm_shared_bytes").count(resources.sm_shared_bytes);
}

inline void write_members(JsonWriter& json, const Kernel& kernel) {
  json.key("name").string_or_null(kernel.name);
  json.key("short_name").string_or_null(kernel.short_name);
  json.key("op_type").string(to_string(kernel.op_type));
  write_timing(json, kernel);
  write_object(json, "resources", kernel.resources);
  if (kernel.timed_apart) json.key("timed_apart").boolean(true);
  if (kernel.unlike_counts) json.key("unlike_counts").boolean(true);
  write_objects(json, "splits", kernel.splits);
  write_objects(json, "ranks", kernel.ranks);
}

inline void write_members(JsonWriter& json, const Transfer& transfer) {
  json.key("kind").string_or_null(transfer.kind);
  json.key("bytes").count(transfer.bytes);
  write_timing(json, transfer);
}

inline void write_members(JsonWriter& json, const Op& op) {
  json.key("name").string_or_null(op.name);
  json.key("calls").count(op.calls);
  json.key("replays").count(op.replays);
  json.key("gpu_ns").count(op.gpu_ns);
  json.key("inclusive_ns").count(op.inclusive_ns);
  if (op.work) write_object(json, "work", op.work);
}

inline void write_members(JsonWriter& json, const SiteSplit& split) {
  write_origin(json, split);
  write_elements(json, split);
}

inline void write_members(JsonWriter& json, const Site& site) {
  write_place(json, site);
  json.key("kind").string(kind_name(site.kind));
  write_elements(json, site);
  json.key("exact").boolean(site.exact);
  json.key("scoped").boolean(site.scoped);
  write_objects(json, "splits", site.splits);
}

inline void write_members(JsonWriter& json, const LoopSplit& split) {
  write_origin(json, split);
  write_trips(json, split);
}

inline void write_members(JsonWriter& json, const Loop& loop) {
  write_place(json, loop);
  json.key("kind").string(kind_name(loop.kind));
  json.key("unroll").count(loop.unroll);
  write_trips(json, loop);
  json.key("exact").boolean(loop.exact);
  json.key("scoped").boolean(loop.scoped);
  write_objects(json, "splits", loop.splits);
}

inline void write_members(JsonWriter& json, const LaunchSite& site) {
  json.key("index").count(site.index);
  write_elements(json, site);
}

inline void write_members(JsonWriter& json, const LaunchLoop& loop) {
  json.key("index").count(loop.index);
  json.key("entries").count(loop.entries);
  json.key("trips").count(loop.trips);
}

inline void write_members(JsonWriter& json, const KernelLaunch& launch) {
  json.key("kernel").string_or_null(launch.kernel);
  json.key("op").string_or_null(launch.op);
  json.key("device").count(launch.device);
  for (const auto* sizes : {&launch.grid, &launch.block}) {
    json.key(sizes == &launch.grid ? "grid" : "block").begin_array();
    for (const std::uint32_t size : *sizes) json.count(size);
    json.end_array();
  }
  json.key("start_ns").count(launch.start_ns);
  json.key("duration_ns").count(launch.duration_ns);
  json.key("counted").boolean(launch.counted);
  write_objects(json, "sites", launch.sites);
  write_objects(json, "loops", launch.loops);
}

inline void write_members(JsonWriter& json, const Ledger& ledger) {
  json.key("launched").count(ledger.launched);
  json.key("timed").count(ledger.timed);
  json.key("untimed").count(ledger.untimed);
  json.key("dropped").count(ledger.dropped);
  json.key("unaccounted").count(ledger.unaccounted);
  json.key("unverified").count(ledger.unverified);
}

inline void write_span(JsonWriter& json, const TimeSpan& span) {
  json.key("name").count(span.name);
  json.key("start_ns").count(span.start_ns);
  json.key("duration_ns").count(span.duration_ns);
}

inline void write_members(JsonWriter& json, const RangeSpan& span) {
  write_span(json, span);
  json.key("thread").count(span.thread);
}

inline void write_members(JsonWriter& json, const GpuSpan& span) {
  write_span(json, span);
  json.key("device").count(span.device);
  json.key("stream").count(span.stream);
  json.key("kernel").boolean(span.is_kernel);
  json.key("called_ns").count(span.called_ns);
  json.key("thread").count(span.thread);
}

inline std::string to_json(const Profile& profile) {
  JsonWriter json;
  json.begin_object();
  json.key("format").string("autokernel-profile");
  json.key("version").count(profile_file_version);
  json.key("source").string_or_null(profile.source);
  json.key("run").begin_object();
  write_members(json, profile.run);
  json.end_object();
  if (!profile.gpus.empty()) write_objects(json, "gpus", profile.gpus);
  write_objects(json, "kernels", profile.kernels);
  write_objects(json, "transfers", profile.transfers);
  write_objects(json, "ops", profile.ops);
  write_objects(json, "sites", profile.sites);
  write_objects(json, "loops", profile.loops);
  write_objects(json, "launches", profile.launches);
  if (profile.timeline) {
    write_strings(json, "timeline_names", profile.timeline->names);
    write_objects(json, "timeline_ranges", profile.timeline->ranges);
    write_objects(json, "timeline_gpu", profile.timeline->gpu);
  }
  write_object(json, "ledger", profile.ledger);
  write_strings(json, "warnings", profile.warnings);
  json.end_object();
  return std::move(json).finish();
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
