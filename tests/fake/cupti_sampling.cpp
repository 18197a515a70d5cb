// The part of the stand-in for libcupti.so.13 that `autokernel run --stalls` uses. Like the real
// one, it counts what waits in the configured buffer, and discards what does not fit there at the
// end.
#include "fake/cupti.hpp"
#include "inject/lines/pc_sampling.hpp"

#include <cstdio>
#include <deque>

namespace fake {
namespace {

namespace pc = lines::pc;

constexpr std::uint64_t crc = 7;
/// The first two count the samples of the third again.
constexpr const char* reasons[] = {"smsp__pcsamp_sample_count",
                                   "smsp__pcsamp_warps_issue_stalled_barrier_not_issued",
                                   "smsp__pcsamp_warps_issue_stalled_barrier"};

struct Sampling {
  pc::Data* configured = nullptr;
  std::deque<const char*> decoded;  ///< the function of each record
  std::deque<const char*> in_hardware;
};

Sampling& sampling() {
  static auto* const state = new Sampling;
  return *state;
}

template <class Pointer>
Pointer pointer_in(std::uint64_t word) {
  return static_cast<Pointer>(handle_of(word));
}

void fill(pc::Data& data) {
  std::deque<const char*>& records = sampling().decoded;
  for (data.count = 0; data.count < data.capacity && !records.empty(); records.pop_front()) {
    pc::Instruction& instruction = data.instructions[data.count++];
    instruction.cubin_crc = crc;
    instruction.offset = 0;
    instruction.function = records.front();
    instruction.stall_count = std::size(reasons);
    for (std::uint32_t at = 0; at < std::size(reasons); ++at) instruction.stalls[at] = {at, 1};
  }
  sampling().configured->remaining = records.size();
}

}  // namespace

void add_samples(const char* function, std::size_t records, bool is_decoded) {
  std::deque<const char*>& queue = is_decoded ? sampling().decoded : sampling().in_hardware;
  queue.insert(queue.end(), records, function);
}

extern "C" {

int cuptiPCSamplingEnable() { return called(__func__); }

int cuptiPCSamplingGetNumStallReasons(pc::Parameters* parameters) {
  *pointer_in<std::size_t*>(parameters->words[0]) = std::size(reasons);
  return called(__func__);
}

int cuptiPCSamplingGetStallReasons(pc::Parameters* parameters) {
  for (std::uint32_t at = 0; at < std::size(reasons); ++at) {
    pointer_in<std::uint32_t*>(parameters->words[1])[at] = at;
    std::snprintf(pointer_in<char**>(parameters->words[2])[at], pc::name_bytes, "%s", reasons[at]);
  }
  return called(__func__);
}

int cuptiPCSamplingSetConfigurationAttribute(pc::Parameters* parameters) {
  const auto* attributes = pointer_in<pc::Attribute*>(parameters->words[1]);
  for (std::size_t at = 0; at < parameters->words[0]; ++at) {
    if (attributes[at].type == pc::data_buffer)
      sampling().configured = pointer_in<pc::Data*>(attributes[at].data[0]);
  }
  return called(__func__);
}

int cuptiPCSamplingGetData(pc::Parameters* parameters) {
  if (const int status = called(__func__)) return status;
  fill(*pointer_in<pc::Data*>(parameters->words[0]));
  return 0;
}

int cuptiPCSamplingDisable() {
  Sampling& state = sampling();
  if (state.configured == nullptr) return called(__func__);
  state.decoded.insert(state.decoded.end(), state.in_hardware.begin(), state.in_hardware.end());
  fill(*state.configured);
  return called(__func__);
}

int cuptiGetCubinCrc(pc::CrcParameters* parameters) {
  parameters->crc = crc;
  return 0;
}

}  // extern "C"
}  // namespace fake
