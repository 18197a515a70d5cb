// The subcommands and their parsed arguments. Each throws a Failure on bad input.
#pragma once

#include <cli/library.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace command {

/// A kernel must match one item of each list that is not empty.
struct Selection {
  std::vector<std::string> ops;
  std::vector<std::string> kernels;
  std::vector<std::string> types;
  std::optional<std::size_t> top;
  std::string rules_file;
  bool full = false;
};

struct Destination {
  std::string format;  ///< empty: by the extension of `path`
  std::string path;    ///< empty or "-": stdout
  /// An operand follows `-o PATH`, as after `-o *.json` or if the output's name was forgotten.
  bool is_before_input = false;
};

struct ReportRequest {
  std::vector<std::string> files;
  Destination destination;
  Selection selection;
  std::string times_file;
  bool with_source = false;
};

struct DiffRequest {
  std::string old_file;
  std::string new_file;
  Destination destination;
  bool with_source = false;
  std::optional<std::size_t> top;
  std::string rules_file;
  std::optional<double> max_slowdown_percent;
  std::optional<double> max_waste_percent;
  std::optional<double> drift_percent;  ///< --noise
};

struct ShortenRequest {
  std::vector<std::string> names;
  bool detailed = false;
  bool type = false;
  std::string rules_file;
};

/// "text, json, ...".
std::string report_formats();
std::string diff_formats();

void report(const ReportRequest& request);

/// Returns a function that prints a text report on stderr. A bad selection throws here, before the
/// program has run.
std::function<void(const Profile&)> reporter_for_run(const Selection& selection);

void merge(const std::vector<std::string>& paths, const std::string& output);

/// Returns whether the gates, if any, passed.
bool diff(const DiffRequest& request);

void shorten(const ShortenRequest& request);

}  // namespace command
