// Allocates a counter table in each CUDA context, binds the translation units to it, and reads it.
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/counters/decode.hpp>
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
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Thread-safe. Except for `want`, `wanted` and `restart`, call the functions on the helper thread:
/// they call CUDA, or wait for another function that does.
class Counters {
 public:
  /// Registers one of our streams with the tracer, which then ignores its work. Returns the
  /// tracer's number for the context.
  using RegisterStream = std::function<std::uint32_t(Handle context, Handle stream)>;

  Counters(const Driver& driver, const Observers& observers, RegisterStream register_stream)
      : driver_(driver), observers_(observers), register_stream_(std::move(register_stream)) {}

  /// Sets the flags of `Binding::mode` for later calls of `bind`; 0 to stop counting.
  void want(u64 flags) { flags_ = flags; }
  [[nodiscard]] bool wanted() const { return flags_ != 0; }

  /// Marks each table to be zeroed before its next use.
  void restart() { ++generation_; }

  /// The contexts that have a table and still exist.
  std::vector<Handle> contexts() {
    const std::lock_guard<std::mutex> lock(mutex_);
    drop_destroyed();
    std::vector<Handle> all;
    all.reserve(tables_.size());
    for (const ContextTable& table : tables_) all.push_back(table.context);
    return all;
  }

  /// Writes the wanted mode to every unit in `context`. Returns true if a unit started counting.
  bool bind(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    drop_destroyed();
    DriverCalls call(driver_);
    const u64 flags = flags_;
    ContextTable* table = find(context);
    if (table == nullptr && flags == 0) return false;
    if (table != nullptr) table->may_be_destroyed = false;
    call(driver_.set_context, context);
    // Rebind even a unit that could not be switched off, since its table has yet to be zeroed.
    if (table != nullptr && flags != 0 && table->generation != generation_) table->modes.clear();
    const std::vector<Target> targets = find_targets(call, table, flags);
    if (!targets.empty() && table == nullptr) table = create(call, context);
    bool started = false;
    if (!targets.empty() && table != nullptr) started = write_bindings(call, *table, targets);
    if (!call.ok() && flags != 0) {
      observers_.report(fmt::format("Masks and loops are not counted in full: {}. The counters "
                                    "need {} MiB of GPU memory and a working context.",
                                    call.failure(), sizeof(CounterTable) >> 20U),
                        true);
    }
    return started;
  }

  /// Copies all tables, for notify(). It reads each twice, and returns false if the copies differ
  /// because kernels are still running.
  bool fetch() {
    const std::lock_guard<std::mutex> lock(mutex_);
    drop_destroyed();
    bool steady = true;
    for (ContextTable& table : tables_) {
      if (table.generation != generation_) continue;
      DriverCalls call(driver_);
      fetch(call, table);
      const TableCopy first = std::move(table.copy);
      fetch(call, table);
      if (call.ok()) {
        steady &= table.copy.agrees_with(first);
      } else {
        observers_.report(fmt::format("Masks and loops could not be read: {}. If a kernel faulted, "
                                      "find it with compute-sanitizer.",
                                      call.failure()),
                          true);
      }
    }
    return steady;
  }

  /// Copies each table once, for a provisional reading, and reports no failure. It skips contexts
  /// that may be in the middle of their destruction.
  void poll() {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (ContextTable& table : tables_) {
      DriverCalls call(driver_);
      if (table.generation == generation_ && !table.may_be_destroyed && exists(table))
        fetch(call, table);
    }
  }

  /// Sends the copied counts to the observers.
  void notify(Reading reading) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto held = observers_.lock();
    bool has_begun = false;
    for (ContextTable& table : tables_) {
      if (!std::exchange(table.has_copy, false)) continue;
      if (!std::exchange(has_begun, true)) observers_.notify(&Observer::reading, reading);
      std::exchange(table.copy, {}).notify(observers_, table.id, table.context_number);
    }
    if (has_begun) observers_.notify(&Observer::reading, Reading::end);
  }

  /// Zeroes the loops' minimum and maximum trips, which unlike sums cannot be subtracted later.
  void reset_extremes() {
    const std::lock_guard<std::mutex> lock(mutex_);
    drop_destroyed();
    for (const ContextTable& table : tables_) {
      DriverCalls call(driver_);
      call(driver_.set_context, table.context);
      zero(call, table, offsetof(CounterTable, extremes), sizeof(CounterTable::extremes));
      if (!call.ok()) {
        observers_.report(
            fmt::format(
                "The minimum and maximum trips of loops may be from before the session: {}.",
                call.failure()),
            true);
      }
    }
  }

  /// Suppresses the warning about a destroyed context until its next bind(). Call it once all
  /// counts have been read.
  void expect_destruction() {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (ContextTable& table : tables_) table.may_be_destroyed = true;
  }

 private:
  struct ContextTable {
    Handle context = nullptr;
    Handle stream = nullptr;  ///< non-blocking, so it never waits for the application's work
    Allocation memory;
    std::uint64_t id = 0;
    std::uint64_t generation = 0;
    bool may_be_destroyed = false;
    IntegerMap modes;  ///< as last written, by unit
    TableCopy copy;
    bool has_copy = false;             ///< whether `copy` is complete and has yet to be sent
    std::uint32_t context_number = 0;  ///< the tracer's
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
    return driver_.exists(table.memory);
  }

  void drop_destroyed() {
    const auto destroyed = [&](const ContextTable& table) {
      if (exists(table)) return false;
      if (table.generation == generation_ && !table.may_be_destroyed) {
        observers_.report(
            "A CUDA context was destroyed or failed, so its mask and loop counts are lost. Take a "
            "snapshot or stop the session before the context is destroyed.",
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
    table.memory = call.allocate(sizeof(CounterTable));
    call(driver_.create_stream, &table.stream, cu::non_blocking_stream);
    return call.ok() ? &tables_.emplace_back(std::move(table)) : nullptr;
  }

  void zero(DriverCalls& call, const ContextTable& table, std::size_t offset, std::size_t bytes) {
    register_stream_(table.context, table.stream);
    call(driver_.fill, table.memory.address + offset, static_cast<unsigned char>(0), bytes,
         table.stream);
    call(driver_.synchronize_stream, table.stream);
  }

  bool write_bindings(DriverCalls& call, ContextTable& table, const std::vector<Target>& targets) {
    register_stream_(table.context, table.stream);
    if (table.generation != generation_ && targets.front().mode != 0) {
      zero(call, table, 0, offsetof(CounterTable, text));
      if (!call.ok()) return false;
      table.generation = generation_;
      table.id = ++last_table_id;
    }
    // Write all pointers first: under -rdc, one unit's kernels may call another's functions.
    for (const Target& target : targets) {
      call(driver_.write, target.binding + offsetof(Binding, table), &table.memory.address,
           sizeof table.memory.address, table.stream);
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
    table.context_number = register_stream_(table.context, table.stream);
    table.copy = TableCopy({driver_, call, table.memory.address, table.stream});
    table.has_copy = call.ok();
  }

  const Driver& driver_;
  const Observers& observers_;
  RegisterStream register_stream_;
  std::atomic<u64> flags_{0};
  std::atomic<std::uint64_t> generation_{1};
  std::mutex mutex_;
  std::vector<ContextTable> tables_;
  std::uint64_t last_table_id = 0;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
