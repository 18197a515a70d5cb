// Implements bare_cupti.hpp.
#include "bare_cupti.hpp"

#include <cupti.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <vector>

namespace bare {
namespace {

constexpr std::size_t buffer_bytes = 1 << 20;

std::atomic<std::uint64_t> kernels{0};
std::mutex spare_mutex;
std::vector<std::uint8_t*> spare;

void check(CUptiResult status) {
  if (status == CUPTI_SUCCESS) return;
  static_cast<void>(std::fprintf(stderr, "CUPTI failed with %d\n", status));
  std::exit(2);
}

void request_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  const std::lock_guard<std::mutex> lock(spare_mutex);
  if (spare.empty()) spare.push_back(new std::uint8_t[buffer_bytes]);
  *buffer = spare.back();
  spare.pop_back();
  *size = buffer_bytes;
  *max_records = 0;
}

void complete_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                     std::size_t /*size*/, std::size_t used) {
  std::uint64_t found = 0;
  CUpti_Activity* record = nullptr;
  while (used != 0 && cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ++found;
  }
  kernels += found;
  const std::lock_guard<std::mutex> lock(spare_mutex);
  spare.push_back(buffer);
}

}  // namespace

void start() {
  check(cuptiActivityRegisterCallbacks(request_buffer, complete_buffer));
  check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

void add_transfers() {
  check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
  check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2));
  check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
}

void flush() { check(cuptiActivityFlushAll(0)); }

std::uint64_t stop() {
  for (const CUpti_ActivityKind kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET}) {
    check(cuptiActivityDisable(kind));
  }
  check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  return kernels;
}

}  // namespace bare
