// The CI gates --max-slowdown and --max-waste. docs/diff.md states their rules.
#pragma once

#include <cli/compare/changes.hpp>

#include <autokernel/detail/report/labels.hpp>

#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

namespace command::compare {

/// Messages in whole sentences. The gates pass if `failures` and `undecided` are empty.
struct GateResults {
  std::vector<std::string> failures;
  std::vector<std::string> undecided;  ///< each with its remedy
  std::vector<std::string> warnings;
};

/// One gate's inputs, and the functions by which it reports. They format as fmt::format does.
struct Gate {
  std::string option;  ///< such as "--max-waste 25"
  double percent;
  const Profile& before;
  const Profile& after;
  const Diff& diff;
  detail::KernelLabels& labels;
  const detail::ShortPlaces& new_places;
  GateResults& results;

  template <class... Args>
  void fail(fmt::format_string<Args...> text, Args&&... args) const {
    results.failures.push_back(fmt::format(text, std::forward<Args>(args)...));
  }

  template <class... Args>
  void cannot_judge(fmt::format_string<Args...> why, Args&&... args) const {
    results.undecided.push_back(
        option + " cannot be judged: " + fmt::format(why, std::forward<Args>(args)...));
  }

  template <class... Args>
  void warn(fmt::format_string<Args...> text, Args&&... args) const {
    results.warnings.push_back(fmt::format(text, std::forward<Args>(args)...));
  }
};

void judge_slowdown(const Gate& gate);
void judge_waste(const Gate& gate);

}  // namespace command::compare
