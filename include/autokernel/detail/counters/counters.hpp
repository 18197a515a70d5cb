// The host's side of the counters: a table in each context, and each unit's binding to it.
#pragma once

#include <autokernel/detail/counters/decode.hpp>
#include <autokernel/detail/cuda/contexts.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/process/units.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Any thread may call these. Call all but `want`, `wanted` and `restart` aside: they use CUDA, or
/// wait for one that does.
class Counters {
 public:
  /// Tells the tracer that a stream is ours, and returns its number for the context.
  using Introduce = std::function<std::uint32_t(Handle context, Handle stream)>;

  Counters(const Driver& driver, const Observers& observers, Introduce introduce)
      : driver_(driver), observers_(observers), introduce_(std::move(introduce)) {}

  /// Sets the flags of `Binding::mode` for later calls of `bind`; 0 to stop counting.
  void want(u64 flags) { flags_ = flags; }
  [[nodiscard]] bool wanted() const { return flags_ != 0; }

  /// Has each table emptied before its next use.
  void restart() { ++generation_; }

  /// The contexts that have a table, and so still exist.
  std::vector<Handle> contexts() {
    const std::lock_guard<std::mutex> lock(mutex_);
    forget_destroyed();
    std::vector<Handle> all;
    all.reserve(tables_.size());
    for (const ContextTable& table : tables_) all.push_back(table.context);
    return all;
  }

  /// Makes every unit count in `context` as wanted. True if one was not counting there before.
  bool bind(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    forget_destroyed();
    DriverCalls call(driver_);
    const u64 flags = flags_;
    ContextTable* table = find(context);
    if (table == nullptr && flags == 0) return false;
    if (table != nullptr) table->may_go = false;
    call(driver_.set_context, context);
    // A unit that could not be switched off is still on, but its table has yet to be emptied.
    if (table != nullptr && flags != 0 && table->generation != generation_) table->modes.clear();
    const std::vector<Target> targets = find_targets(call, table, flags);
    if (!targets.empty() && table == nullptr) table = create(call, context);
    bool started = false;
    if (!targets.empty() && table != nullptr) started = write_bindings(call, *table, targets);
    if (!call.ok() && flags != 0) {
      observers_.report("Masks and loops are not counted in full: " + call.failure() +
                            ". The counters need " + std::to_string(sizeof(CounterTable) >> 20U) +
                            " MiB of GPU memory and a working context.",
                        true);
    }
    return started;
  }

  /// Copies all counts, for `tell`. False if kernels were adding to them meanwhile.
  bool fetch() {
    const std::lock_guard<std::mutex> lock(mutex_);
    forget_destroyed();
    bool steady = true;
    for (ContextTable& table : tables_) {
      if (table.generation != generation_) continue;
      DriverCalls call(driver_);
      fetch(call, table);
      const std::optional<TableCopy> first = std::move(table.copy);
      fetch(call, table);
      if (call.ok()) {
        steady &= table.copy->agrees_with(*first);
      } else {
        observers_.report("Masks and loops could not be read: " + call.failure() +
                              ". If a kernel faulted, find it with compute-sanitizer.",
                          true);
      }
    }
    return steady;
  }

  /// The same at half the cost, for a provisional reading, whose failure loses nothing. It keeps
  /// away from contexts that may be in the middle of their destruction.
  void poll() {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (ContextTable& table : tables_) {
      DriverCalls call(driver_);
      if (table.generation == generation_ && !table.may_go && exists(table)) fetch(call, table);
    }
  }

  /// Tells the observers what has been copied.
  void notify(Reading reading) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto held = observers_.lock();
    bool has_begun = false;
    for (ContextTable& table : tables_) {
      if (!table.copy) continue;
      if (!std::exchange(has_begun, true)) observers_.notify(&Observer::reading, reading);
      table.copy->notify(observers_, table.id, table.context_number);
      table.copy.reset();
    }
    if (has_begun) observers_.notify(&Observer::reading, Reading::over);
  }

  /// Forgets the fewest and most trips, which unlike sums cannot be subtracted later.
  void reset_extremes() {
    const std::lock_guard<std::mutex> lock(mutex_);
    forget_destroyed();
    for (const ContextTable& table : tables_) {
      DriverCalls call(driver_);
      call(driver_.set_context, table.context);
      zero(call, table, offsetof(CounterTable, extremes), sizeof(CounterTable::extremes));
      if (!call.ok()) {
        observers_.report(
            "Loops' fewest and most trips may be from before the session: " + call.failure() + '.',
            true);
      }
    }
  }

  /// Says that until its next `bind`, a context's end loses nothing that has not been read.
  void expect_destruction() {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (ContextTable& table : tables_) table.may_go = true;
  }

 private:
  struct ContextTable {
    Handle context = nullptr;
    Handle stream = nullptr;  ///< non-blocking, so that it never joins the application's work
    DeviceAddress address = 0;
    unsigned long long buffer_id = 0;  ///< never reused, unlike the address
    std::uint64_t id = 0;
    std::uint64_t generation = 0;
    bool may_go = false;
    std::unordered_map<std::uint32_t, u64> modes;  ///< as last written, by unit
    std::optional<TableCopy> copy;                 ///< fetched, and not yet told
    std::uint32_t context_number = 0;              ///< the tracer's
  };

  struct Target {
    std::uint32_t unit;
    DeviceAddress binding;
    u64 mode;
  };

  static u64 mode_of(std::uint32_t unit, u64 flags) {
    return flags == 0 ? 0 : flags | u64{unit} << unit_shift | scramble(unit) << 32U;
  }

  /// cudaErrorInvalidSymbol, NoKernelImageForDevice and SymbolNotFound: the linker dropped the
  /// binding as unused, or the unit has no code for this GPU. Either way nothing can be missed.
  static bool has_no_kernels_here(int status) {
    return status == 13 || status == 209 || status == 500;
  }

  ContextTable* find(Handle context) {
    for (ContextTable& table : tables_) {
      if (table.context == context) return &table;
    }
    return nullptr;
  }

  [[nodiscard]] bool exists(const ContextTable& table) const {
    unsigned long long id = 0;
    return driver_.pointer_attribute(&id, cu::buffer_id_attribute, table.address) == 0 &&
           id == table.buffer_id;
  }

  void forget_destroyed() {
    const auto destroyed = [&](const ContextTable& table) {
      if (exists(table)) return false;
      if (table.generation == generation_ && !table.may_go) {
        observers_.report(
            "A CUDA context was destroyed or failed, and took its masks and loops with it. Take a "
            "snapshot or stop the session before that.",
            true);
      }
      return true;
    };
    tables_.erase(std::remove_if(tables_.begin(), tables_.end(), destroyed), tables_.end());
  }

  static std::vector<Target> find_targets(DriverCalls& call, const ContextTable* table, u64 flags) {
    std::vector<Target> targets;
    if (!call.ok()) return targets;
    for_each_unit([&](const Unit& unit) {
      const u64 mode = mode_of(unit.id, flags);
      const bool known = table != nullptr && table->modes.count(unit.id) != 0;
      if (mode == (known ? table->modes.at(unit.id) : 0)) return;
      void* binding = nullptr;
      const int status = unit.locate(&binding);
      if (status == 0) {
        targets.push_back({unit.id, reinterpret_cast<DeviceAddress>(binding), mode});
      } else if (!has_no_kernels_here(status)) {
        call.check("cudaGetSymbolAddress", status);
      }
    });
    return targets;
  }

  /// The memory is never freed, since a kernel may be about to use it.
  ContextTable* create(DriverCalls& call, Handle context) {
    ContextTable table;
    table.context = context;
    call(driver_.allocate, &table.address, sizeof(CounterTable));
    call(driver_.pointer_attribute, &table.buffer_id, cu::buffer_id_attribute, table.address);
    call(driver_.create_stream, &table.stream, cu::non_blocking_stream);
    return call.ok() ? &tables_.emplace_back(std::move(table)) : nullptr;
  }

  void zero(DriverCalls& call, const ContextTable& table, std::size_t offset, std::size_t bytes) {
    introduce_(table.context, table.stream);
    call(driver_.fill, table.address + offset, static_cast<unsigned char>(0), bytes, table.stream);
    call(driver_.synchronize_stream, table.stream);
  }

  bool write_bindings(DriverCalls& call, ContextTable& table, const std::vector<Target>& targets) {
    introduce_(table.context, table.stream);
    if (table.generation != generation_ && targets.front().mode != 0) {
      zero(call, table, 0, offsetof(CounterTable, text));
      if (!call.ok()) return false;
      table.generation = generation_;
      table.id = ++tables_made_;
    }
    // Every pointer before any mode: under -rdc one unit's kernels may run another's functions.
    for (const Target& target : targets) {
      call(driver_.write, target.binding + offsetof(Binding, table), &table.address,
           sizeof table.address, table.stream);
    }
    bool started = false;
    for (const Target& target : targets) {
      if (call(driver_.write, target.binding + offsetof(Binding, mode), &target.mode,
               sizeof target.mode, table.stream)) {
        started |= std::exchange(table.modes[target.unit], target.mode) == 0;
      }
    }
    call(driver_.synchronize_stream, table.stream);
    return started;
  }

  /// Leaves no copy if a call fails.
  void fetch(DriverCalls& call, ContextTable& table) {
    call(driver_.set_context, table.context);
    table.context_number = introduce_(table.context, table.stream);
    const TableReader reader = [&](void* to, std::size_t offset, std::size_t bytes) {
      call(driver_.read, to, table.address + offset, bytes, table.stream);
      return call(driver_.synchronize_stream, table.stream);
    };
    table.copy = TableCopy{};
    if (!table.copy->fetch(reader)) table.copy.reset();
  }

  const Driver& driver_;
  const Observers& observers_;
  Introduce introduce_;
  std::atomic<u64> flags_{0};
  std::atomic<std::uint64_t> generation_{1};
  std::mutex mutex_;
  std::vector<ContextTable> tables_;
  std::uint64_t tables_made_ = 0;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
