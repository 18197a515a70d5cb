// Writes the page's data for where each kernel was launched: under which ops, modules and Python
// line. The script adds these up into the flame graph and the rankings.
#pragma once

#include <cli/html/data.hpp>

#include <autokernel/detail/report/labels.hpp>

#include <fmt/format.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace command::html {

/// The position of the '[' that matches the final ']', or the size of `op` if it has no shapes.
inline std::size_t start_of_shapes(std::string_view op) {
  int depth = 0;
  for (std::size_t at = op.size(); at-- > 1 && op.back() == ']';) {
    if (op[at] == ']') ++depth;
    if (op[at] == '[' && --depth == 0) return at;
  }
  return op.size();
}

inline void write_op(RunData& run, const Op& op) {
  JsonWriter& json = run.json;
  const std::string_view name = op.name;
  const std::size_t bracket = start_of_shapes(name);
  const bool has_shapes = bracket + 2 < name.size();
  json.member("name", run.names(name));
  json.member("operator", run.names(name.substr(0, bracket)));
  json.member("shapes",
              run.names(has_shapes ? name.substr(bracket + 1, name.size() - bracket - 2) : ""));
  json.member("calls", op.calls + op.replays);
  json.key("work").object_or_null(op.work && op.inclusive_ns.value_or(0) > 0, [&] {
    json.member("flops", op.work->flops);
    json.member("bytes", op.work->bytes);
    json.member("total_ns", op.inclusive_ns);
  });
}

/// As in the text report, a path names its model only if several models have submodules.
inline std::string module_name(const Module& module, bool has_several_models) {
  if (module.path.empty()) return module.model;
  return has_several_models ? module.model + '.' + module.path : module.path;
}

inline void write_call_sites(RunData& run, const std::vector<const CallSite*>& sites) {
  JsonWriter& json = run.json;
  detail::NumberByName models;
  for (const CallSite* site : sites) {
    for (const Module& module : site->modules) {
      if (!module.path.empty()) detail::number_of(models, module.model);
    }
  }
  json.key("call_sites").objects(sites, [&](const CallSite* site) {
    json.member("python_line", run.names(detail::python_line(*site)));
    json.member("phase", site->phase);
    json.key("modules").objects(site->modules, [&](const Module& module) {
      json.member("name", run.names(module_name(module, models.size() > 1)));
      json.member("type", run.names(module.type));
    });
  });
}

inline std::string key_of(const CallSite& site) {
  std::string key = fmt::format("{}\n{}\n{}", site.phase, site.file, site.line);
  for (const Module& module : site.modules)
    key += fmt::format("\n{}\n{}\n{}", module.model, module.path, module.type);
  return key;
}

inline void write_ops(RunData& run) {
  JsonWriter& json = run.json;
  std::vector<Op> ops;
  detail::NumberByName op_numbers;
  const auto op_number = [&](Op op) {
    const std::size_t number = detail::number_of(op_numbers, op.name);
    if (number == ops.size()) ops.push_back(std::move(op));
    return number;
  };
  for (const Op& op : run.profile.ops) op_number(op);

  std::vector<const CallSite*> sites;
  detail::NumberByName site_numbers;
  const auto site_number = [&](const std::optional<CallSite>& site) -> std::optional<std::size_t> {
    if (!site) return std::nullopt;
    const std::size_t number = detail::number_of(site_numbers, key_of(*site));
    if (number == sites.size()) sites.push_back(&*site);
    return number;
  };

  std::size_t written = 0;
  const auto write_split = [&](const Kernel& kernel, const KernelSplit& split,
                               const Timing& timing) {
    ++written;
    json.object([&] {
      json.member("kernel", run.kernel_position(kernel.name).value_or(0));
      json.key("ops").begin_array();
      for (const std::string& parent : split.parents) json.value(op_number({parent, 0, 0, {}, {}}));
      if (!split.op.empty()) json.value(op_number({split.op, 0, 0, {}, {}}));
      json.end_array();
      json.member("call_site", site_number(split.call_site));
      json.member("total_ns", timing.total_ns.value_or(0));
      json.member("calls", timing.calls);
    });
  };
  json.key("splits").begin_array();
  for (const Kernel& kernel : run.profile.kernels) {
    for (const KernelSplit& split : kernel.splits) {
      run.split_positions[&split] = written;
      write_split(kernel, split, split);
    }
    if (kernel.splits.empty()) write_split(kernel, {}, kernel);
  }
  json.end_array();
  json.key("ops").objects(ops, [&](const Op& op) { write_op(run, op); });
  write_call_sites(run, sites);
}

}  // namespace command::html
