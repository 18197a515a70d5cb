// Phrases that several views share.
#pragma once

#include <cli/library.hpp>

#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

namespace command {

namespace detail = autokernel::detail;

/// How the warnings begin that mark a profile as filtered, or as having another run's times.
constexpr std::string_view filter_lead = "Filtered by ";
constexpr std::string_view times_from_lead = "Times are from ";

/// "a, b, c and 7 more".
inline std::string first_few(const std::vector<std::string>& items, std::size_t most = 5) {
  std::string list;
  for (std::size_t i = 0; i < std::min(most, items.size()); ++i)
    list += (i == 0 ? "" : ", ") + detail::clipped(items[i], 60);
  if (items.size() > most) list += " and " + detail::grouped(items.size() - most) + " more";
  return list;
}

/// For other programs to read: no commas.
inline std::string plain_number(double value, int decimals) {
  char digits[400];
  return {digits,
          std::to_chars(digits, std::end(digits), value, std::chars_format::fixed, decimals).ptr};
}

/// Empty if the ledger shows no launch without a time.
inline std::string ledger_losses(const autokernel::Profile& profile) {
  const autokernel::Ledger ledger = profile.ledger.value_or(autokernel::Ledger{});
  if (ledger.unaccounted == 0 && ledger.dropped == 0 && ledger.untimed == 0) return {};
  return "Of " + detail::counted(ledger.launched, "launch", "launches") + ", " +
         detail::grouped(ledger.unaccounted) + " are unaccounted, " +
         detail::grouped(ledger.dropped) + " dropped and " + detail::grouped(ledger.untimed) +
         " untimed, so times are too low.";
}

inline std::vector<std::string> warnings_of(const autokernel::Profile& profile) {
  std::vector<std::string> warnings = profile.warnings;
  const std::string losses = ledger_losses(profile);
  if (!losses.empty()) warnings.insert(warnings.begin(), losses);
  return warnings;
}

/// As `detail::KernelLabels`, which would compile the rules into each file that used it.
class Labels {
 public:
  explicit Labels(const Shortener& shortener) : shortener_(&shortener) {}

  std::string operator()(std::string_view name) {
    const std::size_t number = detail::number_of(numbers_, std::string(name));
    if (number == labels_.size()) {
      labels_.push_back(
          unique_(name.empty() ? "(unknown kernel)" : detailed_label(*shortener_, name)));
    }
    return labels_[number];
  }

 private:
  const Shortener* shortener_;
  detail::NumberByName numbers_;
  detail::UniqueLabels unique_;
  std::vector<std::string> labels_;
};

}  // namespace command
