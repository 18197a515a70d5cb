// Text that several output formats share.
#pragma once

#include <cli/library.hpp>

#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/model/profile.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace command {

/// Prefixes of the warnings that record a filter or --times-from. They are read back from saved
/// profiles, so they must not change.
constexpr std::string_view filter_lead = "Filtered by ";
constexpr std::string_view times_from_lead = "Times are from ";

/// "a, b, c and 7 more".
inline std::string first_few(const std::vector<std::string>& items, std::size_t most = 5) {
  std::string list;
  for (std::size_t i = 0; i < std::min(most, items.size()); ++i)
    list += (i == 0 ? "" : ", ") + detail::clipped(items[i], 60);
  if (items.size() > most)
    list += fmt::format(" and {} more", detail::grouped(items.size() - most));
  return list;
}

/// The profile's warnings, after one on the launches that its ledger shows to have no time.
inline std::vector<std::string> warnings_of(const Profile& profile) {
  std::vector<std::string> warnings = profile.warnings;
  const Ledger ledger = profile.ledger.value_or(Ledger{});
  if (ledger.unaccounted == 0 && ledger.dropped == 0 && ledger.untimed == 0) return warnings;
  warnings.insert(
      warnings.begin(),
      fmt::format("Of {}, {} are unaccounted, {} dropped and {} untimed, so times are too low.",
                  detail::counted(ledger.launched, "launch", "launches"),
                  detail::grouped(ledger.unaccounted), detail::grouped(ledger.dropped),
                  detail::grouped(ledger.untimed)));
  return warnings;
}

/// Escapes the text of an element or of a quoted attribute, for XML or HTML.
inline std::string xml_escaped(std::string_view raw) {
  std::string safe;
  for (const char byte : detail::printable(raw)) {
    const bool is_markup = std::string_view("<>&\"'").find(byte) != std::string_view::npos;
    safe += is_markup ? fmt::format("&#{};", int{byte}) : std::string(1, byte);
  }
  // XML forbids U+FFFE and U+FFFF, so they become U+FFFD.
  for (const char* forbidden : {"\xef\xbf\xbe", "\xef\xbf\xbf"}) {
    for (std::size_t at = 0; (at = safe.find(forbidden, at)) != std::string::npos;)
      safe.replace(at, 3, "\xef\xbf\xbd");
  }
  return safe;
}

}  // namespace command
