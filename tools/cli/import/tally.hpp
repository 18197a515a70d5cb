// Aggregates imported launches into a Profile, with a bounded number of rows.
#pragma once

#include <autokernel/detail/aggregate/device_time.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

namespace command::import {

using autokernel::detail::NumberByName;
using autokernel::detail::Numbering;

/// Returns "memcpy HtoD" for "Memcpy HtoD (Pinned -> Device)" and "[CUDA memcpy Host-to-Device]".
std::string transfer_kind(std::string_view name);

/// Adds launches without a time to the profile's ledger, so that `diff` can detect totals that are
/// too low. `unaccounted` counts launches that the file has no record of.
void note_lost_times(autokernel::Profile& profile, std::uint64_t untimed,
                     std::uint64_t unaccounted);

class Tally {
 public:
  static constexpr std::size_t max_rows = 20'000;
  /// Importers ignore ops that are nested deeper, and cut names that are longer.
  static constexpr std::size_t max_depth = 128;
  static constexpr std::size_t max_op_name_bytes = 4096;
  static constexpr std::uint32_t no_stack = 0;
  static constexpr std::uint32_t other_op = 0;

  /// One kernel under one stack of ops on one device.
  struct Row {
    std::uint32_t kernel = 0;
    std::uint32_t stack = no_stack;
    std::uint32_t device = 0;
  };

  Tally();

  /// For a file with several processes: the rank of each. Call it before adding launches.
  void set_ranks(std::vector<std::uint32_t> ranks) { ranks_ = std::move(ranks); }

  /// Returns the kernel's number. A mangled name and its demangled form get the same one.
  std::uint32_t kernel(std::string_view name);
  [[nodiscard]] const std::string& kernel_name(std::uint32_t kernel) const {
    return kernels_[kernel];
  }
  [[nodiscard]] const std::string& op_name(std::uint32_t op) const { return ops_[op]; }
  /// Returns the op's number, or `other_op` if there are too many.
  std::uint32_t op(const std::string& name);
  void add_op_call(std::uint32_t op) { ++op_calls_[op]; }
  void add_work(std::uint32_t op, const autokernel::Work& work);
  /// Returns the number of the stack that has `op` inside `outer`.
  std::uint32_t stack(std::uint32_t outer, std::uint32_t op);

  /// Where and when a launch was made, if the file says.
  struct Origin {
    std::uint64_t called_ns;
    std::uint32_t process;
    std::uint32_t stream;
  };

  void add_launch(Row row, std::optional<std::uint64_t> start_ns,
                  std::optional<std::uint64_t> duration_ns, autokernel::LaunchSetup setup = {},
                  Origin origin = {});
  /// Marks the GPU as busy with a copy or memset, so that the time does not count as idle.
  void add_copy_span(std::uint32_t process, std::uint32_t device,
                     const autokernel::detail::Period& span);
  /// Those of the GPUs that `process` has used so far.
  std::vector<autokernel::detail::IdleTime*> idle_times(std::uint32_t process);
  void add_summary(Row row, const autokernel::Timing& timing);
  void add_transfer(const std::string& kind, std::optional<std::uint64_t> duration_ns);
  /// Says where a transfer ran. It must also be added with the functions around this one.
  void add_transfer_split(const std::string& kind, std::uint32_t stack, bool is_pageable,
                          std::uint64_t bytes, std::optional<std::uint64_t> duration_ns);
  void add_api_call(const std::string& kind, std::uint32_t stack, std::uint64_t duration_ns);
  void add_bytes(const std::string& kind, std::uint64_t bytes);
  void add_transfers(const std::string& kind, const autokernel::Timing& timing);
  void set_resources(std::uint32_t kernel, const autokernel::Resources& resources);
  void add_gpu_name(std::string_view name);
  void add_gpu_properties(const autokernel::Gpu& gpu);

  autokernel::Profile finish(const char* source);

 private:
  struct Stack {
    std::uint32_t outer;
    std::uint32_t op;
    std::size_t name_bytes;  ///< of all its ops; `finish` copies these names into each row
  };

  struct RowTotals : autokernel::Timing {
    std::uint32_t number = 0;  ///< the row's index in `IdleTime`
    std::uint64_t chained_calls = 0;
    std::vector<autokernel::LaunchSetup> setups;
  };

  /// Two processes may each have a GPU of their own that they call device 0.
  using ProcessAndDevice = std::pair<std::uint32_t, std::uint32_t>;

  /// By kind, stack, and whether the memory is pageable.
  using TransferSplits =
      std::map<std::tuple<std::string, std::uint32_t, bool>, autokernel::TransferSplit>;

  RowTotals& timing_of(Row row);
  autokernel::TransferSplit& split_of(TransferSplits& splits, const std::string& kind,
                                      std::uint32_t stack, bool is_pageable);
  /// Sets the split's `op` and `parents`.
  template <class Split>
  void name_stack(Split& split, std::uint32_t stack) const;
  autokernel::detail::DeviceTime& time_of(ProcessAndDevice gpu);
  /// Returns the Waits by device and row.
  std::map<std::uint32_t, std::vector<std::optional<autokernel::Waits>>> fill_idle_time(
      autokernel::Profile& profile);
  void count(std::uint64_t calls, std::optional<std::uint64_t> total_ns);
  void fill_kernels(autokernel::Profile& profile);
  void fill_ops(autokernel::Profile& profile);

  NumberByName kernel_by_raw_name_;
  Numbering kernels_;
  std::vector<autokernel::OpType> types_;  ///< of those, up to the last that has been launched
  std::unordered_map<std::uint32_t, autokernel::Resources> resources_;
  Numbering ops_;
  std::size_t op_name_bytes_ = 0;
  std::vector<std::uint64_t> op_calls_;
  std::unordered_map<std::uint32_t, autokernel::Work> op_work_;
  std::vector<Stack> stacks_;
  std::unordered_map<std::uint64_t, std::uint32_t> stack_numbers_;
  std::map<std::array<std::uint32_t, 3>, RowTotals> rows_;
  std::size_t row_name_bytes_ = 0;
  std::map<std::string, autokernel::Transfer> transfers_;
  TransferSplits transfer_splits_;
  TransferSplits api_splits_;
  std::uint64_t api_ns_ = 0;
  std::map<ProcessAndDevice, autokernel::detail::DeviceTime> devices_;
  std::vector<std::uint32_t> ranks_;
  /// By kernel and rank.
  std::map<std::pair<std::uint32_t, std::uint32_t>, autokernel::RankSplit> rank_splits_;
  std::vector<autokernel::Gpu> gpu_properties_;
  std::set<std::string, std::less<>> gpu_names_;
  std::uint64_t all_calls_ = 0;  // no other sum can overflow if these two do not
  std::uint64_t all_ns_ = 0;
  bool has_starts_ = true;
  bool has_overflow_row_ = false;
};

}  // namespace command::import
