// The report's tables that only PyTorch programs have: warm-up, phases, modules and Python lines.
#pragma once

#include <cli/library.hpp>

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/table.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace command {

/// `table` shows the first of `all` items.
struct TitledTable {
  std::string_view title;
  detail::Table table;
  std::size_t all;
};

/// Adds up a profile's times by phase, module and line.
class PyTorchTables {
 public:
  PyTorchTables(const Profile& profile, std::size_t top) : profile_(profile), top_(top) {
    for (const Kernel& kernel : profile.kernels) {
      for (const KernelSplit& split : kernel.splits) add_kernel(split);
    }
    add_transfers(profile.transfers, &Times::copies_ns);
    add_transfers(profile.api_calls, &Times::calls_ns);
  }

  /// Those that have any rows.
  std::vector<TitledTable> tables(detail::KernelLabels& labels) const {
    std::vector<TitledTable> all = {phases(), modules_by_path(), modules_by_class(), lines(),
                                    warmup(labels)};
    all.erase(std::remove_if(all.begin(), all.end(),
                             [](const TitledTable& each) { return each.table.empty(); }),
              all.end());
    return all;
  }

  [[nodiscard]] TitledTable phases() const {
    detail::Table table("lrrrr", {"Phase", "Kernels", "Pct", "Copies", "Host"});
    const PhaseTimes host = profile_.run.host.value_or(PhaseTimes{});
    const std::pair<const char*, std::uint64_t> rows[] = {{"data", host.data_ns},
                                                          {"forward", host.forward_ns},
                                                          {"backward", host.backward_ns},
                                                          {"optimizer", host.optimizer_ns},
                                                          {"", rest_of_wall_time(host)}};
    for (const auto& [name, host_ns] : rows) {
      const auto found = phases_.find(name);
      const Times times = found != phases_.end() ? found->second : Times{};
      if (times.kernels_ns == 0 && times.copies_ns == 0 && host_ns == 0) continue;
      if (*name == '\0' && table.empty()) break;
      table.row({*name != '\0' ? name : "(outside any phase)", cell(times.kernels_ns),
                 share(times.kernels_ns), cell(times.copies_ns), cell(host_ns)});
    }
    if (profile_.run.host)
      table.notes.line(0, "The host's time includes waiting for the GPU, and overlaps the GPU's.");
    return {"Phases", table, table.rows.size()};
  }

  [[nodiscard]] TitledTable lines() const {
    detail::Table table("srrrr", {"Line", "Kernels", "Pct", "Copies", "Host blocked"});
    for (const auto* row : slowest(lines_)) {
      const Times& times = row->second;
      table.row({detail::python_line(*times.site), cell(times.kernels_ns), share(times.kernels_ns),
                 cell(times.copies_ns), cell(times.calls_ns)});
    }
    return {"Python lines", table, lines_.size()};
  }

 private:
  struct Times {
    std::uint64_t kernels_ns = 0;
    std::uint64_t backward_ns = 0;  ///< part of `kernels_ns`
    std::uint64_t own_ns = 0;       ///< the part outside any inner module
    std::uint64_t copies_ns = 0;
    std::uint64_t calls_ns = 0;  ///< of the host
    const std::optional<CallSite>* site = nullptr;
  };

  using Key = std::pair<std::string, std::string>;
  using Totals = std::map<Key, Times>;

  void add(const std::optional<CallSite>& site, std::uint64_t Times::* member,
           std::uint64_t time_ns) {
    phases_[site ? site->phase : ""].*member += time_ns;
    if (!site || site->file.empty()) return;
    Times& line = lines_[{site->file, std::to_string(site->line)}];
    line.*member += time_ns;
    line.site = &site;
  }

  void add_transfers(const std::vector<Transfer>& transfers, std::uint64_t Times::* member) {
    for (const Transfer& transfer : transfers) {
      for (const TransferSplit& split : transfer.splits)
        add(split.call_site, member, split.total_ns.value_or(0));
    }
  }

  void add_kernel(const KernelSplit& split) {
    const std::uint64_t time_ns = split.total_ns.value_or(0);
    total_ns_ += time_ns;
    add(split.call_site, &Times::kernels_ns, time_ns);
    if (!split.call_site || split.call_site->modules.empty()) return;
    // A set, so that a class inside itself counts once.
    std::set<Times*> around;
    for (const Module& module : split.call_site->modules) {
      if (!module.path.empty()) models_.insert(module.model);
      around.insert(&paths_[{module.model + '\n' + module.path, module.type}]);
      around.insert(&classes_[{module.type, ""}]);
    }
    for (Times* times : around) {
      times->kernels_ns += time_ns;
      if (split.call_site->phase == "backward") times->backward_ns += time_ns;
    }
    classes_[{split.call_site->modules.back().type, ""}].own_ns += time_ns;
  }

  [[nodiscard]] std::vector<const Totals::value_type*> slowest(const Totals& totals) const {
    std::vector<const Totals::value_type*> rows;
    for (const auto& row : totals) rows.push_back(&row);
    rows = detail::in_order(rows, [](const Totals::value_type* row) {
      const Times& times = row->second;
      return detail::Weight{std::max(detail::real(times.kernels_ns) + detail::real(times.copies_ns),
                                     detail::real(times.calls_ns))};
    });
    rows.resize(std::min(rows.size(), top_));
    return rows;
  }

  static std::string cell(std::uint64_t time_ns) {
    return time_ns != 0 ? detail::duration(time_ns) : "-";
  }

  [[nodiscard]] std::string share(std::uint64_t time_ns) const {
    return time_ns != 0 ? detail::percent(time_ns, total_ns_) : "-";
  }

  /// 0 if unknown, as when the times of several threads overlap.
  [[nodiscard]] std::uint64_t rest_of_wall_time(const PhaseTimes& host) const {
    const std::uint64_t in_phases_ns =
        host.data_ns + host.forward_ns + host.backward_ns + host.optimizer_ns;
    const std::uint64_t wall_ns = in_phases_ns != 0 ? profile_.run.wall_ns.value_or(0) : 0;
    return wall_ns - std::min(wall_ns, in_phases_ns);
  }

  [[nodiscard]] TitledTable modules_by_path() const {
    detail::Table table("surrrr", {"Module", "Class", "Forward", "Backward", "Total", "Pct"});
    for (const auto* row : slowest(paths_)) {
      const Times& times = row->second;
      std::string name = row->first.first;
      const std::size_t end_of_model = name.find('\n');
      if (end_of_model + 1 == name.size()) {
        name.pop_back();
      } else if (models_.size() == 1) {
        name.erase(0, end_of_model + 1);
      } else {
        name[end_of_model] = '.';
      }
      table.row({name, detail::clipped(row->first.second, 32),
                 cell(times.kernels_ns - times.backward_ns), cell(times.backward_ns),
                 cell(times.kernels_ns), share(times.kernels_ns)});
    }
    table.notes.line(
        0,
        "A module's time includes the modules inside it. * stands for all the layers of a list.");
    return {"Modules by path", table, paths_.size()};
  }

  [[nodiscard]] TitledTable modules_by_class() const {
    detail::Table table("srrrrr", {"Class", "Forward", "Backward", "Total", "Pct", "Own"});
    for (const auto* row : slowest(classes_)) {
      const Times& times = row->second;
      table.row({row->first.first, cell(times.kernels_ns - times.backward_ns),
                 cell(times.backward_ns), cell(times.kernels_ns), share(times.kernels_ns),
                 share(times.own_ns)});
    }
    table.notes.line(0, "Own leaves out the modules inside it.");
    return {"Modules by class", table, classes_.size()};
  }

  TitledTable warmup(detail::KernelLabels& labels) const {
    detail::Table table("srr", {"Kernel", "Calls", "Total"});
    if (!profile_.warmup) return {{}, table, 0};
    const std::vector<Kernel>& kernels = profile_.warmup->kernels;
    const auto by_time = [](const Kernel& kernel) {
      return detail::weight(kernel.total_ns.value_or(0));
    };
    Timing all;
    for (const std::size_t at : detail::heaviest_first(kernels, by_time)) {
      detail::add(all, kernels[at]);
      if (table.rows.size() > top_ / 4) continue;
      table.row({labels(kernels[at].name), detail::grouped(kernels[at].calls),
                 detail::duration(kernels[at].total_ns)});
    }
    table.notes.paragraph(fmt::format(
        "In all, the warm-up has {} that take {}. To count them with the rest, run with "
        "--keep-warmup.",
        detail::counted(all.calls, "launch", "launches"), detail::duration(all.total_ns)));
    return {"Warm-up", table, kernels.size()};
  }

  const Profile& profile_;
  std::size_t top_;
  std::uint64_t total_ns_ = 0;
  std::map<std::string, Times> phases_;
  std::set<std::string> models_;  ///< those with submodules. Paths name theirs if there are several
  Totals paths_;                  ///< by model and path, and by class
  Totals classes_;
  Totals lines_;  ///< by file and line
};

}  // namespace command
