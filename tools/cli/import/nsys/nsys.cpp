// Imports the output of `nsys stats`.
#include <cli/import/csv/table.hpp>
#include <cli/import/foreign.hpp>
#include <cli/import/nsys/tables.hpp>
#include <cli/import/tally.hpp>
#include <cli/import/totals.hpp>
#include <cli/import/wall_times.hpp>

#include <autokernel/detail/report/numbers.hpp>
#include <common/merge.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

namespace command::import {
namespace {

using namespace autokernel;

using Report = NsysReport;

struct TimeColumn : Column {
  TimeColumn(Column column, int usual_shift) : Column(std::move(column)), shift(usual_shift) {
    if (unit.empty()) return;
    const std::optional<int> known = shift_to_ns(unit);
    if (!known)
      throw BadInput(fmt::format("the column {} has an unknown unit of time", excerpt(title)));
    shift = *known;
  }

  int shift;
};

class Table {
 public:
  Table(const Header& header, NumberStyle style)
      : report_(*nsys_report_of(header)),
        style_(style),
        name_(header.find({"name", "kernel name", "operation"})),
        category_(header.find({"category"})),
        calls_(header.find({"instances", "count", "operations", "num calls"})),
        device_(header.find({"device", "devid"})),
        bytes_(header.find({"bytes"})),
        registers_(header.find({"reg/trd"})),
        block_{header.find({"blkx"}), header.find({"blky"}), header.find({"blkz"})},
        shared_{header.find({"stcsmem"}), header.find({"dymsmem"})},
        time_(is_summary() ? header.find({"total time", "kavg"})
                           : header.find({"kernel dur", "duration"}),
              0),
        start_(header.find({"kernel start", "start"}), time_.shift),
        called_(header.find({"api start"}), time_.shift),
        min_(header.find({"min", "minimum", "kmin"}), time_.shift),
        max_(header.find({"max", "maximum", "kmax"}), time_.shift) {}

  [[nodiscard]] std::size_t needed_cells() const { return std::max(name_.index, time_.index) + 1; }
  [[nodiscard]] Report report() const { return report_; }

  [[nodiscard]] const LaunchCalls& launch_calls() const { return launch_calls_; }

  /// False if the row has no name, or is a totals row.
  bool add(const Cells& row) {
    const std::string_view name = row[name_.index];
    const std::string_view category = row[category_.index];
    if (report_ >= Report::api_sum || category == "CUDA_API") {
      count_launch_calls(row, name);
      return true;
    }
    if (name.empty() || is_total(row, name)) return false;
    if (category_ && category != "CUDA_KERNEL" && category != "MEMORY_OPER") return true;
    const bool is_transfer =
        report_ == Report::memory_sum || category == "MEMORY_OPER" || starts_with(name, "[CUDA");
    if (!is_summary()) {
      add_launch(row, name, !is_transfer);
    } else if (const Timing timing = summary(row); is_transfer) {
      tally_.add_transfers(transfer_kind(name), timing);
    } else {
      tally_.add_summary({tally_.kernel(name), Tally::no_stack, device(row[device_.index])},
                         timing);
    }
    return true;
  }

  /// cuda_gpu_trace does not tell processes apart, so a report counts as one recording.
  Profile finish() {
    Profile profile = tally_.finish("nsys");
    if (has_starts_) add_wall_time(profile.run, std::move(recording_));
    // cuda_kern_exec_trace has no copies.
    if (report_ == Report::exec_trace || has_untimed_) profile.run.gpu_idle_ns.reset();
    return profile;
  }

 private:
  void count_launch_calls(const Cells& row, std::string_view name) {
    if (!starts_with(name, "cu")) return;
    const std::uint64_t calls = calls_ ? number(row, calls_) : 1;
    if (contains(name, "GraphLaunch")) launch_calls_.graphs += calls;
    if (contains(name, "Launch") && contains(name, "Kernel")) launch_calls_.kernels += calls;
    if (contains(name, "BeginCapture")) launch_calls_.captures += calls;
  }

  /// Detects a totals row by two of three signs: its label, its empty detail columns, and a time
  /// equal to the sum so far. The label is not enough: a kernel may be called "sum", and the label
  /// may be in any language.
  bool is_total(const Cells& row, std::string_view name) {
    const std::uint64_t time_ns = style_.if_valid(row[time_.index], time_.shift).value_or(0);
    const Column& detail = is_summary() ? min_ : start_;
    const bool lacks_detail = detail && row[detail.index].empty();
    const bool is_sum = rows_ != 0 && time_ns == rows_ns_;
    if (is_word_for_total(name) ? lacks_detail || is_sum : lacks_detail && is_sum && rows_ > 1)
      return true;
    ++rows_;
    rows_ns_ += time_ns;
    return false;
  }

  void add_launch(const Cells& row, std::string_view name, bool is_kernel) {
    const std::uint32_t gpu = device(row[device_.index]);
    const std::optional<std::uint64_t> start_ns = style_.if_valid(row[start_.index], start_.shift);
    const std::uint64_t duration_ns = time_ns(row);
    // In a unit above the microsecond, a short kernel may have been rounded to 0.
    const bool is_untimed = is_kernel && duration_ns == 0 && time_.shift <= 3;
    if (is_kernel) {
      const std::uint32_t kernel = tally_.kernel(name);
      tally_.add_launch({kernel, Tally::no_stack, gpu}, start_ns,
                        is_untimed ? std::nullopt : std::optional(duration_ns));
      tally_.set_resources(kernel, resources(row));
    } else {
      const std::string kind = transfer_kind(name);
      tally_.add_transfer(kind, duration_ns);
      tally_.add_bytes(kind, style_.bytes(row[bytes_.index], bytes_.unit));
    }
    if (is_untimed) {
      has_untimed_ = true;
      return;
    }
    // A file may start at 0, which a Recording does not allow, so add 1 ns to all times.
    has_starts_ &= start_ns && fits<std::uint64_t>(Int128{*start_ns} + duration_ns + 1);
    if (!has_starts_) return;
    const auto called_ns = style_.if_valid(row[called_.index], called_.shift);
    recording_.activities.push_back({0, called_ns ? *called_ns + 1 : 0, *start_ns + 1,
                                     *start_ns + 1 + duration_ns, gpu, is_kernel});
  }

  [[nodiscard]] bool is_summary() const {
    return report_ >= Report::kernel_sum && report_ != Report::api_trace;
  }

  /// 0 if the cell is not a number.
  [[nodiscard]] std::uint32_t number(const Cells& row, const Column& column) const {
    return at_most_32_bits(style_.if_valid(row[column.index]).value_or(0));
  }

  [[nodiscard]] std::uint64_t time_ns(const Cells& row) const {
    return style_.time_ns(row[time_.index], time_.title, time_.shift);
  }

  [[nodiscard]] Timing summary(const Cells& row) const {
    const std::uint64_t calls = style_.count(row[calls_.index], calls_.title);
    const std::uint64_t total_ns =
        report_ == Report::exec_sum
            ? style_.total_ns(row[time_.index], time_.title, time_.shift, calls)
            : time_ns(row);
    return summary_of(calls, total_ns, style_.if_valid(row[min_.index], min_.shift),
                      style_.if_valid(row[max_.index], max_.shift));
  }

  /// Parses the device number from "NVIDIA H100 (1)" or from a bare number.
  std::uint32_t device(std::string_view text) {
    const std::size_t open = text.rfind('(');
    if (open != std::string_view::npos && text.back() == ')') {
      tally_.add_gpu_name(trim(text.substr(0, open)));
      text = text.substr(open + 1, text.size() - open - 2);
    }
    return at_most_32_bits(parse_digits(text).value_or(0));
  }

  [[nodiscard]] Resources resources(const Cells& row) const {
    Resources used{number(row, registers_), 1, 0, 0, 0};
    for (const Column& size : block_)
      used.block_threads = at_most_32_bits(std::uint64_t{used.block_threads} * number(row, size));
    for (const Column& part : shared_)
      used.shared_bytes += at_most_32_bits(style_.bytes(row[part.index], part.unit));
    return used;
  }

  Report report_;
  NumberStyle style_;
  Column name_, category_, calls_, device_, bytes_, registers_;
  std::array<Column, 3> block_;
  std::array<Column, 2> shared_;
  TimeColumn time_, start_, called_, min_, max_;
  Tally tally_;
  Recording recording_;
  LaunchCalls launch_calls_;
  std::uint64_t rows_ = 0;
  std::uint64_t rows_ns_ = 0;
  bool has_untimed_ = false;
  bool has_starts_ = true;
};

/// Selects a file's kernels, or its transfers, from the most detailed report that has any. Several
/// tables of that report are added up, except for exact repeats.
class BestReport {
 public:
  void add(Report report, const Profile& part) {
    if (part.kernels.empty() && part.transfers.empty()) return;
    std::string first = part.kernels.empty() ? part.transfers[0].kind : part.kernels[0].name;
    const Totals totals = totals_of(part);
    if (!seen_.emplace(report, totals.calls, totals.total_ns, std::move(first)).second) return;
    Sum& sum = sums_[report];
    sum.totals.add(part.kernels);
    sum.totals.add(part.transfers);
    sum.merger.add(part);
    ++sum.tables;
  }

  [[nodiscard]] std::optional<Report> best() const {
    return sums_.empty() ? std::nullopt : std::optional(sums_.begin()->first);
  }

  Profile take() {
    if (sums_.empty()) return {};
    Sum& best = sums_.begin()->second;
    Profile profile = std::move(best.merger).result();
    if (best.tables > 1) {
      profile.warnings.push_back(fmt::format(
          "The file has {} different tables of one report, which are added up.", best.tables));
    }
    if (std::any_of(sums_.begin(), sums_.end(), [&](const auto& other) {
          return other.second.totals.calls != best.totals.calls;
        })) {
      profile.warnings.push_back(
          fmt::format("The file's reports disagree on the number of launches. Only the most "
                      "detailed, with {}, is counted. Give each run a file of its own.",
                      best.totals.calls));
    }
    return profile;
  }

 private:
  struct Sum {
    detail::Merger merger;
    Totals totals;
    std::size_t tables = 0;
  };

  std::map<Report, Sum> sums_;
  std::set<std::tuple<Report, std::uint64_t, std::uint64_t, std::string>> seen_;
};

class NsysReader : public TableReader {
 public:
  explicit NsysReader(NumberStyle style) : style_(style) {}

  std::size_t begin(const Header& header) override {
    end_table();
    return table_.emplace(header, style_).needed_cells();
  }

  void add(const Cells& row) override { skipped_rows_ += table_->add(row) ? 0 : 1; }

  LoadedFile finish() override {
    end_table();
    Profile profile = kernels_.take();
    profile.source = "nsys";
    Profile transfers = transfers_.take();
    if (profile.kernels.empty()) profile.run = transfers.run;
    count_untimed(profile);
    profile.transfers = std::move(transfers.transfers);
    totals_of(profile);  // throws if they overflow
    if (skipped_rows_ != 0) {
      profile.warnings.push_back(
          fmt::format("Rows of sums, and rows with no name, are left out: {}.", skipped_rows_));
    }
    const auto is_cut = [](const Kernel& kernel) { return ends_with(kernel.name, "\u2026"); };
    if (std::any_of(profile.kernels.begin(), profile.kernels.end(), is_cut)) {
      profile.warnings.push_back(
          fmt::format("nsys has cut long names, so kernels that differ only further on count as "
                      "one. For whole names, use {}.",
                      nsys_database_export));
    }
    if (profile.ledger) {
      profile.warnings.push_back(
          fmt::format("Launches of 0 ns count as calls, but have no times: {}. Record again.",
                      profile.ledger->untimed));
    }
    if (profile.kernels.empty()) {
      profile.warnings.push_back(fmt::format(
          "The file has no table of kernels. Capture them with `nsys profile --trace=cuda "
          "--cuda-graph-trace=node -o REPORT PROGRAM`, and export them with {}.",
          nsys_export));
    }
    return {std::move(profile), {}, kernels_.best(), transfers_.best(), calls_};
  }

 private:
  /// In a trace report, the launches that are missing from the histograms are the untimed ones.
  void count_untimed(Profile& profile) const {
    if (kernels_.best() >= Report::kernel_sum) return;
    std::uint64_t untimed = 0;
    for (const Kernel& kernel : profile.kernels) {
      untimed += kernel.calls;
      for (const Bucket& bucket : kernel.histogram) untimed -= bucket.count;
    }
    note_lost_times(profile, untimed, 0);
  }

  void end_table() {
    if (!table_) return;
    if (table_->launch_calls().graphs != 0) calls_ = table_->launch_calls();
    Profile kernels = table_->finish();
    Profile transfers;
    transfers.run = kernels.run;
    transfers.transfers.swap(kernels.transfers);
    kernels_.add(table_->report(), kernels);
    transfers_.add(table_->report(), transfers);
    table_.reset();
  }

  NumberStyle style_;
  std::optional<Table> table_;
  BestReport kernels_;
  BestReport transfers_;
  LaunchCalls calls_;
  std::uint64_t skipped_rows_ = 0;
};

std::string problem_of_nsys_table(const Header& header) {
  if (header.has({"nvtx range"}) && header.has({"kern inst"})) {
    return fmt::format(
        "nvtx_kern_sum counts a launch again in each range around it, so it does not give a "
        "kernel's total. Export the kernels with {}",
        nsys_export);
  }
  // nsys prints only four decimals, and the rounding error would be multiplied by the calls.
  if (shift_to_ns(header.find({"kavg"}).unit).value_or(0) >= 6) {
    return fmt::format(
        "cuda_kern_exec_sum has only mean times, and in this unit they are too coarse to give "
        "totals. Leave out --timeunit, or export the kernels with {}",
        nsys_export);
  }
  return {};
}

bool is_nsys_table(const Header& header) { return nsys_report_of(header).has_value(); }

}  // namespace

void warn_of_missing_graphs(Profile& profile, const LaunchCalls& calls) {
  using detail::counted;
  Totals recorded;
  recorded.add(profile.kernels);
  if (calls.graphs == 0 || recorded.calls > calls.kernels) return;
  // A launch call during capture runs no kernel, so with one or two replays the counts can match
  // anyway.
  const bool is_certain = calls.graphs / 3 >= calls.captures;
  if (is_certain) note_lost_times(profile, 0, calls.graphs);
  profile.warnings.push_back(
      fmt::format("The kernels of {} {} missing: plain launch calls account for all {} in the "
                  "file. Record with `nsys profile --cuda-graph-trace=node`.",
                  counted(calls.graphs, "graph launch", "graph launches"),
                  is_certain ? "are" : "may be", counted(recorded.calls, "launch", "launches")));
}

const TableFormat nsys_format = {"nsys", is_nsys_table, problem_of_nsys_table,
                                 make_reader<NsysReader>};

}  // namespace command::import
