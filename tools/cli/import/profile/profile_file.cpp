// Reads and validates the fields that autokernel/detail/json/profile_fields.hpp lists.
#include <cli/import/profile/profile_file.hpp>

#include <cli/import/decimal.hpp>
#include <cli/import/readers.hpp>
#include <cli/import/totals.hpp>

#include <autokernel/detail/json/profile_fields.hpp>
#include <autokernel/detail/names/kind_names.hpp>
#include <autokernel/names/shortener.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <limits>
#include <type_traits>

namespace command::import {
namespace {

using namespace autokernel;

void expect(JsonValue value, JsonKind kind, const char* description) {
  if (value.kind() == kind) return;
  if (value.text().empty()) value.fail(fmt::format("should be {}", description));
  value.fail(fmt::format("should be {}, not {}", description, excerpt(value.text())));
}

/// Also accepts a whole number with a fraction or an exponent, such as 7.5e4.
template <class Integer>
Integer integer(JsonValue value) {
  expect(value, JsonKind::number, "a number");
  const std::string_view text = value.text();
  Integer plain = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), plain);
  if (error == std::errc() && end == text.data() + text.size()) return plain;
  const std::optional<Decimal> number = parse_decimal(text);
  if (!number || !number->whole || !fits<Integer>(number->value)) {
    using Limits = std::numeric_limits<Integer>;
    value.fail(fmt::format("should be a whole number from {} to {}, not {}", Limits::min(),
                           Limits::max(), excerpt(text)));
  }
  return static_cast<Integer>(number->value);
}

// There is one `read` for each type of member.

/// Reads an integer, or a struct that has rows in the table.
template <class Target>
void read(JsonValue value, Target& target);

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

template <class Kind>
void read_kind(JsonValue value, Kind& kind, std::initializer_list<Kind> kinds) {
  for (const Kind candidate : kinds) {
    kind = candidate;
    if (detail::kind_name(candidate) == value.text()) return;
  }
  value.fail("cannot be " + excerpt(value.text()));
}

void read(JsonValue value, SiteKind& kind) {
  read_kind(value, kind, {SiteKind::mask, SiteKind::load, SiteKind::store});
}

void read(JsonValue value, LoopKind& kind) {
  read_kind(value, kind, {LoopKind::dynamic, LoopKind::hinted, LoopKind::static_});
}

/// An unknown type is not an error, since a later release may have added it.
void read(JsonValue value, OpType& type) {
  const auto& names = detail::op_type_names;
  const auto* const found = std::find(names.begin(), names.end(), value.text());
  if (found != names.end()) type = static_cast<OpType>(found - names.begin());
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

/// Removes the position that the writer appends to a repeated name, as in "n#2".
void read(JsonValue object, std::vector<NamedValue>& values) {
  expect(object, JsonKind::object, "an object");
  for (const JsonValue member : object) {
    std::string_view name = member.key();
    const std::string position = fmt::format("#{}", values.size() + 1);
    if (ends_with(name, position)) name.remove_suffix(position.size());
    values.push_back({std::string(name), integer<std::int64_t>(member)});
  }
}

template <class Item>
void read(JsonValue value, std::optional<Item>& item) {
  read(value, item.emplace());
}

/// A null entry is an empty string or a zero, but it is an error in a list of structs.
template <class Item>
void append_entry(JsonValue entry, std::vector<Item>& items) {
  constexpr bool may_be_null = std::is_same_v<Item, std::string> || std::is_arithmetic_v<Item>;
  Item& item = items.emplace_back();
  if (!may_be_null || !entry.is_null()) read(entry, item);
}

template <class Item>
void read(JsonValue list, std::vector<Item>& items) {
  expect(list, JsonKind::array, "a list");
  items.clear();
  for (const JsonValue entry : list) append_entry(entry, items);
}

/// Reads each row of the table from one JSON object.
struct FieldReader {
  template <class Struct>
  using Reference = Struct&;

  template <class Member>
  void operator()(std::string_view key, Member& member) const {
    if (const JsonValue value = object[key]; !value.is_null()) read(value, member);
  }

  template <class Member>
  void if_set(std::string_view key, Member& member) const {
    (*this)(key, member);
  }

  template <class Member>
  void required(std::string_view key, Member& member) const {
    if (object[key].is_null()) object.fail(fmt::format("lacks its \"{}\"", key));
    (*this)(key, member);
  }

  template <class Value>
  void write_only(std::string_view /*key*/, const Value& /*value*/) const {}

  template <class Struct>
  void flatten(std::string_view key, std::optional<Struct>& group) {
    if (!object[key].is_null()) detail::list_fields(*this, group.emplace());
  }

  JsonValue object;
};

/// Fills in the labels that the file lacks, and sorts the ranks.
void normalize_kernel(JsonValue object, Kernel& kernel) {
  if (kernel.short_name.empty()) kernel.short_name = autokernel::KernelNameShortener()(kernel.name);
  if (to_string(kernel.op_type) != object["op_type"].text())
    kernel.op_type = autokernel::classify(kernel.name);
  std::sort(kernel.ranks.begin(), kernel.ranks.end(),
            [](const RankSplit& a, const RankSplit& b) { return a.rank < b.rank; });
  for (std::size_t i = 1; i < kernel.ranks.size(); ++i) {
    if (kernel.ranks[i].rank == kernel.ranks[i - 1].rank) object["ranks"].fail("has a rank twice");
  }
}

/// Enforces the constraints between the fields of a struct that has just been read.
template <class Struct>
void validate(JsonValue object, Struct& record) {
  if constexpr (std::is_base_of_v<Timing, Struct>) {
    if (record.max_ns && record.min_ns > record.max_ns)
      object["min_ns"].fail("is above \"max_ns\"");
  }
  if constexpr (std::is_base_of_v<Elements, Struct>) {
    if (record.false_count > record.total) object["false"].fail("is above \"total\"");
  }
  if constexpr (std::is_base_of_v<Trips, Struct>) {
    if (record.min_trips > record.max_trips) object["min_trips"].fail("is above \"max_trips\"");
  }
  if constexpr (std::is_base_of_v<TimeSpan, Struct>) {
    std::uint64_t end_ns = record.start_ns;
    add_checked(end_ns, record.duration_ns, "a start and its duration");
  }
  if constexpr (std::is_same_v<Run, Struct>) {
    if (record.wall_ns && record.gpu_idle_ns > record.wall_ns)
      object["gpu_idle_ns"].fail("is above \"wall_ns\"");
    std::sort(record.ranks.begin(), record.ranks.end());
    record.ranks.erase(std::unique(record.ranks.begin(), record.ranks.end()), record.ranks.end());
  }
  if constexpr (std::is_same_v<Kernel, Struct>) normalize_kernel(object, record);
}

template <class Target>
void read(JsonValue value, Target& target) {
  if constexpr (std::is_integral_v<Target>) {
    target = integer<Target>(value);
  } else {
    expect(value, JsonKind::object, "an object");
    // The occupancy estimate multiplies "registers" in 32 bits, so it must fit in 16.
    if (std::is_same_v<Resources, Target> && !value["registers"].is_null())
      integer<std::uint16_t>(value["registers"]);
    FieldReader reader{value};
    detail::list_fields(reader, target);
    validate(value, target);
  }
}

/// Finds the top-level row that has `wanted` as its key, and calls `visit` with its member.
template <class Visit>
struct FieldFinder {
  template <class Struct>
  using Reference = Struct&;

  template <class Member>
  void operator()(std::string_view key, Member& member) {
    if (key != wanted) return;
    is_found = true;
    visit(member);
  }

  template <class Member>
  void if_set(std::string_view key, Member& member) {
    (*this)(key, member);
  }

  template <class Struct>
  void flatten(std::string_view /*key*/, std::optional<Struct>& group) {
    if (is_found) return;
    const bool is_new = !group;
    detail::list_fields(*this, is_new ? group.emplace() : *group);
    if (is_new && !is_found) group.reset();
  }

  std::string_view wanted;
  Visit visit;
  bool is_found = false;
};

template <class Visit>
void visit_member(Profile& profile, std::string_view key, Visit visit) {
  FieldFinder<Visit> finder{key, visit};
  detail::list_fields(finder, profile);
}

template <class Entry>
void check_indices(const std::vector<Entry>& entries, std::size_t size, const char* list) {
  for (const Entry& entry : entries) {
    if (entry.index < size) continue;
    throw BadInput(fmt::format(R"(a launch has the "index" {}, but "{}" has a length of {})",
                               entry.index, list, size));
  }
}

template <class Member>
constexpr bool is_vector = false;
template <class Item>
constexpr bool is_vector<std::vector<Item>&> = true;

}  // namespace

bool is_profile_list(std::string_view key) {
  Profile unused;
  bool is_list = false;
  visit_member(unused, key, [&](auto& member) { is_list = is_vector<decltype(member)>; });
  return is_list;
}

void read_entry(Profile& profile, std::string_view list, JsonValue entry) {
  visit_member(profile, list, [&](auto& member) {
    if constexpr (is_vector<decltype(member)>) append_entry(entry, member);
  });
}

void read_member(Profile& profile, JsonValue member) {
  if (!member.is_null())
    visit_member(profile, member.key(), [&](auto& target) { read(member, target); });
}

Part read_part(JsonValue entry) {
  Part part;
  const FieldReader field{entry};
  field("id", part.id);
  field("name", part.name);
  return part;
}

void check_profile(const Profile& profile) {
  totals_of(profile);  // throws if they overflow
  Totals splits;
  Totals ranks;
  for (const Kernel& kernel : profile.kernels) {
    splits.add(kernel.splits);
    ranks.add(kernel.ranks);
  }
  Totals others;
  others.add_host_and_warmup(profile);
  for (const auto* transfers : {&profile.transfers, &profile.api_calls}) {
    Totals of_list;
    for (const Transfer& transfer : *transfers) of_list.add(transfer.splits);
  }
  for (const KernelLaunch& launch : profile.launches) {
    check_indices(launch.sites, profile.sites.size(), "sites");
    check_indices(launch.loops, profile.loops.size(), "loops");
  }
  if (!profile.timeline) return;
  const auto check_name = [&](const TimeSpan& span) {
    if (span.name >= profile.timeline->names.size())
      throw BadInput(fmt::format(R"(the timeline has the "name" {}, which "timeline_names" lacks)",
                                 span.name));
  };
  for (const TimeSpan& span : profile.timeline->ranges) check_name(span);
  for (const TimeSpan& span : profile.timeline->gpu) check_name(span);
}

}  // namespace command::import
