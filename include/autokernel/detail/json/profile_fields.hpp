// The table of the profile file's fields. profile_writer.hpp writes the file from this table, and
// tools/cli/import/profile/profile_file.cpp reads the file with it.
//
// To add a field:
//  1. Append the member, with a default, to its struct in model/.
//  2. Add a row to that struct's `rows` function below. The rows are in the order of the file.
//     Where the function loops over an array of members, add the row to that array. For
//     `gpu_figures`, also add the driver's attribute at the same position in cuda/driver.hpp.
//  3. Fill it in. docs/architecture.md traces a value from CUPTI or the driver to the Profile.
//  4. Combine it in tools/common/merge.hpp, which drops what it does not know. `autokernel run`
//     merges too. A LaunchSetup is combined by `add` in model/hardware.hpp: compare a setting
//     there, and sum a measurement. tools/cli/transform/times_from.hpp scales such sums.
//  5. Describe the key in docs/file-format.md, and give it a value in
//     tests/command/fuzz/seeds/profile.json. The tests check that reading and merging keep it.
//
// A member may be a bool, an unsigned integer, a double (rounded in the file), a string, a struct
// that has a `rows` function, or an optional or a vector of those. A row is one of:
//   field(key, member)            Always written. An empty optional or string is null.
//   field.if_set(key, member)     Left out if the member is false or empty.
//   field.required(key, member)   Always written, and the reader rejects a file without it.
//   field.write_only(key, value)  Computed for other tools, and ignored by the reader.
//   field.flatten(key, optional)  The struct's fields join those of the enclosing object. `key` is
//                                 one of them, and is present whenever the struct is.
// If a key is missing or null, the reader leaves its member at the default.
#pragma once

#include <autokernel/detail/analysis/percentile.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline constexpr std::string_view profile_file_format = "autokernel-profile";
/// Increment this only if an older reader would misread the file. New keys do not change it.
inline constexpr std::uint64_t profile_file_version = 1;

/// `Field` is the writer or the reader.
template <typename Field>
struct ProfileFields {
  /// `const Struct&` for the writer, and `Struct&` for the reader.
  template <typename Struct>
  using Ref = typename Field::template Reference<Struct>;

  Field& field;

  // Base classes.

  void timing_rows(Ref<Timing> timing) {
    field("calls", timing.calls);
    field("total_ns", timing.total_ns);
    field("min_ns", timing.min_ns);
    field.write_only("median_ns", percentile_ns(timing, 50));
    field.write_only("p99_ns", percentile_ns(timing, 99));
    field("max_ns", timing.max_ns);
    field("histogram", timing.histogram);
  }

  void origin_rows(Ref<Origin> origin) {
    field("kernel", origin.kernel);
    field("op", origin.op);
    field("shared_by", origin.shared_by);
    field("values", origin.values);
    field("launches", origin.launches);
    field("merged", origin.merged);
    field.if_set("sampled", origin.sampled);
  }

  void place_rows(Ref<Place> place) {
    field("file", place.file);
    field("line", place.line);
    field("macro", place.macro);
    field("ordinal", place.ordinal);
    field("code", place.code);
  }

  void elements_rows(Ref<Elements> elements) {
    field("total", elements.total);
    field("false", elements.false_count);
    field("bytes", elements.bytes);
    field.flatten("sectors", elements.requests);
  }

  void trips_rows(Ref<Trips> trips) {
    field("entries", trips.entries);
    field("trips", trips.trips);
    field("min_trips", trips.min_trips);
    field("max_trips", trips.max_trips);
    field("trip_multiple", trips.trip_multiple);
    field.if_set("idle_trips", trips.idle_trips);
    field("histogram", trips.histogram);
  }

  void span_rows(Ref<TimeSpan> span) {
    field("name", span.name);
    field("start_ns", span.start_ns);
    field("duration_ns", span.duration_ns);
  }

  // The run and its GPUs.

  void rows(Ref<Timing> timing) { timing_rows(timing); }

  void rows(Ref<Steps> steps) {
    for (const auto& [key, member] : step_timings) field(key, steps.*member);
  }

  void rows(Ref<PhaseTimes> times) {
    field("data_ns", times.data_ns);
    field("forward_ns", times.forward_ns);
    field("backward_ns", times.backward_ns);
    field("optimizer_ns", times.optimizer_ns);
  }

  void rows(Ref<Run> run) {
    field("model", run.model);
    field("input", run.input);
    field("gpu", run.gpu);
    field("iterations", run.iterations);
    field("gpu_busy_ns", run.gpu_busy_ns);
    field("wall_ns", run.wall_ns);
    field("gpu_idle_ns", run.gpu_idle_ns);
    field.if_set("host_wait_ns", run.host_wait_ns);
    field.if_set("gpu_bound_ns", run.gpu_bound_ns);
    field.if_set("exposed_communication_ns", run.exposed_communication_ns);
    field.if_set("tracing_percent", run.tracing_percent);
    field.if_set("steps", run.steps);
    field.if_set("step_kind", run.step_kind);
    field.if_set("step_name", run.step_name);
    field.if_set("host", run.host);
    field("partial", run.partial);
    field.if_set("overlapping", run.overlapping);
    field("ranks", run.ranks);
    field.if_set("processes", run.processes);
  }

  void rows(Ref<Gpu> gpu) {
    field("device", gpu.device);
    for (const auto& [key, member] : gpu_figures) field(key, gpu.*member);
    field.if_set("partitioned", gpu.partitioned);
  }

  void rows(Ref<Ledger> ledger) {
    field("launched", ledger.launched);
    field("timed", ledger.timed);
    field("untimed", ledger.untimed);
    field("dropped", ledger.dropped);
    field("unaccounted", ledger.unaccounted);
    field("unverified", ledger.unverified);
  }

  // Kernels, transfers and ops.

  void rows(Ref<Occupancy> occupancy) {
    for (const auto& [key, member] : occupancy_figures) field(key, occupancy.*member);
  }

  void rows(Ref<LaunchSetup> setup) {
    field("blocks", setup.blocks);
    field("block_threads", setup.block_threads);
    field("registers", setup.registers);
    field("shared_bytes", setup.shared_bytes);
    field("local_bytes", setup.local_bytes);
    field("carveout", setup.carveout);
    field("calls", setup.calls);
    field("total_ns", setup.total_ns);
    field("occupancy", setup.occupancy);
  }

  void rows(Ref<Waits> waits) {
    for (const auto& [key, member] : wait_figures) field(key, waits.*member);
  }

  void rows(Ref<Module> module) {
    field("model", module.model);
    field("path", module.path);
    field("class", module.type);
  }

  void rows(Ref<CallSite> site) {
    field("modules", site.modules);
    field("phase", site.phase);
    field("file", site.file);
    field("line", site.line);
    field("code", site.code);
  }

  void rows(Ref<KernelSplit> split) {
    field("op", split.op);
    field("parents", split.parents);
    field("device", split.device);
    timing_rows(split);
    field.if_set("setups", split.setups);
    field.if_set("waits", split.waits);
    field.if_set("chained_calls", split.chained_calls);
    field.if_set("call_site", split.call_site);
  }

  void rows(Ref<RankSplit> split) {
    field("rank", split.rank);
    field("calls", split.calls);
    field("total_ns", split.total_ns);
  }

  void rows(Ref<Resources> resources) {
    field("registers", resources.registers);
    field("block_threads", resources.block_threads);
    field("shared_bytes", resources.shared_bytes);
    field("sm_threads", resources.sm_threads);
    field("sm_shared_bytes", resources.sm_shared_bytes);
  }

  void rows(Ref<Kernel> kernel) {
    field("name", kernel.name);
    field("short_name", kernel.short_name);
    field("op_type", kernel.op_type);
    timing_rows(kernel);
    field("resources", kernel.resources);
    field.if_set("timed_apart", kernel.timed_apart);
    field.if_set("unlike_counts", kernel.unlike_counts);
    field.if_set("not_counted", kernel.not_counted);
    field("splits", kernel.splits);
    field("ranks", kernel.ranks);
  }

  void rows(Ref<Warmup> warmup) {
    field("steps", warmup.steps);
    field("wall_ns", warmup.wall_ns);
    field("compile_ns", warmup.compile_ns);
    field("kernels", warmup.kernels);
  }

  void rows(Ref<TransferSplit> split) {
    field("op", split.op);
    field("parents", split.parents);
    field("bytes", split.bytes);
    field("pageable", split.pageable);
    timing_rows(split);
    field.if_set("call_site", split.call_site);
  }

  void rows(Ref<Transfer> transfer) {
    field("kind", transfer.kind);
    field("bytes", transfer.bytes);
    timing_rows(transfer);
    field.if_set("splits", transfer.splits);
  }

  void rows(Ref<Work> work) {
    field("flops", work.flops);
    field("bytes", work.bytes);
    field("dtype", work.dtype);
  }

  void rows(Ref<Op> op) {
    field("name", op.name);
    field("calls", op.calls);
    field("replays", op.replays);
    field("gpu_ns", op.gpu_ns);
    field("inclusive_ns", op.inclusive_ns);
    field.if_set("work", op.work);
    field.if_set("operator", op.operator_name);
    field.if_set("shapes", op.shapes);
    field.if_set("dtypes", op.dtypes);
    field.if_set("call_site", op.call_site);
  }

  // Annotated lines.

  void rows(Ref<Requests> requests) {
    for (const auto& [key, member] : request_counts) field(key, requests.*member);
  }

  void rows(Ref<SiteSplit> split) {
    origin_rows(split);
    elements_rows(split);
  }

  void rows(Ref<Site> site) {
    place_rows(site);
    field("kind", site.kind);
    elements_rows(site);
    field("exact", site.exact);
    field("scoped", site.scoped);
    field("splits", site.splits);
  }

  void rows(Ref<LoopSplit> split) {
    origin_rows(split);
    trips_rows(split);
  }

  void rows(Ref<Loop> loop) {
    place_rows(loop);
    field("kind", loop.kind);
    field("unroll", loop.unroll);
    trips_rows(loop);
    field("exact", loop.exact);
    field("scoped", loop.scoped);
    field("splits", loop.splits);
  }

  void rows(Ref<CountedLine> line) {
    field("kernel", line.kernel);
    field("op", line.op);
    field("file", line.file);
    field("line", line.line);
    field("code", line.code);
    for (const auto& [key, member] : line_sums) field.if_set(key, line.*member);
    field.if_set("atomic_span", line.atomic_span);
    field("stalls", line.stalls);
  }

  // Single launches and the timeline.

  void rows(Ref<LaunchSite> site) {
    field.required("index", site.index);
    elements_rows(site);
  }

  void rows(Ref<LaunchLoop> loop) {
    field.required("index", loop.index);
    field("entries", loop.entries);
    field("trips", loop.trips);
  }

  void rows(Ref<KernelLaunch> launch) {
    field("kernel", launch.kernel);
    field("op", launch.op);
    field("device", launch.device);
    field("grid", launch.grid);
    field("block", launch.block);
    field("start_ns", launch.start_ns);
    field("duration_ns", launch.duration_ns);
    field("counted", launch.counted);
    field("sites", launch.sites);
    field("loops", launch.loops);
  }

  void rows(Ref<RangeSpan> span) {
    span_rows(span);
    field("thread", span.thread);
  }

  void rows(Ref<GpuSpan> span) {
    span_rows(span);
    field("device", span.device);
    field("stream", span.stream);
    field("kernel", span.is_kernel);
    field("called_ns", span.called_ns);
    field("thread", span.thread);
  }

  void rows(Ref<Timeline> timeline) {
    field("timeline_names", timeline.names);
    field("timeline_ranges", timeline.ranges);
    field("timeline_gpu", timeline.gpu);
  }

  /// The top level, after "format" and "version". The reader parses these lists one entry at a
  /// time, so a list that can be long belongs here.
  void rows(Ref<Profile> profile) {
    field("source", profile.source);
    field("run", profile.run);
    field.if_set("gpus", profile.gpus);
    field("kernels", profile.kernels);
    field("transfers", profile.transfers);
    field.if_set("api_calls", profile.api_calls);
    field.if_set("gaps", profile.gaps);
    field("ops", profile.ops);
    field("sites", profile.sites);
    field("loops", profile.loops);
    field.if_set("lines", profile.lines);
    field("launches", profile.launches);
    field.flatten("timeline_names", profile.timeline);
    field.if_set("warmup", profile.warmup);
    field("ledger", profile.ledger);
    field("warnings", profile.warnings);
  }
};

template <typename Field, typename Struct>
void list_fields(Field& field, Struct& record) {
  ProfileFields<Field>{field}.rows(record);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
