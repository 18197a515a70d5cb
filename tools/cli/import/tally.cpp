#include <cli/import/tally.hpp>

#include <cli/import/bad_input.hpp>
#include <cli/import/text.hpp>

#include <autokernel/detail/analysis/occupancy.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/names/demangle.hpp>
#include <autokernel/names/shortener.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace command::import {
namespace {

using namespace autokernel;

constexpr std::uint32_t other_stack = 1;
/// More than `max_rows`, because we learn only at the end which ops launched kernels.
constexpr std::size_t max_ops = 10 * Tally::max_rows;
constexpr std::size_t max_op_names_bytes = 64 * mebibyte;
constexpr std::size_t max_gpu_names = 16;
constexpr std::uint32_t max_devices = 256;
constexpr std::size_t max_process_devices = 16;

}  // namespace

std::string transfer_kind(std::string_view name) {
  const std::string lowered = lower(name);
  if (contains(lowered, "memset")) return "memset";
  constexpr std::string_view places[] = {"host", "device", "array", "peer"};
  const auto initial = [](std::string_view place) { return static_cast<char>(place[0] - 32); };
  const bool is_long_form = contains(lowered, "-to-");
  for (const std::string_view from : places) {
    for (const std::string_view to : places) {
      const std::string brief = {initial(from), 't', 'o', initial(to)};
      if (is_long_form ? contains(lowered, fmt::format("{}-to-{}", from, to))
                       : contains(name, brief)) {
        return "memcpy " + brief;
      }
    }
  }
  return "memcpy";
}

void note_lost_times(Profile& profile, std::uint64_t untimed, std::uint64_t unaccounted) {
  if (untimed == 0 && unaccounted == 0) return;
  std::uint64_t recorded = 0;
  for (const Kernel& kernel : profile.kernels) recorded += kernel.calls;
  if (!profile.ledger) profile.ledger = Ledger{recorded, recorded, 0, 0, 0, 0};
  Ledger& ledger = *profile.ledger;
  ledger.timed -= untimed;
  ledger.untimed += untimed;
  add_checked(ledger.launched, unaccounted, "the calls");
  ledger.unaccounted += unaccounted;
}

Tally::Tally() : op_calls_(1), stacks_{{no_stack, other_op, 0}, {no_stack, other_op, 0}} {
  ops_.number("other");
}

std::uint32_t Tally::kernel(std::string_view name) {
  std::string raw_name(name);
  if (const auto known = kernel_by_raw_name_.find(raw_name); known != kernel_by_raw_name_.end())
    return static_cast<std::uint32_t>(known->second);
  if (name.size() > max_name_bytes) {
    throw BadInput(fmt::format("a kernel's name is longer than {}, which is the limit",
                               in_mebibytes(max_name_bytes)));
  }
  if (kernel_by_raw_name_.size() >= max_rows) {
    has_overflow_row_ = true;
    return kernels_.number("other");
  }
  const std::uint32_t kernel = kernels_.number(
      name.empty() ? "(unnamed)" : autokernel::detail::demangle(with_plain_spaces(name)));
  kernel_by_raw_name_.try_emplace(std::move(raw_name), kernel);
  return kernel;
}

std::uint32_t Tally::op(const std::string& name) {
  const bool fits =
      (ops_.size() < max_ops && op_name_bytes_ < max_op_names_bytes) || ops_.contains(name);
  has_overflow_row_ |= !fits;
  const std::uint32_t op = fits ? ops_.number(name) : other_op;
  if (op == op_calls_.size()) {
    op_calls_.push_back(0);
    op_name_bytes_ += name.size();
  }
  return op;
}

void Tally::add_work(std::uint32_t op, const Work& work) {
  if (work.flops + work.bytes == 0) return;
  Work& sum = op_work_[op];
  sum = {sum.flops + work.flops, sum.bytes + work.bytes, work.flops > 0 ? work.dtype : sum.dtype};
}

std::uint32_t Tally::stack(std::uint32_t outer, std::uint32_t op) {
  const std::uint64_t key = std::uint64_t{outer} << 32U | op;
  if (const auto known = stack_numbers_.find(key); known != stack_numbers_.end())
    return known->second;
  if (stacks_.size() >= max_ops) {
    has_overflow_row_ = true;
    return other_stack;
  }
  stacks_.push_back({outer, op, stacks_[outer].name_bytes + ops_[op].size()});
  return stack_numbers_[key] = static_cast<std::uint32_t>(stacks_.size() - 1);
}

Tally::RowTotals& Tally::timing_of(Row row) {
  if (const auto known = rows_.find({row.kernel, row.stack, row.device}); known != rows_.end())
    return known->second;
  if (row.stack != no_stack && (rows_.size() >= max_rows || row_name_bytes_ > max_op_names_bytes)) {
    row.stack = other_stack;
    has_overflow_row_ = true;
  }
  row_name_bytes_ += stacks_[row.stack].name_bytes;
  const auto [at, is_new] = rows_.try_emplace({row.kernel, row.stack, row.device});
  if (is_new) at->second.number = static_cast<std::uint32_t>(rows_.size() - 1);
  return at->second;
}

detail::DeviceTime& Tally::time_of(ProcessAndDevice gpu) {
  return devices_.try_emplace(gpu, /*keeps_all=*/true).first->second;
}

void Tally::add_copy_span(std::uint32_t process, std::uint32_t device, const detail::Period& span) {
  time_of({process, device}).idle.add(span);
}

std::vector<detail::IdleTime*> Tally::idle_times(std::uint32_t process) {
  std::vector<detail::IdleTime*> times;
  for (auto at = devices_.lower_bound({process, 0});
       at != devices_.end() && at->first.first == process && times.size() < max_process_devices;
       ++at) {
    times.push_back(&at->second.idle);
  }
  return times;
}

void Tally::add_gpu_properties(const Gpu& gpu) {
  if (gpu.device < max_devices) gpu_properties_.push_back(gpu);
}

void Tally::count(std::uint64_t calls, std::optional<std::uint64_t> total_ns) {
  add_checked(all_calls_, calls, "the calls");
  add_checked(all_ns_, total_ns.value_or(0), "the times");
}

void Tally::add_launch(Row row, std::optional<std::uint64_t> start_ns,
                       std::optional<std::uint64_t> duration_ns, LaunchSetup setup, Origin origin) {
  count(1, duration_ns);
  RowTotals& totals = timing_of(row);
  detail::add_call(totals, duration_ns);
  if (!ranks_.empty()) {
    RankSplit& split = rank_splits_[{row.kernel, ranks_[origin.process]}];
    split.rank = ranks_[origin.process];
    ++split.calls;
    detail::add_known(split.total_ns, duration_ns);
  }
  if (!duration_ns) return;
  setup.calls = 1;
  setup.total_ns = *duration_ns;
  if (setup.blocks != 0) detail::add(totals.setups, setup, detail::max_setups);
  std::uint64_t end_ns = 0;
  has_starts_ &= start_ns && !__builtin_add_overflow(*start_ns, *duration_ns, &end_ns);
  if (!has_starts_) return;
  while (types_.size() <= row.kernel) types_.push_back(classify(kernels_[types_.size()]));
  // Each row costs each GPU memory for its waits, so those of too many GPUs are left out.
  const std::uint64_t called_ns = devices_.size() <= max_devices ? origin.called_ns : 0;
  const detail::Period span{*start_ns, end_ns, called_ns, row.stack, totals.number};
  if (time_of({origin.process, row.device}).add_kernel(span, types_[row.kernel], origin.stream))
    ++totals.chained_calls;
}

void Tally::add_summary(Row row, const Timing& timing) {
  count(timing.calls, timing.total_ns);
  detail::add(timing_of(row), timing);
  has_starts_ = false;
}

void Tally::add_transfer(const std::string& kind, std::optional<std::uint64_t> duration_ns) {
  count(1, duration_ns);
  detail::add_call(transfers_[kind], duration_ns);
}

template <class Split>
void Tally::name_stack(Split& split, std::uint32_t stack) const {
  if (stack == no_stack) return;
  split.op = ops_[stacks_[stack].op];
  for (std::uint32_t at = stacks_[stack].outer; at != no_stack; at = stacks_[at].outer)
    split.parents.push_back(ops_[stacks_[at].op]);
  std::reverse(split.parents.begin(), split.parents.end());
}

TransferSplit& Tally::split_of(TransferSplits& splits, const std::string& kind, std::uint32_t stack,
                               bool is_pageable) {
  if (const auto known = splits.find({kind, stack, is_pageable}); known != splits.end())
    return known->second;
  if (stack != no_stack && (splits.size() >= max_rows || row_name_bytes_ > max_op_names_bytes)) {
    stack = other_stack;
    has_overflow_row_ = true;
  }
  row_name_bytes_ += stacks_[stack].name_bytes;
  const auto [at, is_new] = splits.try_emplace({kind, stack, is_pageable});
  if (is_new) name_stack(at->second, stack);
  at->second.pageable = is_pageable;
  return at->second;
}

void Tally::add_transfer_split(const std::string& kind, std::uint32_t stack, bool is_pageable,
                               std::uint64_t bytes, std::optional<std::uint64_t> duration_ns) {
  TransferSplit& split = split_of(transfer_splits_, kind, stack, is_pageable);
  detail::add_call(split, duration_ns);
  split.bytes += bytes;
}

void Tally::add_api_call(const std::string& kind, std::uint32_t stack, std::uint64_t duration_ns) {
  add_checked(api_ns_, duration_ns, "the times");
  detail::add_call(split_of(api_splits_, kind, stack, false), duration_ns);
}

void Tally::add_bytes(const std::string& kind, std::uint64_t bytes) {
  add_checked(transfers_[kind].bytes, bytes, "the bytes");
}

void Tally::add_transfers(const std::string& kind, const Timing& timing) {
  count(timing.calls, timing.total_ns);
  detail::add(transfers_[kind], timing);
}

void Tally::set_resources(std::uint32_t kernel, const Resources& resources) {
  if (resources.registers != 0 && resources.registers <= 0xFFFF) resources_[kernel] = resources;
}

void Tally::add_gpu_name(std::string_view name) {
  if (!name.empty() && gpu_names_.size() < max_gpu_names && gpu_names_.count(name) == 0)
    gpu_names_.insert(clipped(name, 100));
}

std::map<std::uint32_t, std::vector<std::optional<Waits>>> Tally::fill_idle_time(Profile& profile) {
  std::map<std::uint32_t, std::vector<std::optional<Waits>>> waits;
  if (!has_starts_) return waits;
  detail::IdleTotals all;
  for (auto& [gpu, time] : devices_) {
    if (!rows_.empty()) time.add_to(profile.run);
    if (devices_.size() > max_devices) continue;
    const detail::IdleTotals own = time.idle.totals();
    all.add(own);
    std::vector<std::optional<Waits>>& sums = waits[gpu.second];
    sums.resize(std::max(sums.size(), own.rows.size()));
    for (std::size_t row = 0; row < own.rows.size(); ++row)
      detail::add(sums[row], std::optional(own.rows[row]));
  }
  all.fill(profile, [&](TransferSplit& split, std::uint32_t stack) { name_stack(split, stack); });
  return waits;
}

void Tally::fill_kernels(Profile& profile) {
  std::vector<Kernel> kernels(kernels_.size());
  std::vector<Kernel*> listed;
  auto waits = fill_idle_time(profile);
  for (const auto& [key, split] : rank_splits_) kernels[key.first].ranks.push_back(split);
  for (const auto& [key, timing] : rows_) {
    const auto [number, innermost, device] = key;
    Kernel& kernel = kernels[number];
    if (kernel.splits.empty()) {
      listed.push_back(&kernel);
      kernel.name = kernels_[number];
      kernel.short_name = autokernel::KernelNameShortener()(kernel.name);
      kernel.op_type = autokernel::classify(kernel.name);
      if (const auto found = resources_.find(number); found != resources_.end())
        kernel.resources = found->second;
    }
    detail::add(kernel, timing);
    KernelSplit& split =
        kernel.splits.emplace_back(KernelSplit{timing, {}, {}, device, timing.setups});
    if (timing.number < waits[device].size()) split.waits = waits[device][timing.number];
    split.chained_calls = timing.chained_calls;
    name_stack(split, innermost);
  }
  std::sort(listed.begin(), listed.end(), [](const Kernel* a, const Kernel* b) {
    return a->total_ns != b->total_ns ? a->total_ns > b->total_ns : a < b;
  });
  for (Kernel* kernel : listed) profile.kernels.push_back(std::move(*kernel));
}

void Tally::fill_ops(Profile& profile) {
  struct Times {
    std::uint64_t own_ns = 0;
    std::uint64_t inclusive_ns = 0;
    const Timing* last_row = nullptr;  ///< so that a recursive op counts each row once
  };
  std::vector<Times> times(ops_.size());
  std::size_t listed = 0;
  for (const auto& [key, timing] : rows_) {
    for (std::uint32_t at = key[1]; at != no_stack; at = stacks_[at].outer) {
      Times& of_op = times[stacks_[at].op];
      if (at == key[1]) of_op.own_ns += timing.total_ns.value_or(0);
      if (of_op.last_row == nullptr) ++listed;
      if (std::exchange(of_op.last_row, &timing) != &timing)
        of_op.inclusive_ns += timing.total_ns.value_or(0);
    }
  }
  const auto list = [&](std::size_t op) {
    profile.ops.push_back({ops_[op], op_calls_[op], 0, times[op].own_ns, times[op].inclusive_ns});
    if (const auto work = op_work_.find(static_cast<std::uint32_t>(op)); work != op_work_.end())
      profile.ops.back().work = work->second;
  };
  for (std::size_t op = other_op + 1; op < ops_.size(); ++op) {
    if (times[op].last_row != nullptr || listed++ < max_rows) {
      list(op);
    } else {
      op_calls_[other_op] += op_calls_[op];
      has_overflow_row_ = true;
    }
  }
  if (op_calls_[other_op] != 0 || times[other_op].last_row != nullptr) list(other_op);
}

Profile Tally::finish(const char* source) {
  Profile profile;
  profile.source = source;
  fill_kernels(profile);
  fill_ops(profile);
  profile.gpus = gpu_properties_;
  detail::calculate_occupancy(profile);
  for (const auto& [key, split] : transfer_splits_)
    transfers_[std::get<0>(key)].splits.push_back(split);
  for (const auto& [key, split] : api_splits_) {
    std::vector<ApiCall>& calls = profile.api_calls;
    if (calls.empty() || calls.back().kind != std::get<0>(key))
      calls.emplace_back().kind = std::get<0>(key);
    detail::add(calls.back(), split);
    calls.back().splits.push_back(split);
  }
  for (const auto& [kind, transfer] : transfers_)
    profile.transfers.emplace_back(transfer).kind = kind;
  for (const std::string& gpu : gpu_names_) detail::names::join(profile.run.gpu, ", ", gpu);
  if (has_overflow_row_) {
    profile.warnings.emplace_back(
        "There are more than 20,000 distinct kernels, ops or pairs of them, so the rest are merged "
        "into \"other\". The totals are still exact.");
  }
  return profile;
}

}  // namespace command::import
