// All that we use of CUPTI, declared here so that users need none of its headers. A test checks
// every constant and offset against them.
#pragma once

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
/// From here on, records have `TransferRecord::copies` and `ContextRecord::sms`.
constexpr std::uint32_t version_of_cuda_12_8 = 26;

enum Domain : std::uint32_t { driver_domain = 1, resource_domain = 3, state_domain = 6 };
constexpr std::uint32_t fatal_error = 1;

enum ResourceEvent : std::uint32_t {
  context_created = 1,
  context_destroying = 2,
  module_unloading = 7,
  node_created = 13,
  node_destroying = 14,
  node_cloned = 20,
};

/// What a driver function means to us.
enum class Call : std::uint8_t {
  transfer,  ///< all but those of `hooks`: the copies and memsets are many, and are found by name
  launch_kernel,
  launch_graph,
  instantiate_graph,
  update_graph,
  switch_node,
  destroy_graph,
  begin_capture,
  end_capture,
  destroy_context,
  start_profiler,
  stop_profiler,
};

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
};

inline Call call_of(std::uint32_t id) {
  for (const Hook& hook : hooks) {
    if (hook.id == id) return hook.call;
  }
  return Call::transfer;
}

/// CUpti_CallbackData.
struct CallData {
  std::uint32_t returning;  ///< 0 on the way in
  const char* function;
  const void* parameters;
  const int* status;
  const char* symbol;
  Handle context;
  std::uint32_t context_id;
  std::uint64_t* scratch;
  std::uint32_t correlation;
};

/// In cuLaunchKernelEx, the function comes after the launch's configuration.
inline Handle function_of(std::uint32_t id, const CallData& call) {
  return static_cast<const Handle*>(call.parameters)[id == 652 || id == 653 ? 1 : 0];
}

/// The start of the parameters of all graph and capture calls but instantiation: a stream or an
/// executable graph, and for an update the new graph.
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
  std::uint8_t cache_config;  ///< the low four bits are the CUfunc_cache that was asked for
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

/// The percentage of an SM's memory that a kernel wants as shared memory, or `none`.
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
  std::uint16_t sms;  ///< only if it is green
};

/// The records of copies, peer copies and memsets, which are alike up to `stream`.
struct TransferRecord {
  std::uint32_t kind;
  std::uint8_t direction;  ///< of a copy
  std::uint64_t bytes;
  std::uint64_t start;
  std::uint64_t end;
  std::uint32_t device;
  std::uint32_t context;
  std::uint32_t stream;
  std::uint32_t correlation = 0;  ///< not of a peer copy
  std::uint32_t unread_a[3] = {};
  std::uint32_t peer_correlation = 0;
  std::uint64_t unread_b[3] = {};  ///< only a copy's record is sure to be this long
  std::uint64_t copies = 0;        ///< in a batch
};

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

/// A copy that is loaded already wins: two in one process would fight. Never closed, since CUPTI
/// runs threads of its own. Call this only where the driver loads, or some versions crash.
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

/// The latest failure that nobody has been told of.
struct Failure {
  std::atomic<const char*> function{nullptr};
  std::atomic<int> status{0};
};

/// A function that is called where a failure cannot be passed on, as in a callback, so it notes it.
template <class... Parameters>
class Watched : public Imported<Parameters...> {
 public:
  Watched(void* library, const char* name, Failure& failure, int harmless = 0)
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
  Watched<std::uint32_t> disable_records{library, "cuptiActivityDisable", failure};
  Watched<std::uint32_t> flush{library, "cuptiActivityFlushAll", failure};
  Watched<std::uint8_t*, std::size_t, void**> next_record{library, "cuptiActivityGetNextRecord",
                                                          failure, end_of_buffer};
  Watched<Handle, std::uint32_t, std::size_t*> dropped{library, "cuptiActivityGetNumDroppedRecords",
                                                       failure};
  Watched<Handle, std::uint32_t*> context_id{library, "cuptiGetContextId", failure};
  Watched<Handle, Handle, std::uint8_t, std::uint32_t*> stream_id{library, "cuptiGetStreamIdEx",
                                                                  failure};
  Watched<Handle, std::uint64_t*> node_id{library, "cuptiGetGraphNodeId", failure};

  /// What has failed since the last call, if anything.
  [[nodiscard]] std::string take_failure() const {
    const char* function = failure.function.exchange(nullptr);
    return function != nullptr ? function + (" failed with " + describe(failure.status)) : "";
  }

  [[nodiscard]] std::string describe(int status) const {
    const char* name = nullptr;
    if (status == missing_function) return "a CUPTI that lacks it";
    return error_name(status, &name) == 0 ? name : "error " + std::to_string(status);
  }
};

}  // namespace detail::cupti
AK_DETAIL_NAMESPACE_END
