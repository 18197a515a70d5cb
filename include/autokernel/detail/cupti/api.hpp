// The parts of CUPTI that we use, declared here so that users need none of its headers.
// tests/cupti/abi_test.cpp checks every constant and offset against them.
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/library.hpp>
#include <autokernel/detail/cuda/driver.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::cupti {

constexpr int end_of_buffer = 12;
constexpr int not_compatible = 14;
constexpr int held_by_another = 39;
constexpr std::uint32_t forced_flush = 1;
/// From this version on, records have `TransferRecord::copies` and `ContextRecord::sms`.
constexpr std::uint32_t version_of_cuda_12_8 = 26;

enum Domain : std::uint32_t { driver_domain = 1, resource_domain = 3, state_domain = 6 };
constexpr std::uint32_t fatal_error = 1;

enum ResourceEvent : std::uint32_t {
  context_created = 1,
  context_destroying = 2,
  module_loaded = 6,
  module_unloading = 7,
  node_created = 13,
  node_destroying = 14,
  node_cloned = 20,
};

/// The kind of a driver function for which we get callbacks.
enum class Call : std::uint8_t {
  transfer,  ///< any not in `hooks`: the copies, memsets and ApiCalls, which are found by name
  launch_kernel,
  launch_graph,
  instantiate_graph,
  upload_graph,
  update_graph,
  switch_node,
  destroy_graph,
  begin_capture,
  end_capture,
  destroy_context,
  start_profiler,
  stop_profiler,
  load_module,  ///< this and the next are only for the Interceptor
  find_function,
};

constexpr bool is_launch(Call call) {
  return call == Call::launch_kernel || call == Call::launch_graph;
}

struct Hook {
  std::uint32_t id;
  Call call;
  const char* function;
};

inline constexpr Hook hooks[] = {
    {307, Call::launch_kernel, "cuLaunchKernel"},
    {442, Call::launch_kernel, "cuLaunchKernel_ptsz"},
    {652, Call::launch_kernel, "cuLaunchKernelEx"},
    {653, Call::launch_kernel, "cuLaunchKernelEx_ptsz"},
    {477, Call::launch_kernel, "cuLaunchCooperativeKernel"},
    {478, Call::launch_kernel, "cuLaunchCooperativeKernel_ptsz"},
    {514, Call::launch_graph, "cuGraphLaunch"},
    {515, Call::launch_graph, "cuGraphLaunch_ptsz"},
    {513, Call::instantiate_graph, "cuGraphInstantiate"},
    {578, Call::instantiate_graph, "cuGraphInstantiate_v2"},
    {643, Call::instantiate_graph, "cuGraphInstantiateWithFlags"},
    {656, Call::instantiate_graph, "cuGraphInstantiateWithParams"},
    {657, Call::instantiate_graph, "cuGraphInstantiateWithParams_ptsz"},
    {580, Call::upload_graph, "cuGraphUpload"},
    {581, Call::upload_graph, "cuGraphUpload_ptsz"},
    {561, Call::update_graph, "cuGraphExecUpdate"},
    {696, Call::update_graph, "cuGraphExecUpdate_v2"},
    {650, Call::switch_node, "cuGraphNodeSetEnabled"},
    {516, Call::destroy_graph, "cuGraphExecDestroy"},
    {495, Call::begin_capture, "cuStreamBeginCapture"},
    {496, Call::begin_capture, "cuStreamBeginCapture_ptsz"},
    {539, Call::begin_capture, "cuStreamBeginCapture_v2"},
    {540, Call::begin_capture, "cuStreamBeginCapture_v2_ptsz"},
    {720, Call::begin_capture, "cuStreamBeginCaptureToGraph"},
    {721, Call::begin_capture, "cuStreamBeginCaptureToGraph_ptsz"},
    {497, Call::end_capture, "cuStreamEndCapture"},
    {498, Call::end_capture, "cuStreamEndCapture_ptsz"},
    {11, Call::destroy_context, "cuCtxDestroy"},
    {322, Call::destroy_context, "cuCtxDestroy_v2"},
    {389, Call::destroy_context, "cuDevicePrimaryCtxReset"},
    {545, Call::destroy_context, "cuDevicePrimaryCtxReset_v2"},
    {308, Call::start_profiler, "cuProfilerStart"},
    {309, Call::stop_profiler, "cuProfilerStop"},
    {18, Call::load_module, "cuModuleLoad"},
    {19, Call::load_module, "cuModuleLoadData"},
    {20, Call::load_module, "cuModuleLoadDataEx"},
    {21, Call::load_module, "cuModuleLoadFatBinary"},
    {23, Call::find_function, "cuModuleGetFunction"},
};

inline Call call_of(std::uint32_t id) {
  for (const Hook& hook : hooks) {
    if (hook.id == id) return hook.call;
  }
  return Call::transfer;
}

/// CUpti_CallbackData.
struct CallData {
  std::uint32_t returning;  ///< 0 on entry, 1 on exit
  const char* function;
  const void* parameters;
  const int* status;
  const char* symbol;
  Handle context;
  std::uint32_t context_id;
  std::uint64_t* scratch;
  std::uint32_t correlation;
};

/// The kernel of a launch call. cuLaunchKernelEx has it second, after the configuration.
inline Handle function_of(std::uint32_t id, const CallData& call) {
  return static_cast<const Handle*>(call.parameters)[id == 652 || id == 653 ? 1 : 0];
}

/// The first parameters of every graph and capture call except instantiation. `first` is a stream
/// or an executable graph. For an update, `second` is the new graph.
struct HandleParameters {
  Handle first;
  Handle second;
};

struct InstantiateParameters {
  Handle* executable;
  Handle graph;
};

/// The start of CUpti_GraphData.
struct GraphData {
  Handle graph;
  Handle original_graph;
  Handle node;
  Handle original_node;
};

/// CUpti_ResourceData.
struct ResourceData {
  Handle context;
  Handle stream;
  const GraphData* graph;
};

/// CUpti_SubscriberParams.
struct SubscriberParameters {
  std::size_t size;
  const char* name;
  char* holder;
  std::size_t holder_size;
};

enum RecordKind : std::uint32_t {
  copy_kind = 1,
  memset_kind = 2,
  serial_kernel_kind = 3,
  context_kind = 9,
  kernel_kind = 10,
  peer_copy_kind = 22
};

/// The start of CUpti_ActivityKernel9 and its successors.
struct KernelRecord {
  std::uint32_t kind;
  std::uint8_t cache_config;  ///< the low four bits are the requested CUfunc_cache
  std::uint8_t unread;
  std::uint16_t registers;
  std::uint32_t unread_a[2];
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t completed;
  std::uint32_t device;
  std::uint32_t context;
  std::uint32_t stream;
  std::uint32_t grid[3];
  std::uint32_t block[3];
  std::uint32_t static_shared;
  std::uint32_t dynamic_shared;
  std::uint32_t unread_b[2];
  std::uint32_t correlation;
  std::uint64_t grid_id;
  const char* name;
  std::uint64_t unread_c[3];
  std::uint8_t launch_type;
  std::uint8_t asks_for_carveout;
  std::uint8_t carveout;
  std::uint64_t graph_node;
};

/// The percentage of an SM's memory that the kernel requested as shared memory, or `none`.
inline std::uint32_t carveout_of(const KernelRecord& record, std::uint32_t none) {
  if (record.asks_for_carveout != 0 && record.carveout <= 100) return record.carveout;
  const std::uint32_t preferences[] = {none, 100, 0, 50};
  return preferences[record.cache_config & 3U];
}

/// The start of CUpti_ActivityContext2 and its successors.
struct ContextRecord {
  std::uint32_t kind;
  std::uint32_t context;
  std::uint32_t unread[3];
  std::uint8_t is_green;
  std::uint16_t sms;  ///< valid only for a green context
};

/// The record of a copy, a peer copy or a memset. The three have the same layout up to `stream`.
struct TransferRecord {
  std::uint32_t kind;
  std::uint8_t direction;  ///< of a copy
  std::uint8_t memory[2];  ///< the kinds of a copy's source and destination
  std::uint64_t bytes;
  std::uint64_t start;
  std::uint64_t end;
  std::uint32_t device;
  std::uint32_t context;
  std::uint32_t stream;
  std::uint32_t correlation = 0;  ///< not valid for a peer copy
  std::uint32_t unread_a[3] = {};
  std::uint32_t peer_correlation = 0;
  std::uint64_t unread_b[3] = {};  ///< only a copy's record is sure to be this long
  std::uint64_t copies = 0;        ///< in a batch
};

constexpr std::uint8_t pageable_memory = 1;

inline bool is_pageable(const TransferRecord& record) {
  return record.kind == copy_kind &&
         (record.memory[0] == pageable_memory || record.memory[1] == pageable_memory);
}

inline const char* transfer_name(const TransferRecord& record) {
  constexpr const char* copies[] = {"memcpy",      "memcpy HtoD", "memcpy DtoH", "memcpy HtoA",
                                    "memcpy AtoH", "memcpy AtoA", "memcpy AtoD", "memcpy DtoA",
                                    "memcpy DtoD", "memcpy HtoH", "memcpy PtoP"};
  if (record.kind == memset_kind) return "memset";
  return copies[record.direction <= 10 ? record.direction : 0];
}

using Callback = void (*)(void* user, std::uint32_t domain, std::uint32_t id, const void* data);
using BufferRequest = void (*)(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records);
using BufferReturn = void (*)(Handle context, std::uint32_t stream, std::uint8_t* buffer,
                              std::size_t size, std::size_t used);

/// Prefers a CUPTI that is already loaded, since two in one process would conflict. It is never
/// closed, since CUPTI runs threads of its own. Call this only if the driver can be loaded: some
/// versions crash without it.
inline void* open_cupti() {
  constexpr const char* names[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so"};
  for (const int flags : {RTLD_NOLOAD, 0}) {
    for (const char* name : names) {
      if (void* library = open_library(name, flags)) return library;
    }
  }
  // The Toolkit's installers leave CUPTI off the loader's path.
  for (const char* folder : {"/usr/local/cuda/lib64/", "/usr/local/cuda/extras/CUPTI/lib64/"}) {
    for (const char* name : names) {
      if (void* library = open_library((std::string(folder) + name).c_str())) return library;
    }
  }
  return nullptr;
}

/// The latest failure that has not been reported yet.
struct Failure {
  std::atomic<const char*> function{nullptr};
  std::atomic<int> status{0};
};

/// A function that saves its failure for a later report, because its caller (a callback, for
/// example) cannot return one. The status `harmless` is not a failure.
template <class... Parameters>
class Monitored : public Imported<Parameters...> {
 public:
  Monitored(void* library, const char* name, Failure& failure, int harmless = 0)
      : Imported<Parameters...>(library, name), failure_(failure), harmless_(harmless) {}

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): never called through the base
  int operator()(Parameters... arguments) const {
    const int status = Imported<Parameters...>::operator()(arguments...);
    if (status != 0 && status != harmless_) {
      failure_.status = status;
      failure_.function = this->name();
    }
    return status;
  }

 private:
  Failure& failure_;
  int harmless_;
};

struct Api {
  void* library = open_cupti();
  mutable Failure failure{};

  Imported<int, const char**> error_name{library, "cuptiGetResultString"};
  Imported<Handle*, Callback, void*> subscribe{library, "cuptiSubscribe"};
  Imported<Handle*, Callback, void*, SubscriberParameters*> subscribe_named{
      library, "cuptiSubscribe_v2"};  // from CUDA 13.0
  Imported<Handle> unsubscribe{library, "cuptiUnsubscribe"};
  Imported<std::uint32_t, Handle, std::uint32_t, std::uint32_t> enable_callback{
      library, "cuptiEnableCallback"};
  Imported<std::uint32_t*> version{library, "cuptiGetVersion"};
  Imported<std::uint32_t, std::uint32_t, const char**> callback_name{library,
                                                                     "cuptiGetCallbackName"};
  Imported<std::uint64_t*> read_clock{library, "cuptiGetTimestamp"};
  Imported<std::uint32_t> enable_and_dump{library, "cuptiActivityEnableAndDump"};
  Imported<std::uint64_t (*)()> set_clock{library, "cuptiActivityRegisterTimestampCallback"};
  Imported<BufferRequest, BufferReturn> set_buffers{library, "cuptiActivityRegisterCallbacks"};
  Imported<std::uint32_t> enable_records{library, "cuptiActivityEnable"};
  Monitored<std::uint32_t> disable_records{library, "cuptiActivityDisable", failure};
  Monitored<std::uint32_t> flush{library, "cuptiActivityFlushAll", failure};
  Monitored<std::uint8_t*, std::size_t, void**> next_record{library, "cuptiActivityGetNextRecord",
                                                            failure, end_of_buffer};
  Monitored<Handle, std::uint32_t, std::size_t*> dropped{
      library, "cuptiActivityGetNumDroppedRecords", failure};
  Monitored<Handle, std::uint32_t*> context_id{library, "cuptiGetContextId", failure};
  Monitored<Handle, Handle, std::uint8_t, std::uint32_t*> stream_id{library, "cuptiGetStreamIdEx",
                                                                    failure};
  Monitored<Handle, std::uint64_t*> node_id{library, "cuptiGetGraphNodeId", failure};

  /// Describes the latest failure since the previous call. Empty if there was none.
  [[nodiscard]] std::string take_failure() const {
    const char* function = failure.function.exchange(nullptr);
    return function != nullptr ? failure_text(function, failure.status) : "";
  }

  [[nodiscard]] std::string failure_text(const char* function, int status) const {
    const char* name = "a CUPTI that lacks this function";
    if (status == missing_function || error_name(status, &name) == 0)
      return fmt::format("{} failed with {}", function, name);
    return fmt::format("{} failed with error {}", function, status);
  }
};

}  // namespace detail::cupti
AK_DETAIL_NAMESPACE_END
