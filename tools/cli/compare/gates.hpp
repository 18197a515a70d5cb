// --max-slowdown and --max-waste. docs/diff.md states their rules.
#pragma once

#include <cli/compare/changes.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace command::compare {

/// Whole sentences. With no failure and nothing undecided, the gates are passed.
struct Findings {
  std::vector<std::string> failures;
  std::vector<std::string> undecided;  ///< each with its remedy
  std::vector<std::string> warnings;
};

struct Gate {
  std::string option;  ///< such as "--max-waste 25"
  double percent;
  const Profile& before;
  const Profile& after;
  const Diff& diff;
  Findings& findings;

  void cannot_judge(const std::string& why) const {
    findings.undecided.push_back(option + " cannot be judged: " + why);
  }
};

using KernelLabel = std::function<std::string(std::string_view name)>;
using PlaceLabel = std::function<std::string(const autokernel::Place&)>;

void judge_slowdown(const Gate& gate, const KernelLabel& label);
void judge_waste(const Gate& gate, const PlaceLabel& label);

}  // namespace command::compare
