// Finds the tables in a text, among banners, titles and whatever the program printed.
#include <cli/import/csv/lines.hpp>
#include <cli/import/csv/readings.hpp>
#include <cli/import/csv/table.hpp>
#include <cli/import/foreign.hpp>
#include <cli/import/nsys/tables.hpp>
#include <cli/import/readers.hpp>

#include <optional>
#include <string>
#include <utility>

namespace command::import {
namespace {

enum class Tool : std::uint8_t { nsys, ncu };

struct Dialect {
  char delimiter;
  /// A spreadsheet that expected this delimiter has put each line, commas and all, in one cell.
  bool wraps;
};

constexpr Dialect dialects[] = {{',', false}, {';', false}, {'\t', false},
                                {'|', false}, {';', true},  {'\t', true}};

class CsvFile {
 public:
  explicit CsvFile(Input& input) : input_(input), lines_(input) {}

  LoadedFile read() {
    for (; lines_.append_next(line_); line_.clear()) {
      while (starts_with(line_, "\xEF\xBB\xBF")) line_.erase(0, 3);  // of a file that was appended
      read_banner();
      if (begin_table()) continue;
      if (in_table_ && !starts_with(line_, "==")) {
        read_row();
      } else {
        read_prose();
      }
    }
    if (!readings_) begin_without_table();
    LoadedFile file = readings_->finish(dialect_.delimiter == ',' || dialect_.wraps);
    autokernel::Profile& profile = file.profile;
    if (faulty_ && profile.kernels.empty()) throw BadInput(*faulty_);
    if (unread_ && !has_gpu_table_) throw BadInput(*unread_);
    if (truncated_ || input_.was_cut()) {
      profile.run.partial = true;
      profile.warnings.insert(
          profile.warnings.begin(),
          "The file is truncated at line " + std::to_string(lines_.number()) +
              ", so only the rows before that are counted. Let the export or the copy finish.");
    }
    if (!ncu_error_.empty()) profile.warnings.push_back("ncu reported an error: " + ncu_error_);
    return file;
  }

 private:
  /// A banner of nsys ends a table, and names the report of the next line that has any text.
  void read_banner() {
    if (line_.find_first_not_of(" \t,;|\"") == std::string::npos) return;
    const std::string_view report = report_in_banner(line_);
    if (!report.empty()) in_table_ = false;
    in_other_report_ = std::exchange(announces_other_report_, is_other_nsys_report(report));
  }

  bool unwrap(Dialect dialect) {
    return !dialect.wraps || cells_.split(cells_.joined(dialect.delimiter), ',');
  }

  bool begin_table() {
    const std::string lowered = lower(line_);
    if (!contains(lowered, "name") && !contains(lowered, "operation")) return false;
    for (const Dialect dialect : dialects) {
      if (!contains(line_, dialect.wraps ? "," : std::string(1, dialect.delimiter))) continue;
      if (!cells_.split(line_, dialect.delimiter) || !unwrap(dialect)) continue;
      if (looks_numeric(cells_[0])) continue;
      const Header header(cells_);
      if (skip_faulty_table(header) || skip_other_table(header)) return true;
      const bool is_nsys = is_nsys_table(header);
      if (!is_nsys && !is_ncu_table(header)) continue;
      if (cells_.size() > max_csv_columns) {
        throw BadInput("the table has more than " + std::to_string(max_csv_columns) +
                           " columns, which is the limit",
                       lines_.number());
      }
      begin_reading(is_nsys ? Tool::nsys : Tool::ncu);
      needed_cells_ = readings_->begin(header, lines_.number());
      header_cells_ = cells_.size();
      id_column_ = header.find({"id"}).index;
      name_column_ = header.find({"kernel name", "function name"}).index;
      dialect_ = dialect;
      in_table_ = true;
      has_gpu_table_ |= !is_nsys || nsys_report_of(header) < NsysReport::api_sum;
      return true;
    }
    return false;
  }

  /// The file is refused for it only if no other table has the kernels.
  bool skip_faulty_table(const Header& header) {
    const std::string fault = fault_of_nsys_table(header) + fault_of_ncu_table(header);
    if (fault.empty()) return false;
    if (!faulty_) faulty_.emplace(fault, lines_.number());
    in_table_ = false;
    return true;
  }

  /// One of nsys that would pass for kernels.
  bool skip_other_table(const Header& header) {
    if (!is_other_nsys_summary(header) && !(in_other_report_ && is_nsys_table(header)))
      return false;
    without_kernels_ = Tool::nsys;
    in_table_ = false;
    return true;
  }

  void begin_reading(Tool tool) {
    if (readings_ && tool != tool_) {
      throw BadInput("the file has tables of both nsys and ncu. Give each a file of its own.",
                     lines_.number());
    }
    tool_ = tool;
    if (!readings_) readings_.emplace(tool == Tool::nsys ? nsys_reader : ncu_reader);
  }

  /// False if the file ends inside quotes.
  bool split_row(std::uint64_t first_line) {
    bool is_closed = cells_.split(line_, dialect_.delimiter);
    while (!is_closed) {
      const std::size_t done = line_.size();
      line_ += '\n';
      if (!lines_.append_next(line_)) {
        if (lines_.number() == first_line) return false;
        throw BadInput("a quote opens here and never closes", first_line);
      }
      is_closed = cells_.resume(std::string_view(line_).substr(done), dialect_.delimiter);
    }
    return unwrap(dialect_);
  }

  void read_row() {
    const std::uint64_t line = lines_.number();
    if (!split_row(line) || (!lines_.ended() && input_.was_cut())) {
      if (dialect_.wraps && lines_.ended())
        throw BadInput("a quote opens here and never closes", line);
      truncated_ = true;
      return;
    }
    const std::size_t used = cells_.used_size();
    if (used == 0) return;
    std::size_t first = 0;
    while (cells_[first].empty()) ++first;
    if (!looks_numeric(cells_[first])) {
      if (tool_ == Tool::nsys && is_other_header()) {
        in_table_ = false;
        return;
      }
      const bool may_be_units =
          tool_ == Tool::ncu && cells_[id_column_].empty() && cells_[name_column_].empty();
      if (used < needed_cells_ && !may_be_units) return;  // a title, or the program's output
    } else if (cells_.size() < needed_cells_) {
      truncated_ = !lines_.ended();
      if (truncated_) return;
      fail_width("only " + std::to_string(cells_.size()), line);
    }
    if (used > header_cells_) fail_width(std::to_string(used), line);
    readings_->add(cells_, line);
  }

  [[noreturn]] void fail_width(const std::string& cells, std::uint64_t line) const {
    throw BadInput("the row has " + cells + " cells, but its header has " +
                       std::to_string(header_cells_) + ". Is a quote or a separator missing?",
                   line);
  }

  /// Of one of nsys's many reports that list no kernels.
  [[nodiscard]] bool is_other_header() const {
    if (cells_.used_size() < 3) return false;
    for (std::size_t column = 0; column < cells_.size(); ++column) {
      if (looks_numeric(cells_[column])) return false;
    }
    const std::string row = cells_.joined(',');
    if (contains(row, "(ns)") || contains(row, "(MB)")) return true;
    return Header(cells_).has({"name", "operation", "total time", "start", "duration", "count",
                               "total", "range", "pid", "kernel name", "virtual address",
                               "cpu page faults"});
  }

  void read_prose() {
    const auto has = [&](std::string_view part) { return contains(line_, part); };
    if (starts_with(line_, "rank,label,op_type,")) throw BadInput(is_own_report);
    if (starts_with(line_, "==ERROR==") && ncu_error_.empty())
      ncu_error_ = clipped(trim(std::string_view(line_).substr(9)), 200);
    if (has_gpu_table_) return;
    if (has("==ERROR==") || has("No kernels were profiled")) without_kernels_ = Tool::ncu;
    if (has("SKIPPED: ") || has("Generating SQLite file") || has("Processing [") ||
        (has("Total Time") && (has("Num Calls") || has("Range")))) {
      without_kernels_ = Tool::nsys;
    }
    // Kernels, but in a form that we do not read.
    if ((has("Total Time") && has("Instances") && !has("Range")) || has("GrdX") ||
        has("Kern Inst") || has("KAvg")) {
      unread_.emplace(std::string("this table of nsys is not CSV, or not a report that lists each "
                                  "kernel's time once. Export it with ") +
                          nsys_export,
                      lines_.number());
    } else if (has("Metric Name") || has("Section: ") || has("==PROF== Profiling") ||
               has("==PROF== Report")) {
      unread_.emplace(std::string("this output of ncu has no CSV table of launches. Add --csv, "
                                  "or export a report: ") +
                          ncu_export,
                      lines_.number());
    }
    // Lines are what takes the time, so short ones count for more than their size.
    preamble_bytes_ += std::max<std::size_t>(line_.size(), 64);
    if (preamble_bytes_ > max_csv_preamble_bytes) {
      throw BadInput("no table of nsys or ncu begins by this line, which is the limit. " +
                         std::string(what_is_read),
                     lines_.number());
    }
  }

  void begin_without_table() {
    if (faulty_) throw BadInput(*faulty_);
    if (unread_) throw BadInput(*unread_);
    if (!without_kernels_) {
      throw BadInput(std::string(input_.was_cut() ? "the file is truncated, and " : "") +
                     "no line is the header of a table of nsys or ncu. " + what_is_read);
    }
    begin_reading(*without_kernels_);
  }

  Input& input_;
  Lines lines_;
  std::string line_;
  Cells cells_;
  Dialect dialect_ = dialects[0];
  Tool tool_ = Tool::nsys;
  std::optional<BothReadings> readings_;
  std::size_t needed_cells_ = 0;
  std::size_t header_cells_ = 0;
  std::size_t id_column_ = Column::nowhere;
  std::size_t name_column_ = Column::nowhere;
  bool in_table_ = false;
  bool announces_other_report_ = false;
  bool in_other_report_ = false;
  bool has_gpu_table_ = false;
  bool truncated_ = false;

  std::size_t preamble_bytes_ = 0;
  std::optional<Tool> without_kernels_;  ///< the tool that the prose is from
  std::optional<BadInput> unread_;       ///< thrown if no table that we read follows
  std::optional<BadInput> faulty_;       ///< thrown if the file gives no kernels
  std::string ncu_error_;
};

}  // namespace

LoadedFile read_csv(Input& input) { return CsvFile(input).read(); }

}  // namespace command::import
