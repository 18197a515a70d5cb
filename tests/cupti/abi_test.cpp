// Checks our declarations of the driver and of CUPTI against the Toolkit's headers.
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cupti/api.hpp>
#include <autokernel/detail/cupti/api_calls.hpp>

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <doctest/doctest.h>

#include <cstddef>
#include <iterator>
#include <map>
#include <string>
#include <type_traits>

#include "cupti/watched_calls.hpp"
#include "inject/lines/pc_sampling.hpp"

namespace cu = autokernel::detail::cu;
namespace cupti = autokernel::detail::cupti;
using autokernel::detail::Imported;

#define SAME_VALUE(ours, theirs) \
  CHECK(static_cast<long long>(ours) == static_cast<long long>(theirs))

#define SAME_FIELD(Ours, our_field, Theirs, their_field)             \
  CHECK(offsetof(Ours, our_field) == offsetof(Theirs, their_field)); \
  CHECK(sizeof(std::declval<Ours>().our_field) == sizeof(std::declval<Theirs>().their_field))

// cuda.h makes `function` a macro for its newest version, which is then the name to import.
#define SAME_FUNCTION(ours, function)                     \
  CHECK(std::string((ours).name()) == NAME_OF(function)); \
  CHECK(takes_the_same(ours, static_cast<decltype(&function)>(nullptr)))
#define NAME_OF(function) #function

#define CALL(name) {#name, CUPTI_DRIVER_TRACE_CBID_##name}

namespace {

/// The size of a parameter, and of what it points to where that is a number or a pointer.
template <class T>
constexpr std::size_t footprint() {
  using Pointee = std::remove_pointer_t<T>;
  if constexpr (std::is_pointer_v<T> && std::is_scalar_v<Pointee>) {
    return sizeof(T) + 100 * sizeof(Pointee);
  } else {
    return sizeof(T);
  }
}

template <class... Ours, class Status, class... Theirs>
bool takes_the_same(const Imported<Ours...>& /*ours*/, Status (* /*theirs*/)(Theirs...)) {
  return sizeof(Status) == sizeof(int) && (... && (footprint<Ours>() == footprint<Theirs>()));
}

}  // namespace

TEST_CASE("the driver's constants match cuda.h") {
  SAME_VALUE(cu::invalid_context, CUDA_ERROR_INVALID_CONTEXT);
  SAME_VALUE(cu::not_ready, CUDA_ERROR_NOT_READY);
  SAME_VALUE(cu::out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  SAME_VALUE(cu::cooperative_too_large, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  SAME_VALUE(cu::capture_implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  SAME_VALUE(cu::non_blocking_stream, CU_STREAM_NON_BLOCKING);
  SAME_VALUE(cu::untimed_event, CU_EVENT_DISABLE_TIMING);
  SAME_VALUE(cu::relaxed_capture, CU_STREAM_CAPTURE_MODE_RELAXED);
  SAME_VALUE(cu::buffer_id_attribute, CU_POINTER_ATTRIBUTE_BUFFER_ID);
  SAME_VALUE(cu::kernel_node, CU_GRAPH_NODE_TYPE_KERNEL);
  SAME_VALUE(cu::child_graph_node, CU_GRAPH_NODE_TYPE_GRAPH);
  SAME_VALUE(cu::local_bytes_attribute, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  SAME_VALUE(cu::gpu_attributes[0], CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  SAME_VALUE(cu::gpu_attributes[1], CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  SAME_VALUE(cu::gpu_attributes[2], CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  SAME_VALUE(cu::gpu_attributes[3], CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  SAME_VALUE(cu::gpu_attributes[4], CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  SAME_VALUE(cu::gpu_attributes[5], CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  SAME_VALUE(cu::gpu_attributes[6], CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  SAME_VALUE(cu::gpu_attributes[7], CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  SAME_VALUE(cu::gpu_attributes[8], CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  SAME_VALUE(cu::gpu_attributes[9], CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  SAME_VALUE(cu::conditional_node, CU_GRAPH_NODE_TYPE_CONDITIONAL);
  // counters/counters.hpp has these as numbers.
  SAME_VALUE(13, cudaErrorInvalidSymbol);
  SAME_VALUE(209, cudaErrorNoKernelImageForDevice);
  SAME_VALUE(500, cudaErrorSymbolNotFound);
}

TEST_CASE("the driver's functions have cuda.h's names and parameters") {
  const autokernel::detail::Driver driver{nullptr};
  SAME_FUNCTION(driver.init, cuInit);
  SAME_FUNCTION(driver.error_name, cuGetErrorName);
  SAME_FUNCTION(driver.device_count, cuDeviceGetCount);
  SAME_FUNCTION(driver.device_name, cuDeviceGetName);
  SAME_FUNCTION(driver.function_attribute, cuFuncGetAttribute);
  SAME_FUNCTION(driver.kernel_attribute, cuKernelGetAttribute);
  SAME_FUNCTION(driver.device_attribute, cuDeviceGetAttribute);
  SAME_FUNCTION(driver.primary_state, cuDevicePrimaryCtxGetState);
  SAME_FUNCTION(driver.retain_primary, cuDevicePrimaryCtxRetain);
  SAME_FUNCTION(driver.release_primary, cuDevicePrimaryCtxRelease);
  SAME_FUNCTION(driver.current_context, cuCtxGetCurrent);
  SAME_FUNCTION(driver.set_context, cuCtxSetCurrent);
  SAME_FUNCTION(driver.context_device, cuCtxGetDevice);
  SAME_FUNCTION(driver.synchronize_context, cuCtxSynchronize);
  SAME_FUNCTION(driver.record_context, cuCtxRecordEvent);
  SAME_FUNCTION(driver.create_event, cuEventCreate);
  SAME_FUNCTION(driver.query_event, cuEventQuery);
  SAME_FUNCTION(driver.destroy_event, cuEventDestroy);
  SAME_FUNCTION(driver.create_stream, cuStreamCreate);
  SAME_FUNCTION(driver.synchronize_stream, cuStreamSynchronize);
  SAME_FUNCTION(driver.is_capturing, cuStreamIsCapturing);
  SAME_FUNCTION(driver.exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  SAME_FUNCTION(driver.allocate, cuMemAlloc);
  SAME_FUNCTION(driver.deallocate, cuMemFree);
  SAME_FUNCTION(driver.pointer_attribute, cuPointerGetAttribute);
  SAME_FUNCTION(driver.fill, cuMemsetD8Async);
  SAME_FUNCTION(driver.write, cuMemcpyHtoDAsync);
  SAME_FUNCTION(driver.read, cuMemcpyDtoHAsync);
  SAME_FUNCTION(driver.load_module, cuModuleLoadData);
  SAME_FUNCTION(driver.unload_module, cuModuleUnload);
  SAME_FUNCTION(driver.create_graph, cuGraphCreate);
  SAME_FUNCTION(driver.print_graph, cuGraphDebugDotPrint);
  SAME_FUNCTION(driver.destroy_graph, cuGraphDestroy);
  SAME_FUNCTION(driver.graph_nodes, cuGraphGetNodes);
  SAME_FUNCTION(driver.node_type, cuGraphNodeGetType);
  SAME_FUNCTION(driver.child_graph, cuGraphChildGraphNodeGetGraph);
}

TEST_CASE("CUPTI's functions have cupti.h's names and parameters") {
  const cupti::Api api{nullptr};
  SAME_FUNCTION(api.error_name, cuptiGetResultString);
  SAME_FUNCTION(api.subscribe, cuptiSubscribe);
  SAME_FUNCTION(api.subscribe_named, cuptiSubscribe_v2);
  SAME_FUNCTION(api.unsubscribe, cuptiUnsubscribe);
  SAME_FUNCTION(api.enable_callback, cuptiEnableCallback);
  SAME_FUNCTION(api.version, cuptiGetVersion);
  SAME_FUNCTION(api.callback_name, cuptiGetCallbackName);
  SAME_FUNCTION(api.read_clock, cuptiGetTimestamp);
  SAME_FUNCTION(api.enable_and_dump, cuptiActivityEnableAndDump);
  SAME_FUNCTION(api.set_clock, cuptiActivityRegisterTimestampCallback);
  SAME_FUNCTION(api.set_buffers, cuptiActivityRegisterCallbacks);
  SAME_FUNCTION(api.enable_records, cuptiActivityEnable);
  SAME_FUNCTION(api.disable_records, cuptiActivityDisable);
  SAME_FUNCTION(api.flush, cuptiActivityFlushAll);
  SAME_FUNCTION(api.next_record, cuptiActivityGetNextRecord);
  SAME_FUNCTION(api.dropped, cuptiActivityGetNumDroppedRecords);
  SAME_FUNCTION(api.context_id, cuptiGetContextId);
  SAME_FUNCTION(api.stream_id, cuptiGetStreamIdEx);
  SAME_FUNCTION(api.node_id, cuptiGetGraphNodeId);
}

TEST_CASE("CUPTI's constants match cupti.h") {
  SAME_VALUE(cupti::end_of_buffer, CUPTI_ERROR_MAX_LIMIT_REACHED);
  SAME_VALUE(cupti::held_by_another, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
  SAME_VALUE(cupti::forced_flush, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  SAME_VALUE(cupti::driver_domain, CUPTI_CB_DOMAIN_DRIVER_API);
  SAME_VALUE(cupti::resource_domain, CUPTI_CB_DOMAIN_RESOURCE);
  SAME_VALUE(cupti::state_domain, CUPTI_CB_DOMAIN_STATE);
  SAME_VALUE(cupti::fatal_error, CUPTI_CBID_STATE_FATAL_ERROR);
  SAME_VALUE(cupti::context_created, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
  SAME_VALUE(cupti::context_destroying, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
  SAME_VALUE(cupti::module_unloading, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
  SAME_VALUE(cupti::node_created, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
  SAME_VALUE(cupti::node_destroying, CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING);
  SAME_VALUE(cupti::node_cloned, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
  SAME_VALUE(cupti::not_compatible, CUPTI_ERROR_NOT_COMPATIBLE);
  SAME_VALUE(cupti::serial_kernel_kind, CUPTI_ACTIVITY_KIND_KERNEL);
  SAME_VALUE(cupti::context_kind, CUPTI_ACTIVITY_KIND_CONTEXT);
  SAME_VALUE(cupti::copy_kind, CUPTI_ACTIVITY_KIND_MEMCPY);
  SAME_VALUE(cupti::memset_kind, CUPTI_ACTIVITY_KIND_MEMSET);
  SAME_VALUE(cupti::kernel_kind, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  SAME_VALUE(cupti::peer_copy_kind, CUPTI_ACTIVITY_KIND_MEMCPY2);
  SAME_VALUE(cupti::pageable_memory, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
  SAME_VALUE(0, CUPTI_API_ENTER);
}

TEST_CASE("the size of an allocation is read from each of the driver's parameter lists") {
  namespace ak = autokernel::detail;
  const auto bytes_of = [](const char* function, const auto& parameters) {
    return ak::allocated_bytes(ak::api_kind_of(function), function, &parameters);
  };
#define ALLOCATES(function, size)                   \
  {                                                 \
    function##_params parameters{};                 \
    parameters.size = 4096;                         \
    CHECK(bytes_of(#function, parameters) == 4096); \
  }
  ALLOCATES(cuMemAlloc_v2, bytesize);
  ALLOCATES(cuMemAllocManaged, bytesize);
  ALLOCATES(cuMemAllocAsync, bytesize);
  ALLOCATES(cuMemAllocFromPoolAsync_ptsz, bytesize);
  ALLOCATES(cuMemAllocHost_v2, bytesize);
  ALLOCATES(cuMemHostAlloc, bytesize);
  ALLOCATES(cuMemHostRegister_v2, bytesize);
  ALLOCATES(cuMemCreate, size);
  CHECK(bytes_of("cuMemAllocPitch_v2", cuMemAllocPitch_v2_params{nullptr, nullptr, 100, 7, 4}) ==
        700);
  CHECK(bytes_of("cuMemFree_v2", cuMemFree_v2_params{1}) == 0);
}

TEST_CASE("each hook has the callback id of its function") {
  const std::map<std::string, std::uint32_t> ids = {WATCHED_CALLS(CALL)};
  CHECK(std::size(cupti::hooks) == ids.size());
  for (const cupti::Hook& hook : cupti::hooks) {
    const std::string function = hook.function;
    CAPTURE(function);
    REQUIRE(ids.count(function) == 1);
    CHECK(hook.id == ids.at(function));
  }
}

TEST_CASE("callback data has the layout of cupti.h") {
  SAME_FIELD(cupti::CallData, returning, CUpti_CallbackData, callbackSite);
  SAME_FIELD(cupti::CallData, function, CUpti_CallbackData, functionName);
  SAME_FIELD(cupti::CallData, parameters, CUpti_CallbackData, functionParams);
  SAME_FIELD(cupti::CallData, status, CUpti_CallbackData, functionReturnValue);
  SAME_FIELD(cupti::CallData, symbol, CUpti_CallbackData, symbolName);
  SAME_FIELD(cupti::CallData, context, CUpti_CallbackData, context);
  SAME_FIELD(cupti::CallData, context_id, CUpti_CallbackData, contextUid);
  SAME_FIELD(cupti::CallData, scratch, CUpti_CallbackData, correlationData);
  SAME_FIELD(cupti::CallData, correlation, CUpti_CallbackData, correlationId);
  SAME_FIELD(cupti::ResourceData, context, CUpti_ResourceData, context);
  SAME_FIELD(cupti::ResourceData, stream, CUpti_ResourceData, resourceHandle);
  SAME_FIELD(cupti::ResourceData, graph, CUpti_ResourceData, resourceDescriptor);
  SAME_FIELD(cupti::GraphData, graph, CUpti_GraphData, graph);
  SAME_FIELD(cupti::GraphData, original_graph, CUpti_GraphData, originalGraph);
  SAME_FIELD(cupti::GraphData, node, CUpti_GraphData, node);
  SAME_FIELD(cupti::GraphData, original_node, CUpti_GraphData, originalNode);
  SAME_FIELD(cupti::SubscriberParameters, size, CUpti_SubscriberParams, structSize);
  SAME_FIELD(cupti::SubscriberParameters, name, CUpti_SubscriberParams, subscriberName);
  SAME_FIELD(cupti::SubscriberParameters, holder, CUpti_SubscriberParams, oldSubscriberName);
  SAME_FIELD(cupti::SubscriberParameters, holder_size, CUpti_SubscriberParams, oldSubscriberSize);
}

TEST_CASE("--lines has the driver's functions, constants and parameters") {
  const lines::Driver driver;
  SAME_FUNCTION(driver.function_module, cuFuncGetModule);
  SAME_FUNCTION(driver.kernel_function, cuKernelGetFunction);
  SAME_FUNCTION(driver.find_function, cuModuleGetFunction);
  SAME_FUNCTION(driver.find_variable, cuModuleGetGlobal);
  SAME_FUNCTION(driver.set_attribute, cuFuncSetAttribute);
  SAME_FUNCTION(driver.resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor);
  SAME_FUNCTION(driver.begin_link, cuLinkCreate);
  SAME_FUNCTION(driver.add_to_link, cuLinkAddData);
  SAME_FUNCTION(driver.finish_link, cuLinkComplete);
  SAME_FUNCTION(driver.destroy_link, cuLinkDestroy);
  SAME_VALUE(lines::max_threads_attribute, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  SAME_VALUE(lines::max_dynamic_shared_attribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  SAME_VALUE(lines::sms_attribute, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  SAME_VALUE(lines::ptx_input, CU_JIT_INPUT_PTX);
  SAME_VALUE(lines::cooperative_attribute, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
  SAME_VALUE(lines::cluster_attribute, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
  SAME_VALUE(cupti::module_loaded, CUPTI_CBID_RESOURCE_MODULE_LOADED);
  SAME_VALUE(sizeof(lines::LaunchAttribute), sizeof(CUlaunchAttribute));
  SAME_FIELD(lines::LaunchAttribute, value, CUlaunchAttribute, value);
  SAME_FIELD(lines::LaunchConfig, shape.shared_bytes, CUlaunchConfig, sharedMemBytes);
  SAME_FIELD(lines::LaunchConfig, shape.stream, CUlaunchConfig, hStream);
  SAME_FIELD(lines::LaunchConfig, attribute_count, CUlaunchConfig, numAttrs);
  SAME_FIELD(lines::LaunchParameters, shape.shared_bytes, cuLaunchKernel_params, sharedMemBytes);
  SAME_FIELD(lines::LaunchParameters, shape.stream, cuLaunchCooperativeKernel_params, hStream);
  SAME_FIELD(lines::LaunchParameters, extra, cuLaunchKernel_ptsz_params, extra);
  SAME_FIELD(lines::LaunchExParameters, function, cuLaunchKernelEx_params, f);
  SAME_FIELD(lines::LaunchExParameters, extra, cuLaunchKernelEx_ptsz_params, extra);
  SAME_FIELD(lines::ModuleData, size, CUpti_ModuleResourceData, cubinSize);
  SAME_FIELD(lines::ModuleData, cubin, CUpti_ModuleResourceData, pCubin);
  SAME_FIELD(cupti::HandleParameters, first, cuModuleLoadDataEx_params, module);
  SAME_FIELD(cupti::HandleParameters, second, cuModuleGetFunction_params, hmod);
}

TEST_CASE("--stalls has the layouts of cupti_pcsampling.h") {
  namespace pc = lines::pc;
  SAME_VALUE(pc::not_permitted, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
  SAME_VALUE(pc::name_bytes, CUPTI_STALL_REASON_STRING_SIZE);
  SAME_VALUE(pc::continuous, CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS);
  SAME_VALUE(pc::sampling_period, CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD);
  SAME_VALUE(pc::stall_reasons, CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON);
  SAME_VALUE(pc::collection_mode, CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE);
  SAME_VALUE(pc::data_buffer, CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER);
  SAME_VALUE(sizeof(pc::Stall), sizeof(CUpti_PCSamplingStallReason));
  SAME_VALUE(sizeof(pc::Instruction), sizeof(CUpti_PCSamplingPCData));
  SAME_VALUE(sizeof(pc::Data), sizeof(CUpti_PCSamplingData));
  SAME_VALUE(sizeof(pc::Attribute), sizeof(CUpti_PCSamplingConfigurationInfo));
  SAME_FIELD(pc::Instruction, function, CUpti_PCSamplingPCData, functionName);
  SAME_FIELD(pc::Instruction, stalls, CUpti_PCSamplingPCData, stallReason);
  SAME_FIELD(pc::Data, remaining, CUpti_PCSamplingData, remainingNumPcs);
  SAME_FIELD(pc::Data, instructions, CUpti_PCSamplingData, pPcData);
  SAME_FIELD(pc::Data, was_full, CUpti_PCSamplingData, hardwareBufferFull);
  SAME_FIELD(pc::Attribute, data, CUpti_PCSamplingConfigurationInfo, attributeData);
  SAME_FIELD(pc::CrcParameters, crc, CUpti_GetCubinCrcParams, cubinCrc);
  const std::size_t word = 0;
  CHECK(pc::Parameters(nullptr).size == CUpti_PCSamplingEnableParamsSize);
  CHECK(pc::Parameters(nullptr, word).size == CUpti_PCSamplingGetDataParamsSize);
  CHECK(pc::Parameters(nullptr, word, word).size == CUpti_PCSamplingConfigurationInfoParamsSize);
  CHECK(pc::Parameters(nullptr, word, word, word).size ==
        CUpti_PCSamplingGetStallReasonsParamsSize);
}

TEST_CASE("the hooked functions begin with the parameters that we read") {
#define FIRST_IS(function, field) \
  SAME_FIELD(cupti::HandleParameters, first, function##_params, field)
#define INSTANTIATES(function)                                                          \
  SAME_FIELD(cupti::InstantiateParameters, executable, function##_params, phGraphExec); \
  SAME_FIELD(cupti::InstantiateParameters, graph, function##_params, hGraph)
  FIRST_IS(cuGraphLaunch, hGraph);
  FIRST_IS(cuGraphLaunch_ptsz, hGraphExec);
  FIRST_IS(cuGraphExecUpdate, hGraphExec);
  FIRST_IS(cuGraphExecUpdate_v2, hGraphExec);
  FIRST_IS(cuGraphNodeSetEnabled, hGraphExec);
  FIRST_IS(cuGraphExecDestroy, hGraphExec);
  FIRST_IS(cuStreamBeginCapture, hStream);
  FIRST_IS(cuStreamBeginCapture_ptsz, hStream);
  FIRST_IS(cuStreamBeginCapture_v2, hStream);
  FIRST_IS(cuStreamBeginCapture_v2_ptsz, hStream);
  FIRST_IS(cuStreamBeginCaptureToGraph, hStream);
  FIRST_IS(cuStreamBeginCaptureToGraph_ptsz, hStream);
  FIRST_IS(cuStreamEndCapture, hStream);
  FIRST_IS(cuStreamEndCapture_ptsz, hStream);
  INSTANTIATES(cuGraphInstantiate);
  INSTANTIATES(cuGraphInstantiate_v2);
  INSTANTIATES(cuGraphInstantiateWithFlags);
  INSTANTIATES(cuGraphInstantiateWithParams);
  INSTANTIATES(cuGraphInstantiateWithParams_ptsz);
  SAME_FIELD(cupti::HandleParameters, second, cuGraphExecUpdate_params, hGraph);
  SAME_FIELD(cupti::HandleParameters, second, cuGraphExecUpdate_v2_params, hGraph);
}

TEST_CASE_TEMPLATE("a kernel's record has the layout of cupti.h", Theirs, CUpti_ActivityKernel9,
                   CUpti_ActivityKernel10) {
  using Ours = cupti::KernelRecord;
  CHECK(sizeof(Ours) <= sizeof(Theirs));
  SAME_FIELD(Ours, kind, Theirs, kind);
  SAME_FIELD(Ours, start, Theirs, start);
  SAME_FIELD(Ours, end, Theirs, end);
  SAME_FIELD(Ours, completed, Theirs, completed);
  SAME_FIELD(Ours, device, Theirs, deviceId);
  SAME_FIELD(Ours, context, Theirs, contextId);
  SAME_FIELD(Ours, stream, Theirs, streamId);
  SAME_FIELD(Ours, grid[0], Theirs, gridX);
  SAME_FIELD(Ours, grid[1], Theirs, gridY);
  SAME_FIELD(Ours, grid[2], Theirs, gridZ);
  SAME_FIELD(Ours, block[0], Theirs, blockX);
  SAME_FIELD(Ours, block[1], Theirs, blockY);
  SAME_FIELD(Ours, block[2], Theirs, blockZ);
  SAME_FIELD(Ours, registers, Theirs, registersPerThread);
  SAME_FIELD(Ours, cache_config, Theirs, cacheConfig);
  SAME_FIELD(Ours, asks_for_carveout, Theirs, isSharedMemoryCarveoutRequested);
  SAME_FIELD(Ours, carveout, Theirs, sharedMemoryCarveoutRequested);
  SAME_FIELD(Ours, static_shared, Theirs, staticSharedMemory);
  SAME_FIELD(Ours, dynamic_shared, Theirs, dynamicSharedMemory);
  SAME_FIELD(Ours, correlation, Theirs, correlationId);
  SAME_FIELD(Ours, grid_id, Theirs, gridId);
  SAME_FIELD(Ours, name, Theirs, name);
  SAME_FIELD(Ours, graph_node, Theirs, graphNodeId);
}

TEST_CASE_TEMPLATE("a transfer's record has the layout of cupti.h", Theirs, CUpti_ActivityMemcpy5,
                   CUpti_ActivityMemcpy6, CUpti_ActivityMemcpyPtoP4, CUpti_ActivityMemset4) {
  using Ours = cupti::TransferRecord;
  CHECK(offsetof(Ours, unread_b) <= sizeof(Theirs));
  SAME_FIELD(Ours, kind, Theirs, kind);
  SAME_FIELD(Ours, bytes, Theirs, bytes);
  SAME_FIELD(Ours, start, Theirs, start);
  SAME_FIELD(Ours, end, Theirs, end);
  SAME_FIELD(Ours, device, Theirs, deviceId);
  SAME_FIELD(Ours, context, Theirs, contextId);
  SAME_FIELD(Ours, stream, Theirs, streamId);
  if constexpr (!std::is_same_v<Theirs, CUpti_ActivityMemset4>) {
    SAME_FIELD(Ours, direction, Theirs, copyKind);
    SAME_FIELD(Ours, memory[0], Theirs, srcKind);
    SAME_FIELD(Ours, memory[1], Theirs, dstKind);
  }
  if constexpr (std::is_same_v<Theirs, CUpti_ActivityMemcpyPtoP4>) {
    SAME_FIELD(Ours, peer_correlation, Theirs, correlationId);
  } else {
    SAME_FIELD(Ours, correlation, Theirs, correlationId);
  }
  if constexpr (std::is_same_v<Theirs, CUpti_ActivityMemcpy6>) {
    CHECK(sizeof(Ours) <= sizeof(Theirs));
    SAME_FIELD(Ours, copies, Theirs, copyCount);
  }
}

TEST_CASE_TEMPLATE("a context's record has the layout of cupti.h", Theirs, CUpti_ActivityContext2,
                   CUpti_ActivityContext3) {
  using Ours = cupti::ContextRecord;
  CHECK(sizeof(Ours) <= sizeof(Theirs));
  SAME_FIELD(Ours, context, Theirs, contextId);
  SAME_FIELD(Ours, is_green, Theirs, isGreenContext);
  SAME_FIELD(Ours, sms, Theirs, numMultiprocessors);
}

TEST_CASE("each direction of a copy has its name") {
  const auto name_of = [](CUpti_ActivityMemcpyKind direction) {
    cupti::TransferRecord record{};
    record.kind = cupti::copy_kind;
    record.direction = static_cast<std::uint8_t>(direction);
    return std::string(cupti::transfer_name(record));
  };
  CHECK(name_of(CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN) == "memcpy");
  CHECK(name_of(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD) == "memcpy HtoD");
  CHECK(name_of(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH) == "memcpy DtoH");
  CHECK(name_of(CUPTI_ACTIVITY_MEMCPY_KIND_HTOA) == "memcpy HtoA");
  CHECK(name_of(CUPTI_ACTIVITY_MEMCPY_KIND_ATOH) == "memcpy AtoH");
  CHECK(name_of(CUPTI_ACTIVITY_MEMCPY_KIND_ATOA) == "memcpy AtoA");
  CHECK(name_of(CUPTI_ACTIVITY_MEMCPY_KIND_ATOD) == "memcpy AtoD");
  CHECK(name_of(CUPTI_ACTIVITY_MEMCPY_KIND_DTOA) == "memcpy DtoA");
  CHECK(name_of(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD) == "memcpy DtoD");
  CHECK(name_of(CUPTI_ACTIVITY_MEMCPY_KIND_HTOH) == "memcpy HtoH");
  CHECK(name_of(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP) == "memcpy PtoP");
}
