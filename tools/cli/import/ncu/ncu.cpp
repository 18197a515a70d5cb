// Imports the output of `ncu --csv`. A long table has a row for each metric, and a wide one
// (`--page raw`) a column. With `--print-summary` both are long, and a row covers several launches.
#include <cli/import/csv/table.hpp>
#include <cli/import/foreign.hpp>
#include <cli/import/tally.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

namespace command::import {
namespace {

using namespace autokernel;

/// One launch, or a group of launches in a summary. `shared_bytes` is only the static part.
struct NcuLaunch : Resources {
  std::uint32_t dynamic_shared_bytes = 0;
  std::uint32_t device = 0;
  std::uint64_t calls = 1;
  std::optional<std::uint64_t> duration_ns;  ///< of all the calls
  std::optional<std::uint64_t> min_ns, max_ns;
};

/// In lower case, as all the names here are. The first that has a value is used.
constexpr std::string_view duration_metrics[] = {"gpu__time_duration.sum", "duration",
                                                 "gpu__time_duration.avg"};
constexpr std::string_view gpu_metric = "device__attribute_display_name";

/// Each metric's name, and the label that a section gives it.
constexpr std::pair<std::string_view, std::uint32_t NcuLaunch::*> resource_metrics[] = {
    {"launch__registers_per_thread", &NcuLaunch::registers},
    {"registers per thread", &NcuLaunch::registers},
    {"launch__block_size", &NcuLaunch::block_threads},
    {"block size", &NcuLaunch::block_threads},
    {"launch__shared_mem_per_block_static", &NcuLaunch::shared_bytes},
    {"static shared memory per block", &NcuLaunch::shared_bytes},
    {"launch__shared_mem_per_block_dynamic", &NcuLaunch::dynamic_shared_bytes},
    {"dynamic shared memory per block", &NcuLaunch::dynamic_shared_bytes},
    {"device__attribute_max_threads_per_multiprocessor", &NcuLaunch::sm_threads},
    {"device__attribute_max_shared_memory_per_multiprocessor", &NcuLaunch::sm_shared_bytes},
};

bool is_duration(std::string_view metric) {
  return std::count(std::begin(duration_metrics), std::end(duration_metrics), metric) != 0;
}

bool is_summary(const Header& header) {
  return header.has({"kernel name", "function name"}) && header.has({"invocations"}) &&
         header.has({"metric name"}) && header.has({"average"});
}

/// Numbers the groups of launches in a summary, which has no IDs.
class Groups {
 public:
  void begin(const Header& header) {
    keys_.clear();
    for (const std::string_view key : {"process id", "host name", "device", "kernel name",
                                       "function name", "block size", "grid size", "invocations"})
      keys_.push_back(header.find({key}));
    section_ = header.find({"section name"});
    average_ = header.find({"average"});
    times_seen_.clear();
  }

  /// Different kernels can have identical key columns, so a second duration for a key starts a new
  /// group. A later table repeats an earlier one if its averages are equal; otherwise it is another
  /// run.
  std::uint64_t number(const Cells& row, const std::string& metric) {
    std::string key;
    for (const Column& column : keys_) key.append(row[column.index]) += '\n';
    if (is_duration(metric)) {
      const std::string time = fmt::format("{}{}{}\n", key, metric, row[section_.index]);
      const std::uint64_t seen = times_seen_[time]++;
      auto& runs = runs_[fmt::format("{}{}", time, seen)];
      const std::uint64_t run =
          runs.try_emplace(std::string(row[average_.index]), runs.size()).first->second;
      if (seen != 0 || run != 0) key += fmt::format("{} {}", seen, run);
    }
    return numbers_.try_emplace(std::move(key), numbers_.size()).first->second;
  }

 private:
  std::vector<Column> keys_;
  Column section_, average_;
  std::map<std::string, std::map<std::string, std::uint64_t>> runs_;  ///< by time and its average
  std::map<std::string, std::uint64_t> times_seen_;
  std::map<std::string, std::uint64_t> numbers_;
};

class NcuReader : public TableReader {
 public:
  explicit NcuReader(NumberStyle style) : style_(style) {}

  std::size_t begin(const Header& header) override {
    if (!launches_.empty() && is_summary(header) != is_summary_) {
      throw BadInput(
          "the file has both launches and a summary from ncu, which may count the same ones. Give "
          "each a file of its own.");
    }
    is_summary_ = is_summary(header);
    groups_.begin(header);
    id_ = header.find({"id"});
    process_ = header.find({"process id"});
    name_ = header.find({"kernel name", "function name"});
    device_ = header.find({"device"});
    metric_ = header.find({"metric name"});
    unit_ = header.find({"metric unit"});
    value_ = header.find({is_summary_ ? "average" : "metric value"});
    calls_ = header.find({"invocations"});
    min_ = header.find({"minimum"});
    max_ = header.find({"maximum"});
    wide_.clear();
    if (is_summary_) return std::max({name_.index, calls_.index, metric_.index, value_.index}) + 1;
    std::size_t last = std::max(id_.index, name_.index);
    if (metric_) return std::max(last, metric_.index) + 1;
    const auto find_wide = [&](std::string_view metric) {
      const Column column = header.find({metric});
      if (column) wide_.emplace_back(column, metric);
      return column ? column.index : 0;
    };
    for (const std::string_view metric : duration_metrics) last = std::max(last, find_wide(metric));
    find_wide(gpu_metric);
    for (const auto& [metric, field] : resource_metrics) find_wide(metric);
    return last + 1;
  }

  void add(const Cells& row) override {
    if (is_total(row)) return;
    if (is_summary_) return add_summary(row);
    if (row[id_.index].empty() && row[name_.index].empty()) return read_units(row);
    NcuLaunch& launch = launch_of(row, style_.count(row[id_.index], id_.title));
    for (const auto& [column, metric] : wide_)
      set(launch, metric, column.title, row[column.index], column.unit);
    set(launch, lower(row[metric_.index]), row[metric_.index], row[value_.index], row[unit_.index]);
  }

  LoadedFile finish() override {
    std::uint64_t calls = 0;
    std::uint64_t untimed = 0;
    for (auto& [key, launch] : launches_) {
      const std::uint32_t kernel = std::get<2>(key);
      const Tally::Row row{kernel, Tally::no_stack, launch.device};
      if (is_summary_) {
        tally_.add_summary(
            row, summary_of(launch.calls, launch.duration_ns, launch.min_ns, launch.max_ns));
      } else {
        tally_.add_launch(row, std::nullopt, launch.duration_ns);
      }
      launch.shared_bytes += launch.dynamic_shared_bytes;
      tally_.set_resources(kernel, launch);
      calls += launch.calls;
      untimed += launch.duration_ns ? 0 : launch.calls;
    }
    Profile profile = tally_.finish("ncu");
    if (launches_.empty()) {
      profile.warnings.emplace_back(
          "The file has no kernels. Capture them with `ncu --csv --target-processes all --metrics "
          "gpu__time_duration.sum PROGRAM`, with no filter that leaves them all out.");
    }
    if (untimed != 0) {
      profile.warnings.push_back(
          fmt::format("The file has no duration for {} of its {} launches. To get times, add "
                      "gpu__time_duration.sum to ncu's --metrics.",
                      untimed, calls));
    }
    if (untimed != calls) {
      profile.warnings.emplace_back(
          "ncu runs kernels one at a time, by default with locked clocks and flushed caches, so "
          "these times differ from an ordinary run's. `autokernel run` or nsys measures that.");
    }
    return {std::move(profile)};
  }

 private:
  /// Detects a spreadsheet's totals row, which has no ID or metric of its own.
  [[nodiscard]] bool is_total(const Cells& row) const {
    const std::string_view id = row[id_.index];
    if (is_word_for_total(id)) return true;
    return is_word_for_total(row[name_.index]) && (is_summary_ ? row[metric_.index] : id).empty();
  }

  /// A wide table has its units in the row after its header.
  void read_units(const Cells& row) {
    for (auto& [column, metric] : wide_) {
      if (column.unit.empty()) column.unit = row[column.index];
    }
  }

  void add_summary(const Cells& row) {
    if (!looks_numeric(row[calls_.index])) {
      throw BadInput(fmt::format(
          "{} under {} is not a number. ncu shifts a summary's cells under --print-details all, "
          "and under per-gpu with --page raw. Export the launches with {}",
          excerpt(row[calls_.index]), excerpt(calls_.title), ncu_export));
    }
    const std::string title = lower(row[metric_.index]);
    NcuLaunch& group = launch_of(row, groups_.number(row, title));
    group.calls = style_.count(row[calls_.index], calls_.title);
    const bool was_timed = group.duration_ns.has_value();
    set(group, title, row[metric_.index], row[value_.index], row[unit_.index]);
    if (was_timed || !group.duration_ns) return;
    const int shift = shift_to_ns(row[unit_.index]).value_or(0);
    group.min_ns = style_.if_valid(row[min_.index], shift);
    group.max_ns = style_.if_valid(row[max_.index], shift);
  }

  /// Rows may have been sorted, and a second table may list the same launches.
  NcuLaunch& launch_of(const Cells& row, std::uint64_t id) {
    const std::uint64_t process = style_.if_valid(row[process_.index]).value_or(0);
    NcuLaunch& launch = launches_[{process, id, tally_.kernel(row[name_.index])}];
    if (const auto device = parse_digits(row[device_.index]))
      launch.device = at_most_32_bits(*device);
    return launch;
  }

  void set(NcuLaunch& launch, std::string_view metric, std::string_view title,
           std::string_view value, std::string_view unit) {
    if (is_duration(metric)) return set_duration(launch, title, value, unit);
    if (metric == gpu_metric) return tally_.add_gpu_name(value);
    for (const auto& [name, field] : resource_metrics) {
      if (name != metric) continue;
      if (const std::uint32_t number = at_most_32_bits(style_.bytes(value, unit)))
        launch.*field = number;
    }
  }

  void set_duration(NcuLaunch& launch, std::string_view title, std::string_view value,
                    std::string_view unit) const {
    const std::string word = lower(value);
    if (launch.duration_ns || word.empty() || ends_with(word, "n/a") || ends_with(word, "nan"))
      return;
    const std::optional<int> shift = shift_to_ns(unit);
    if (!shift) {
      throw BadInput(fmt::format("{} is ambiguous: {}", excerpt(title),
                                 unit.empty() ? "it has no unit. Keep the units that ncu writes."
                                              : excerpt(unit) + " is not a unit of time"));
    }
    launch.duration_ns = is_summary_ ? style_.total_ns(value, title, *shift, launch.calls)
                                     : style_.time_ns(value, title, *shift);
  }

  NumberStyle style_;
  Column id_, process_, name_, device_, metric_, unit_, value_, calls_, min_, max_;
  bool is_summary_ = false;
  Groups groups_;
  std::vector<std::pair<Column, std::string_view>> wide_;  ///< each with its metric
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint32_t>, NcuLaunch> launches_;
  Tally tally_;
};

std::string problem_of_ncu_table(const Header& header) {
  if (!is_summary(header) || !header.has({"domain"})) return {};
  return fmt::format(
      "--print-summary per-nvtx lists launches by their ranges, so it does not give a kernel's "
      "total. Use per-kernel, or export the launches with {}",
      ncu_export);
}

bool is_ncu_table(const Header& header) {
  if (is_summary(header)) return true;
  return header.has({"id"}) && header.has({"kernel name", "function name"}) &&
         header.has({"process id", "metric name", "gpu__time_duration.sum", "duration"});
}

}  // namespace

const TableFormat ncu_format = {"ncu", is_ncu_table, problem_of_ncu_table, make_reader<NcuReader>};

}  // namespace command::import
