// The stand-in for libcuda.so.1: with driver_graphs.cpp, all that cuda/driver.hpp imports.
#include "fake/driver.hpp"

#include <autokernel/detail/cuda/driver.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

namespace fake {
namespace {

constexpr int invalid_value = 1;
constexpr int invalid_context = 201;
constexpr int not_ready = 600;
constexpr int capture_unsupported = 900;

struct Failure {
  int status;
  std::uint64_t first_call;
  std::uint64_t times;
};

struct Allocation {
  std::size_t bytes;
  unsigned long long id;
};

struct Context {
  std::uint32_t id = 0;
  std::map<void*, Allocation> memory;
  std::map<const void*, std::array<std::uint64_t, 2>> symbols;
  std::vector<std::function<void()>> queued;
};

struct State {
  std::recursive_mutex mutex;
  std::map<std::string, Failure> failures;
  std::map<std::string, std::uint64_t> calls;
  int devices = 1;
  std::array<Context, 3> contexts;
  int captures = 0;
  std::uint64_t broken_captures = 0;
  std::map<std::string, std::function<void()>> actions;
  bool dirties_memory = true;
};

/// Never destroyed, since exit handlers call the driver.
State& state() {
  static auto* const state = new State;
  return *state;
}

std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(state().mutex); }

thread_local Context* current = nullptr;
std::atomic<TransferHook> transfer_hook{nullptr};
std::atomic<bool> persists{false};
std::atomic<std::uint64_t> blocked_calls{0};

Context& primary(int device) { return state().contexts.at(static_cast<std::size_t>(device)); }

bool create(Context& context) {
  if (context.id != 0) return false;
  context.id = static_cast<std::uint32_t>(new_number());
  return true;
}

template <class Body>
int call(const char* function, const Body& body) {
  const auto held = lock();
  if (const int status = called(function)) return status;
  body();
  return 0;
}

template <class Body>
int call_in_context(const char* function, const Body& body) {
  const auto held = lock();
  return current != nullptr && current->id != 0 ? call(function, body) : invalid_context;
}

int transferred(int status, std::uint32_t kind, std::uint8_t direction, std::size_t bytes,
                void* stream) {
  const TransferHook hook = transfer_hook;
  if (status == 0 && hook != nullptr) hook(kind, direction, bytes, number_of(stream));
  return status;
}

int finish_queued(int status) {
  if (status != 0 || current == nullptr) return status;
  auto held = lock();
  const auto queued = std::exchange(current->queued, {});
  held.unlock();
  for (const auto& work : queued) work();
  return 0;
}

/// A wait that holds up every thread.
int block(int status) {
  if (status == 0 && persists) ++blocked_calls;
  return finish_queued(status);
}

int wait_for_context(const char* function) {
  auto held = lock();
  int status = called(function);
  if (status == 0 && state().captures != 0) {
    ++state().broken_captures;
    status = capture_unsupported;
  }
  held.unlock();
  return finish_queued(status);
}

/// Hands whole pages back, which is far quicker than writing to all of a counter table.
void zero(char* address, std::size_t bytes) {
  const std::size_t pages = bytes & ~std::size_t{0xFFFF};
  const std::size_t done = madvise(address, pages, MADV_DONTNEED) == 0 ? pages : 0;
  std::memset(address + done, 0, bytes - done);
}

}  // namespace

void run_action(const char* function) {
  auto held = lock();
  const auto action = std::exchange(state().actions[function], {});
  held.unlock();
  if (action) action();
}

Number new_number() {
  static std::atomic<Number> last{0};
  return ++last;
}

Failing::Failing(std::string function, int status, std::uint64_t spared, std::uint64_t times)
    : function_(std::move(function)) {
  const auto held = lock();
  state().failures[function_] = {status, state().calls[function_] + spared, times};
}

Failing::~Failing() {
  const auto held = lock();
  state().failures.erase(function_);
}

int called(const char* function) {
  const auto held = lock();
  const std::uint64_t number = state().calls[function]++;
  const auto found = state().failures.find(function);
  if (found == state().failures.end()) return 0;
  const Failure& failure = found->second;
  return number >= failure.first_call && number - failure.first_call < failure.times
             ? failure.status
             : 0;
}

std::uint64_t calls_of(const std::string& function) {
  const auto held = lock();
  return state().calls[function];
}

void set_device_count(int count) {
  const auto held = lock();
  state().devices = count;
}

bool enter_context(int number) {
  const auto held = lock();
  current = &primary(number);
  return create(*current);
}

int current_context_number() {
  return current != nullptr ? static_cast<int>(current - state().contexts.data()) : 0;
}

int current_device() { return current == &primary(1) ? 1 : 0; }
void* current_context() { return current; }

void destroy_context() {
  const auto held = lock();
  for (const auto& [address, allocation] : current->memory) munmap(address, allocation.bytes);
  *current = {};
}

std::size_t allocated_bytes() {
  const auto held = lock();
  std::size_t bytes = 0;
  for (const Context& context : state().contexts) {
    for (const auto& entry : context.memory) bytes += entry.second.bytes;
  }
  return bytes;
}

std::uint32_t id_of_context(const void* context) {
  const auto held = lock();
  return context != nullptr ? static_cast<const Context*>(context)->id : 0;
}

void queue_work(std::function<void()> work) {
  const auto held = lock();
  current->queued.push_back(std::move(work));
}

void begin_stream_capture() {
  const auto held = lock();
  ++state().captures;
  new_graph();
}

void end_stream_capture() {
  const auto held = lock();
  --state().captures;
}

std::uint64_t broken_captures() {
  const auto held = lock();
  return state().broken_captures;
}

void before_next_call(const std::string& function, std::function<void()> action) {
  const auto held = lock();
  state().actions[function] = std::move(action);
}

void allocate_clean_memory() {
  const auto held = lock();
  state().dirties_memory = false;
}

void* symbol_address(const void* symbol) {
  const auto held = lock();
  return current->symbols[symbol].data();
}

void set_persistent_kernel(bool runs) { persists = runs; }
void load_code() { block(0); }
std::uint64_t hangs() { return blocked_calls; }

void set_transfer_hook(TransferHook hook) { transfer_hook = hook; }

extern "C" {

int cuInit(unsigned /*flags*/) { return called(__func__); }

int cuGetErrorName(int status, const char** name) {
  if (const int failure = called(__func__)) return failure;
  if (status == 2) *name = "CUDA_ERROR_OUT_OF_MEMORY";
  if (status == 100) *name = "CUDA_ERROR_NO_DEVICE";
  if (status == 700) *name = "CUDA_ERROR_ILLEGAL_ADDRESS";
  return *name != nullptr ? 0 : invalid_value;
}

int cuDeviceGetCount(int* count) {
  return call(__func__, [&] { *count = state().devices; });
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  return call(__func__, [&] {
    constexpr int h200[] = {9, 0, 132, 2048, 65536, 233472, 1024, 1980000, 3201000, 6016};
    const auto& known = autokernel::detail::cu::gpu_attributes;
    for (std::size_t i = 0; i < std::size(known); ++i) {
      if (known[i] == attribute) *value = h200[i];
    }
  });
}

int cuFuncGetAttribute(int* value, int attribute, void* /*function*/) {
  if (attribute == 0) return call(__func__, [&] { *value = 1024; });  // the most threads of a block
  run_action(__func__);
  const int status = called(__func__);
  return status != 0 ? status : invalid_value;
}

int cuKernelGetAttribute(int* value, int /*attribute*/, void* kernel, int /*device*/) {
  return call(__func__, [&] { *value = reinterpret_cast<std::uintptr_t>(kernel) & 0xFFFFU; });
}

int cuDeviceGetName(char* name, int size, int device) {
  return call(__func__, [&] {
    static_cast<void>(std::snprintf(name, static_cast<std::size_t>(size), "Fake GPU %d", device));
  });
}

int cuDevicePrimaryCtxGetState(int device, unsigned* /*flags*/, int* active) {
  return call(__func__, [&] { *active = primary(device).id != 0 ? 1 : 0; });
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  return call(__func__, [&] {
    create(primary(device));
    *context = &primary(device);
  });
}

int cuDevicePrimaryCtxRelease_v2(int /*device*/) { return called(__func__); }

int cuCtxGetCurrent(void** context) {
  return call(__func__, [&] { *context = current; });
}

int cuCtxSetCurrent(void* context) {
  return call(__func__, [&] { current = static_cast<Context*>(context); });
}

int cuCtxGetDevice(int* device) {
  if (current == nullptr) return invalid_context;  // one that has been reset still answers
  return call(__func__, [&] { *device = current_device(); });
}

int cuCtxRecordEvent(void* /*context*/, void* /*event*/) {
  run_action(__func__);
  return wait_for_context(__func__);
}

int cuCtxSynchronize() {
  const int status = wait_for_context(__func__);
  while (status == 0 && persists) usleep(100);
  return status;
}

int cuEventQuery(void* /*event*/) { return persists ? not_ready : called(__func__); }
int cuEventDestroy_v2(void* /*event*/) { return called(__func__); }
int cuStreamSynchronize(void* /*stream*/) { return called(__func__); }
int cuStreamIsCapturing(void* /*stream*/, int* /*status*/) { return called(__func__); }
int cuThreadExchangeStreamCaptureMode(int* /*mode*/) { return called(__func__); }

int cuEventCreate(void** event, unsigned /*flags*/) {
  return call_in_context(__func__, [&] { *event = handle_of(new_number()); });
}

int cuStreamCreate(void** stream, unsigned /*flags*/) {
  return call_in_context(__func__, [&] { *stream = handle_of(new_number()); });
}

int cuMemAlloc_v2(void** address, std::size_t bytes) {
  return call_in_context(__func__, [&] {
    *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    // A GPU does not clear it either. The page that a wait frees at once is not worth the time.
    if (state().dirties_memory && bytes > std::size_t{2} << 20U) std::memset(*address, 0xA5, bytes);
    current->memory[*address] = {bytes, new_number()};
  });
}

int cuMemFree_v2(void* address) {
  return block(call_in_context(__func__, [&] {
    munmap(address, current->memory.at(address).bytes);
    current->memory.erase(address);
  }));
}

int cuPointerGetAttribute(unsigned long long* id, int attribute, void* address) {
  const auto held = lock();
  for (const Context& context : state().contexts) {
    const auto found = context.memory.find(address);
    if (found != context.memory.end() && attribute == autokernel::detail::cu::buffer_id_attribute) {
      return call(__func__, [&] { *id = found->second.id; });
    }
  }
  return invalid_value;
}

int cuMemsetD8Async(char* address, unsigned char value, std::size_t bytes, void* stream) {
  if (value != 0) return invalid_value;
  return transferred(call_in_context(__func__, [&] { zero(address, bytes); }), 2, 0, bytes, stream);
}

int cuMemcpyHtoDAsync_v2(void* to, const void* from, std::size_t bytes, void* stream) {
  const int status = call_in_context(__func__, [&] { std::memcpy(to, from, bytes); });
  return transferred(status, 1, 1, bytes, stream);
}

int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t bytes, void* stream) {
  const int status = call_in_context(__func__, [&] { std::memcpy(to, from, bytes); });
  return transferred(status, 1, 2, bytes, stream);
}

int cuModuleLoadData(void** module, const void* /*image*/) {
  run_action(__func__);
  return block(call_in_context(__func__, [&] { *module = handle_of(current->id); }));
}

int cuModuleUnload(void* module) {
  if (number_of(module) != id_of_context(current)) std::abort();  // it might be another's by now
  while (persists) usleep(100);
  return finish_queued(called(__func__));
}

}  // extern "C"
}  // namespace fake
