#include <cli/import/profile/profile_file.hpp>

#include <cli/import/decimal.hpp>
#include <cli/import/readers.hpp>

#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/names/kind_names.hpp>

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <type_traits>

namespace command::import {
namespace {

using namespace autokernel;

void expect(JsonValue value, JsonKind kind, const char* words) {
  if (value.kind() == kind) return;
  value.fail(std::string("should be ") + words +
             (value.text().empty() ? "" : ", not " + excerpt(value.text())));
}

template <class Integer>
Integer integer(JsonValue value) {
  expect(value, JsonKind::number, "a number");
  const std::optional<std::uint64_t> plain = parse_digits(value.text());
  const std::optional<Decimal> number = plain ? Decimal{*plain} : parse_decimal(value.text());
  if (!number || !number->whole || !fits<Integer>(number->value)) {
    value.fail("should be a whole number from " +
               std::to_string(std::numeric_limits<Integer>::min()) + " to " +
               std::to_string(std::numeric_limits<Integer>::max()) + ", not " +
               excerpt(value.text()));
  }
  return static_cast<Integer>(number->value);
}

/// Calls the `read` for its type. A null leaves the target as it is, unless that is a record.
template <class Target>
void get(JsonValue value, Target& target);

void read(JsonValue value, std::uint64_t& number) { number = integer<std::uint64_t>(value); }
void read(JsonValue value, std::uint32_t& number) { number = integer<std::uint32_t>(value); }

void read(JsonValue value, double& amount) {
  expect(value, JsonKind::number, "a number");
  const std::string_view text = value.text();
  if (std::from_chars(text.data(), text.data() + text.size(), amount).ec != std::errc() ||
      amount < 0)
    value.fail("should be a number from 0 to 1e308, not " + excerpt(text));
}

void read(JsonValue value, bool& flag) {
  expect(value, JsonKind::boolean, "true or false");
  flag = value.text() == "true";
}

void read(JsonValue value, std::string& text) {
  expect(value, JsonKind::string, "a string");
  text = value.text();
}

template <class Item>
void read(JsonValue value, std::optional<Item>& item) {
  get(value, item.emplace());
}

template <class Item>
void read(JsonValue list, std::vector<Item>& items) {
  expect(list, JsonKind::array, "a list");
  items.clear();
  for (const JsonValue item : list) get(item, items.emplace_back());
}

template <class Number>
void read(JsonValue list, std::array<Number, 3>& numbers) {
  std::size_t count = 0;
  for (const JsonValue item : list) {
    if (count < numbers.size()) read(item, numbers[count]);
    ++count;
  }
  if (list.kind() != JsonKind::array || count != 3) list.fail("should be a list of three numbers");
}

void read(JsonValue list, Histogram& histogram) {
  expect(list, JsonKind::array, "a list");
  std::uint64_t count = 0;
  for (const JsonValue item : list) {
    std::array<std::uint64_t, 3> bucket{};
    read(item, bucket);
    if (bucket[0] > bucket[1] || (!histogram.empty() && bucket[0] <= histogram.back().high))
      list.fail("should have its buckets in rising order");
    add_checked(count, bucket[2], "a histogram's counts");
    if (bucket[2] != 0) histogram.push_back({bucket[0], bucket[1], bucket[2]});
  }
}

void read(JsonValue object, std::vector<NamedValue>& values) {
  expect(object, JsonKind::object, "an object");
  for (const JsonValue member : object) {
    std::string_view name = member.key();
    const std::string position = '#' + std::to_string(values.size() + 1);
    if (ends_with(name, position)) name.remove_suffix(position.size());
    values.push_back({std::string(name), integer<std::int64_t>(member)});
  }
}

template <class Kind>
void get_kind(JsonValue value, Kind& kind, std::initializer_list<Kind> kinds) {
  if (value.is_null()) return;
  for (const Kind candidate : kinds) {
    kind = candidate;
    if (detail::kind_name(candidate) == value.text()) return;
  }
  value.fail("cannot be " + excerpt(value.text()));
}

void read_timing(JsonValue from, Timing& timing) {
  get(from["calls"], timing.calls);
  get(from["total_ns"], timing.total_ns);
  get(from["min_ns"], timing.min_ns);
  get(from["max_ns"], timing.max_ns);
  get(from["histogram"], timing.histogram);
  if (timing.max_ns && timing.min_ns > timing.max_ns) from["min_ns"].fail("is above \"max_ns\"");
}

void read_counts(JsonValue from, Elements& elements) {
  get(from["total"], elements.total);
  get(from["false"], elements.false_count);
  get(from["bytes"], elements.bytes);
  if (!from["sectors"].is_null()) {
    Requests& requests = elements.requests.emplace();
    for (const auto& [key, member] : detail::request_counts) get(from[key], requests.*member);
  }
  if (elements.false_count > elements.total) from["false"].fail("is above \"total\"");
}

void read_counts(JsonValue from, Trips& trips) {
  get(from["entries"], trips.entries);
  get(from["trips"], trips.trips);
  get(from["min_trips"], trips.min_trips);
  get(from["max_trips"], trips.max_trips);
  get(from["trip_multiple"], trips.trip_multiple);
  get(from["idle_trips"], trips.idle_trips);
  get(from["histogram"], trips.histogram);
  if (trips.min_trips > trips.max_trips) from["min_trips"].fail("is above \"max_trips\"");
}

template <class Split>
void read_split(JsonValue from, Split& split) {
  get(from["kernel"], split.kernel);
  get(from["op"], split.op);
  get(from["shared_by"], split.shared_by);
  get(from["values"], split.values);
  get(from["launches"], split.launches);
  get(from["merged"], split.merged);
  read_counts(from, split);
}

template <class Line>
void read_line(JsonValue from, Line& line) {
  get(from["file"], line.file);
  get(from["line"], line.line);
  get(from["macro"], line.macro);
  get(from["ordinal"], line.ordinal);
  get(from["code"], line.code);
  get(from["exact"], line.exact);
  get(from["scoped"], line.scoped);
  get(from["splits"], line.splits);
  read_counts(from, line);
}

void read(JsonValue from, SiteSplit& split) { read_split(from, split); }
void read(JsonValue from, LoopSplit& split) { read_split(from, split); }

void read(JsonValue from, Site& site) {
  read_line(from, site);
  get_kind(from["kind"], site.kind, {SiteKind::mask, SiteKind::load, SiteKind::store});
}

void read(JsonValue from, Loop& loop) {
  read_line(from, loop);
  get_kind(from["kind"], loop.kind, {LoopKind::dynamic, LoopKind::hinted, LoopKind::static_});
  get(from["unroll"], loop.unroll);
}

void read(JsonValue from, Steps& steps) {
  for (const auto& [key, member] : detail::step_timings) read_timing(from[key], steps.*member);
}

void read(JsonValue from, Run& run) {
  get(from["model"], run.model);
  get(from["input"], run.input);
  get(from["gpu"], run.gpu);
  get(from["iterations"], run.iterations);
  get(from["gpu_busy_ns"], run.gpu_busy_ns);
  get(from["wall_ns"], run.wall_ns);
  get(from["gpu_idle_ns"], run.gpu_idle_ns);
  if (run.wall_ns && run.gpu_idle_ns > run.wall_ns)
    from["gpu_idle_ns"].fail("is above \"wall_ns\"");
  get(from["steps"], run.steps);
  get(from["partial"], run.partial);
  get(from["overlapping"], run.overlapping);
  get(from["ranks"], run.ranks);
  std::sort(run.ranks.begin(), run.ranks.end());
  run.ranks.erase(std::unique(run.ranks.begin(), run.ranks.end()), run.ranks.end());
}

void read(JsonValue from, Gpu& gpu) {
  get(from["device"], gpu.device);
  for (const auto& [key, member] : detail::gpu_figures) get(from[key], gpu.*member);
}

void read(JsonValue from, Occupancy& occupancy) {
  for (const auto& [key, member] : detail::occupancy_figures) get(from[key], occupancy.*member);
}

void read(JsonValue from, LaunchSetup& setup) {
  get(from["blocks"], setup.blocks);
  get(from["block_threads"], setup.block_threads);
  get(from["registers"], setup.registers);
  get(from["shared_bytes"], setup.shared_bytes);
  get(from["local_bytes"], setup.local_bytes);
  get(from["carveout"], setup.carveout);
  get(from["calls"], setup.calls);
  get(from["total_ns"], setup.total_ns);
  get(from["occupancy"], setup.occupancy);
}

void read(JsonValue from, Waits& waits) {
  for (const auto& [key, member] : detail::wait_figures) get(from[key], waits.*member);
}

void read(JsonValue from, Work& work) {
  get(from["flops"], work.flops);
  get(from["bytes"], work.bytes);
  get(from["dtype"], work.dtype);
}

void read(JsonValue from, KernelSplit& split) {
  get(from["setups"], split.setups);
  get(from["waits"], split.waits);
  get(from["op"], split.op);
  get(from["parents"], split.parents);
  get(from["device"], split.device);
  read_timing(from, split);
}

void read(JsonValue from, RankSplit& split) {
  get(from["rank"], split.rank);
  get(from["calls"], split.calls);
  get(from["total_ns"], split.total_ns);
}

void read(JsonValue from, Resources& resources) {
  // The occupancy estimate multiplies by it, in 32 bits.
  if (!from["registers"].is_null()) resources.registers = integer<std::uint16_t>(from["registers"]);
  get(from["block_threads"], resources.block_threads);
  get(from["shared_bytes"], resources.shared_bytes);
  get(from["sm_threads"], resources.sm_threads);
  get(from["sm_shared_bytes"], resources.sm_shared_bytes);
}

void read(JsonValue from, Kernel& kernel) {
  get(from["name"], kernel.name);
  get(from["short_name"], kernel.short_name);
  if (kernel.short_name.empty()) kernel.short_name = short_name_of(kernel.name);
  const auto& types = detail::op_type_names;
  const auto* const type = std::find(types.begin(), types.end(), from["op_type"].text());
  kernel.op_type =
      type != types.end() ? static_cast<OpType>(type - types.begin()) : op_type_of(kernel.name);
  read_timing(from, kernel);
  get(from["resources"], kernel.resources);
  get(from["timed_apart"], kernel.timed_apart);
  get(from["unlike_counts"], kernel.unlike_counts);
  get(from["splits"], kernel.splits);
  get(from["ranks"], kernel.ranks);
  std::sort(kernel.ranks.begin(), kernel.ranks.end(),
            [](const RankSplit& a, const RankSplit& b) { return a.rank < b.rank; });
  for (std::size_t i = 1; i < kernel.ranks.size(); ++i) {
    if (kernel.ranks[i].rank == kernel.ranks[i - 1].rank) from["ranks"].fail("has a rank twice");
  }
}

void read(JsonValue from, Transfer& transfer) {
  get(from["kind"], transfer.kind);
  get(from["bytes"], transfer.bytes);
  read_timing(from, transfer);
}

void read(JsonValue from, Op& op) {
  get(from["name"], op.name);
  get(from["calls"], op.calls);
  get(from["replays"], op.replays);
  get(from["gpu_ns"], op.gpu_ns);
  get(from["inclusive_ns"], op.inclusive_ns);
  get(from["work"], op.work);
}

std::size_t index_in(JsonValue from) {
  if (from["index"].is_null()) from.fail("lacks its \"index\"");
  return integer<std::size_t>(from["index"]);
}

void read(JsonValue from, LaunchSite& site) {
  site.index = index_in(from);
  read_counts(from, site);
}

void read(JsonValue from, LaunchLoop& loop) {
  loop.index = index_in(from);
  get(from["entries"], loop.entries);
  get(from["trips"], loop.trips);
}

void read(JsonValue from, KernelLaunch& launch) {
  get(from["kernel"], launch.kernel);
  get(from["op"], launch.op);
  get(from["device"], launch.device);
  get(from["grid"], launch.grid);
  get(from["block"], launch.block);
  get(from["start_ns"], launch.start_ns);
  get(from["duration_ns"], launch.duration_ns);
  get(from["counted"], launch.counted);
  get(from["sites"], launch.sites);
  get(from["loops"], launch.loops);
}

void read_span(JsonValue from, TimeSpan& span) {
  get(from["name"], span.name);
  get(from["start_ns"], span.start_ns);
  get(from["duration_ns"], span.duration_ns);
  std::uint64_t end_ns = span.start_ns;
  add_checked(end_ns, span.duration_ns, "a start and its duration");
}

void read(JsonValue from, RangeSpan& span) {
  read_span(from, span);
  get(from["thread"], span.thread);
}

void read(JsonValue from, GpuSpan& span) {
  read_span(from, span);
  get(from["device"], span.device);
  get(from["stream"], span.stream);
  get(from["kernel"], span.is_kernel);
  get(from["called_ns"], span.called_ns);
  get(from["thread"], span.thread);
}

void read(JsonValue from, Ledger& ledger) {
  get(from["launched"], ledger.launched);
  get(from["timed"], ledger.timed);
  get(from["untimed"], ledger.untimed);
  get(from["dropped"], ledger.dropped);
  get(from["unaccounted"], ledger.unaccounted);
  get(from["unverified"], ledger.unverified);
}

template <class Target, class = void>
constexpr bool is_record = std::is_class_v<Target>;
template <class Target>
constexpr bool is_record<Target, std::void_t<typename Target::value_type>> = false;

template <class Target>
void get(JsonValue value, Target& target) {
  if (value.is_null() && !is_record<Target>) return;
  if (is_record<Target>) expect(value, JsonKind::object, "an object");
  read(value, target);
}

}  // namespace

bool is_profile_list(std::string_view key) {
  return key == "kernels" || key == "transfers" || key == "ops" || key == "sites" ||
         key == "loops" || key == "launches" || key == "timeline_names" ||
         key == "timeline_ranges" || key == "timeline_gpu";
}

void read_entry(Profile& profile, std::string_view list, JsonValue entry) {
  if (list == "kernels") get(entry, profile.kernels.emplace_back());
  if (list == "transfers") get(entry, profile.transfers.emplace_back());
  if (list == "ops") get(entry, profile.ops.emplace_back());
  if (list == "sites") get(entry, profile.sites.emplace_back());
  if (list == "loops") get(entry, profile.loops.emplace_back());
  if (list == "launches") get(entry, profile.launches.emplace_back());
  if (list.rfind("timeline_", 0) != 0) return;
  Timeline& timeline = profile.timeline ? *profile.timeline : profile.timeline.emplace();
  if (list == "timeline_names") get(entry, timeline.names.emplace_back());
  if (list == "timeline_ranges") get(entry, timeline.ranges.emplace_back());
  if (list == "timeline_gpu") get(entry, timeline.gpu.emplace_back());
}

Part part_in(JsonValue entry) {
  Part part;
  get(entry["id"], part.id);
  get(entry["name"], part.name);
  return part;
}

void read_member(Profile& profile, JsonValue member) {
  if (member.is_null()) return;
  const std::string_view key = member.key();
  if (is_profile_list(key)) expect(member, JsonKind::array, "a list");
  if (key == "source") get(member, profile.source);
  if (key == "run") get(member, profile.run);
  if (key == "gpus") get(member, profile.gpus);
  if (key == "ledger") get(member, profile.ledger);
  if (key == "warnings") get(member, profile.warnings);
}

}  // namespace command::import
