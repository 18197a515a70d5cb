// Controls the stand-in for libcupti.so.13, which passes on what it is told to its subscriber.
#pragma once

#include <autokernel/detail/cupti/api.hpp>

#include "fake/driver.hpp"

#include <cstddef>
#include <cstdint>
#include <string>

#pragma GCC visibility push(default)
namespace fake {

namespace cupti = autokernel::detail::cupti;

// The callback ids of the functions that the tracer finds by name.
constexpr std::uint32_t copy_call = 306;
constexpr std::uint32_t synchronize_call = 126;
constexpr std::uint32_t allocate_call = 243;

/// Null for any other id.
constexpr const char* name_of_call(std::uint32_t id) {
  if (id == copy_call) return "cuMemcpyAsync";
  if (id == allocate_call) return "cuMemAlloc_v2";
  return id == synchronize_call ? "cuStreamSynchronize" : nullptr;
}

/// What becomes of a record.
enum class Fate {
  timed,
  untimed,
  withheld,  ///< until a flush is forced
  running,   ///< holds back its batch for five flushes; a forced one delivers it untimed
  dropped,   ///< and CUPTI says so
  lost,      ///< silently
};

/// Lets a tool of this name subscribe, or with null lets it leave.
void hold_cupti(const char* tool);
/// Starts or stops a tool that takes the records and the clock, as torch.profiler does.
void trace_without_subscribing(bool on);
bool has_subscriber();
/// The kinds of record that are on, in rising order, such as "1 10".
std::string enabled_kinds();

/// Asks the subscriber for a buffer, and keeps it until a flush.
void hoard_buffer();
std::size_t hoarded_buffers();
/// How many `running` records forced flushes have delivered so far.
std::size_t forced_unfinished_records();

// Each of these does nothing unless the subscriber has asked for its kind.

void announce_call(std::uint32_t id, const cupti::CallData& call);
void announce_resource(std::uint32_t id, void* context, Number node = 0, Number original = 0);
/// `module` is a CUpti_ModuleResourceData.
void announce_module(std::uint32_t id, const void* module);
void announce_fatal_error();

/// Records are delivered by a flush, or once a thousand wait; and last first, since CUPTI promises
/// no order. The name is copied, and that copy lasts only until its buffer has been delivered.
void add_record(const cupti::KernelRecord& record, Fate fate = Fate::timed);
void add_record(const cupti::TransferRecord& record, Fate fate = Fate::timed);
void add_record(const cupti::ContextRecord& record);

/// Each record is one sample of a warp at a barrier, at the start of `function`, which must last.
/// Those that are not decoded yet come only as sampling stops.
void add_samples(const char* function, std::size_t records, bool is_decoded);

}  // namespace fake
#pragma GCC visibility pop
