// Finds the tables in a file among banners, titles and program output, and dispatches their
// rows.
#include <cli/import/csv/lines.hpp>
#include <cli/import/csv/readings.hpp>
#include <cli/import/csv/table.hpp>
#include <cli/import/csv/text_tables.hpp>
#include <cli/import/foreign.hpp>
#include <cli/import/nsys/tables.hpp>
#include <cli/import/readers.hpp>

#include <fmt/format.h>

#include <optional>
#include <string>
#include <utility>

namespace command::import {
namespace {

/// The first format that matches a header reads the table.
constexpr const TableFormat* table_formats[] = {&nsys_format, &ncu_format};

struct Dialect {
  char delimiter;
  /// Each comma-separated line is in a single cell, because a spreadsheet expected this delimiter.
  bool wraps;
};

constexpr Dialect dialects[] = {{',', false}, {';', false}, {'\t', false},
                                {'|', false}, {';', true},  {'\t', true}};

class CsvFile {
 public:
  explicit CsvFile(Input& input) : input_(input), lines_(input) {}

  LoadedFile read() {
    for (; lines_.append_next(line_); line_.clear()) {
      line_.erase(0, line_.size() - without_stray_marks(line_).size());
      convert_text_table();
      read_banner();
      if (begin_table()) {
        in_text_table_ = false;
      } else if (in_table_ && !starts_with(line_, "==") &&
                 !(in_text_table_ && text_tables_.is_stray())) {
        read_row();
      } else {
        read_other_line();
      }
    }
    if (!readings_) begin_without_table();
    LoadedFile file = readings_->finish(dialect_.delimiter == ',' || dialect_.wraps);
    autokernel::Profile& profile = file.profile;
    if (faulty_ && profile.kernels.empty()) throw BadInput(*faulty_);
    if (unsupported_ && !has_gpu_table_) throw BadInput(*unsupported_);
    if (truncated_ || input_.is_truncated()) {
      profile.run.partial = true;
      profile.warnings.insert(
          profile.warnings.begin(),
          fmt::format("The file is truncated at line {}, so only the rows before that are counted. "
                      "Let the export or the copy finish.",
                      lines_.number()));
    }
    if (!ncu_error_.empty()) profile.warnings.push_back("ncu reported an error: " + ncu_error_);
    return file;
  }

 private:
  void convert_text_table() {
    std::string header = text_tables_.convert(line_, lines_.number(), lines_.ended());
    if (header.empty()) return;
    line_.swap(header);
    in_table_ = false;
    begin_table();
    in_text_table_ = in_table_;
    if (!in_table_) text_tables_.skip_table();
    line_.swap(header);
  }

  /// An nsys banner ends the current table, and names the report that starts on the next non-empty
  /// line.
  void read_banner() {
    if (line_.find_first_not_of(" \t,;|\"") == std::string::npos) return;
    const std::string_view report = report_in_banner(line_);
    if (!report.empty()) {
      in_table_ = false;
      text_tables_.skip_table();
    }
    in_other_report_ = std::exchange(banner_is_other_report_, is_other_nsys_report(report));
  }

  bool unwrap(Dialect dialect) {
    return !dialect.wraps || cells_.split(cells_.joined(dialect.delimiter), ',');
  }

  /// Returns whether the line is a table's header. Every header has a column of names or
  /// operations.
  bool begin_table() {
    const std::string lowered = lower(line_);
    if (!contains(lowered, "name") && !contains(lowered, "operation")) return false;
    for (const Dialect dialect : dialects) {
      if (!contains(line_, dialect.wraps ? "," : std::string(1, dialect.delimiter))) continue;
      if (!cells_.split(line_, dialect.delimiter) || !unwrap(dialect)) continue;
      if (looks_numeric(cells_[0])) continue;
      const Header header(cells_);
      if (skip_faulty_table(header) || skip_other_table(header)) return true;
      const auto* format =
          std::find_if(std::begin(table_formats), std::end(table_formats),
                       [&](const TableFormat* each) { return each->matches(header); });
      if (format == std::end(table_formats)) continue;
      if (cells_.size() > max_csv_columns) {
        throw BadInput(
            fmt::format("the table has more than {} columns, which is the limit", max_csv_columns),
            lines_.number());
      }
      begin_reading(*format);
      needed_cells_ = readings_->begin(header, lines_.number());
      header_cells_ = cells_.size();
      id_column_ = header.find({"id"}).index;
      name_column_ = header.find({"kernel name", "function name"}).index;
      dialect_ = dialect;
      in_table_ = true;
      has_gpu_table_ |= format_ != &nsys_format || nsys_report_of(header) < NsysReport::api_sum;
      return true;
    }
    return false;
  }

  /// A table that would give wrong totals is an error only if no other table has the kernels.
  bool skip_faulty_table(const Header& header) {
    std::string fault;
    for (const TableFormat* format : table_formats) fault += format->problem(header);
    if (fault.empty()) return false;
    if (!faulty_) faulty_.emplace(fault, lines_.number());
    in_table_ = false;
    return true;
  }

  /// Skips an nsys table that looks like a kernel table, but lists something else.
  bool skip_other_table(const Header& header) {
    if (!is_other_nsys_summary(header) && !(in_other_report_ && nsys_format.matches(header)))
      return false;
    log_format_ = &nsys_format;
    in_table_ = false;
    return true;
  }

  void begin_reading(const TableFormat* format) {
    if (readings_ && format != format_) {
      throw BadInput(
          fmt::format("the file has tables of both {} and {}. Give each a file of its own.",
                      format_->name, format->name),
          lines_.number());
    }
    format_ = format;
    if (!readings_) readings_.emplace(format->make_reader);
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
    if (!split_row(line) || (!lines_.ended() && input_.is_truncated())) {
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
      if (format_ == &nsys_format && is_other_header()) {
        in_table_ = false;
        return;
      }
      const bool may_be_units =
          format_ == &ncu_format && cells_[id_column_].empty() && cells_[name_column_].empty();
      if (used < needed_cells_ && !may_be_units) return;  // a title, or the program's output
    } else if (cells_.size() < needed_cells_) {
      truncated_ = !lines_.ended();
      if (truncated_) return;
      fail_width("only ", cells_.size(), line);
    }
    if (used > header_cells_) fail_width("", used, line);
    readings_->add(cells_, line);
  }

  [[noreturn]] void fail_width(const char* only, std::size_t cells, std::uint64_t line) const {
    throw BadInput(
        fmt::format(
            "the row has {}{} cells, but its header has {}. Is a quote or a separator missing?",
            only, cells, header_cells_),
        line);
  }

  /// Whether the row is the header of an nsys report that lists no kernels.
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

  void read_other_line() {
    const auto has = [&](std::string_view part) { return contains(line_, part); };
    if (starts_with(line_, "rank,label,op_type,")) throw BadInput(is_own_report);
    if (starts_with(line_, "==ERROR==") && ncu_error_.empty())
      ncu_error_ = clipped(trim(std::string_view(line_).substr(9)), 200);
    if (has_gpu_table_) return;
    if (has("==ERROR==") || has("No kernels were profiled")) log_format_ = &ncu_format;
    if (has("SKIPPED: ") || has("Generating SQLite file") || has("Processing [") ||
        (has("Total Time") && (has("Num Calls") || has("Range")))) {
      log_format_ = &nsys_format;
    }
    // These list kernels in a format that we do not read.
    const std::string lowered = lower(line_.substr(0, 4096));
    const auto has_any_case = [&](std::string_view part) { return contains(lowered, part); };
    if (has("== Profiling result:") || has("== NVPROF is profiling") || has("GPU activities")) {
      faulty_.emplace(unread_profiler("nvprof"), lines_.number());
    } else if (has_any_case("totaldurationns") || has_any_case("beginns") ||
               (has_any_case("kernel_name") && has_any_case("start_timestamp"))) {
      faulty_.emplace(unread_profiler("rocprof"), lines_.number());
    } else if ((has("Total Time") && has("Instances") && !has("Range")) || has("GrdX") ||
               has("Kern Inst") || has("KAvg")) {
      unsupported_.emplace(
          fmt::format("this nsys table has lost its layout, or is not a report that lists "
                      "each kernel's time once. Export it with {}",
                      nsys_export),
          lines_.number());
    } else if (has("Metric Name") || has("Section: ") || has("==PROF== Profiling") ||
               has("==PROF== Report")) {
      unsupported_.emplace(
          fmt::format("this ncu output lists no launches. Add --csv, or export a report: {}",
                      ncu_export),
          lines_.number());
    }
    // The time taken depends on the number of lines, so count a short line as 64 bytes.
    preamble_bytes_ += std::max<std::size_t>(line_.size(), 64);
    if (preamble_bytes_ > max_csv_preamble_bytes) {
      throw BadInput(
          fmt::format("the search for an nsys or ncu table stops at this line, and found none. {}",
                      what_is_read),
          lines_.number());
    }
  }

  void begin_without_table() {
    if (faulty_) throw BadInput(*faulty_);
    if (unsupported_) throw BadInput(*unsupported_);
    if (log_format_ == nullptr) {
      throw BadInput(fmt::format("{}no line is the header of a table of nsys or ncu. {}",
                                 input_.is_truncated() ? "the file is truncated, and " : "",
                                 what_is_read));
    }
    begin_reading(log_format_);
  }

  Input& input_;
  Lines lines_;
  std::string line_;
  TextTables text_tables_;
  Cells cells_;
  Dialect dialect_ = dialects[0];
  const TableFormat* format_ = nullptr;
  std::optional<BothReadings> readings_;
  std::size_t needed_cells_ = 0;
  std::size_t header_cells_ = 0;
  std::size_t id_column_ = Column::nowhere;
  std::size_t name_column_ = Column::nowhere;
  bool in_table_ = false;
  bool in_text_table_ = false;
  bool banner_is_other_report_ = false;
  bool in_other_report_ = false;
  bool has_gpu_table_ = false;
  bool truncated_ = false;

  std::size_t preamble_bytes_ = 0;
  const TableFormat* log_format_ = nullptr;  ///< the profiler that printed the non-table lines
  std::optional<BadInput> unsupported_;      ///< thrown if no table that we read follows
  std::optional<BadInput> faulty_;           ///< thrown if the file gives no kernels
  std::string ncu_error_;
};

}  // namespace

LoadedFile read_csv(Input& input) { return CsvFile(input).read(); }

}  // namespace command::import
