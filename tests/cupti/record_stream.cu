// Runs small scenarios on a GPU and prints the resulting CUPTI callbacks and records, for the
// replay tests. It uses nothing of autokernel:  record_stream > tests/cupti/streams/GPU.txt
//
// One event a line. Handles are numbered as they first appear, with 0 for null; nodes go by CUPTI's
// ids, with 0 where it gives none.
//
//   scenario NAME
//   push     THREAD NAME
//   pop      THREAD
//   enter    THREAD ID CORRELATION CONTEXT FIRST SECOND STATUS FUNCTION   (and leave)
//   resource THREAD ID CONTEXT NODE ORIGINAL
//   graph    GRAPH COUNT, then NODE TYPE CHILD for each; just before the call returns
//   kernel   NAME CORRELATION START END DEVICE CONTEXT STREAM GRID_ID NODE GRID*3 BLOCK*3
//   transfer KIND DIRECTION BYTES START END CONTEXT STREAM
#include <cuda.h>
#include <cupti.h>
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "cupti/watched_calls.hpp"

#define MUST(call) must(static_cast<int>(call), #call)
// Found at run time, so that this links where there is no driver.
#define DRIVER(name) \
  reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))
#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name

extern "C" {
__global__ void alpha() {}
__global__ void beta() {}
__global__ void delta() {}
}

namespace {

void must(int status, const char* call) {
  if (status == 0) return;
  std::cerr << call << " failed with " << status << '\n';
  std::exit(1);
}

std::mutex mutex;
thread_local int thread_number = 0;

template <class... Fields>
void print(const char* event, const Fields&... fields) {
  const std::lock_guard<std::mutex> lock(mutex);
  ((std::cout << event) << ... << (" " + fields)) << std::endl;
}

template <class Number>
std::string text(Number number) {
  return std::to_string(number);
}

template <class... Numbers>
std::string list(Numbers... numbers) {
  return ((" " + text(numbers)) + ...).substr(1);
}

std::size_t number_of(const void* handle) {
  static std::map<const void*, std::size_t> numbers{{nullptr, 0}};
  const std::lock_guard<std::mutex> lock(mutex);
  return numbers.emplace(handle, numbers.size()).first->second;
}

std::uint64_t id_of(CUgraphNode node) {
  std::uint64_t id = 0;
  return node != nullptr && cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS ? id : 0;
}

void print_graph(CUgraph graph) {
  std::size_t count = 0;
  MUST(DRIVER(cuGraphGetNodes)(graph, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  MUST(DRIVER(cuGraphGetNodes)(graph, nodes.data(), &count));
  std::string line = list(number_of(graph), count);
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    CUgraph child = nullptr;
    MUST(DRIVER(cuGraphNodeGetType)(node, &type));
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      MUST(DRIVER(cuGraphChildGraphNodeGetGraph)(node, &child));
      print_graph(child);
    }
    line += " " + list(id_of(node), static_cast<int>(type), number_of(child));
  }
  print("graph", line);
}

bool starts_with(const std::string& name, const char* start) { return name.rfind(start, 0) == 0; }

void on_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const std::string name = call.functionName;
  const bool leaving = call.callbackSite == CUPTI_API_EXIT;
  const int status = leaving ? *static_cast<const int*>(call.functionReturnValue) : 0;
  const auto* parameters = static_cast<void* const*>(call.functionParams);
  void* first = nullptr;
  void* second = nullptr;
  if (starts_with(name, "cuGraphInstantiate")) {
    if (leaving) first = *static_cast<void**>(parameters[0]);
    second = parameters[1];
  } else if (starts_with(name, "cuGraph") || starts_with(name, "cuStream")) {
    first = parameters[0];
    if (starts_with(name, "cuGraphExecUpdate")) second = parameters[1];
  }
  if (leaving && status == 0 && second != nullptr) {
    std::thread(print_graph, static_cast<CUgraph>(second)).join();  // not legal in a callback
  }
  print(leaving ? "leave" : "enter",
        list(thread_number, id, call.correlationId, number_of(call.context), number_of(first),
             number_of(second), status),
        name);
}

void on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
    on_call(id, *static_cast<const CUpti_CallbackData*>(data));
    return;
  }
  const auto& resource = *static_cast<const CUpti_ResourceData*>(data);
  const auto* graph = static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
  const bool of_node = id >= CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED;
  const bool cloned = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED;
  print("resource",
        list(thread_number, id, number_of(resource.context), of_node ? id_of(graph->node) : 0,
             cloned ? id_of(graph->originalNode) : 0));
}

void on_records(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t used) {
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    const int kind = record->kind;
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const auto& k = *reinterpret_cast<CUpti_ActivityKernel9*>(record);
      print("kernel", std::string(k.name),
            list(k.correlationId, k.start, k.end, k.deviceId, k.contextId, k.streamId, k.gridId,
                 k.graphNodeId, k.gridX, k.gridY, k.gridZ, k.blockX, k.blockY, k.blockZ));
    } else if (kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const auto& c = *reinterpret_cast<CUpti_ActivityMemcpy5*>(record);
      print("transfer", list(kind, c.copyKind, c.bytes, c.start, c.end, c.contextId, c.streamId));
    } else if (kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      const auto& m = *reinterpret_cast<CUpti_ActivityMemset4*>(record);
      print("transfer", list(kind, 0, m.bytes, m.start, m.end, m.contextId, m.streamId));
    }
  }
  std::free(buffer);
}

void subscribe() {
  CUpti_SubscriberHandle subscriber = nullptr;
  MUST(cuptiSubscribe(&subscriber, on_callback, nullptr));
  for (const CUpti_CallbackId id : {WATCHED_CALLS(CALL)}) {
    const CUptiResult status = cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    if (status != CUPTI_SUCCESS) print("refused", list(id, static_cast<int>(status)));
  }
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED}) {
    MUST(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id));
  }
  const auto give_buffer = [](std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
    *size = std::size_t{1} << 20U;
    *buffer = static_cast<std::uint8_t*>(std::malloc(*size));
    *max_records = 0;
  };
  MUST(cuptiActivityRegisterCallbacks(give_buffer, on_records));
  for (const CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                        CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET}) {
    MUST(cuptiActivityEnable(kind));
  }
}

template <class Body>
void in_range(const std::string& name, const Body& body) {
  print("push", text(thread_number), name);
  body();
  print("pop", text(thread_number));
}

cudaStream_t stream = nullptr;
char* memory = nullptr;

void run(const std::string& range, void (*kernel)(), int times = 1) {
  in_range(range, [&] {
    for (int i = 0; i < times; ++i) kernel<<<dim3(2, 3), 32, 0, stream>>>();
  });
}

template <class Body>
cudaGraph_t capture(const Body& body) {
  cudaGraph_t graph = nullptr;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  body();
  MUST(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  MUST(cudaGraphInstantiate(&executable, graph, 0));
  return executable;
}

void replay(const std::string& range, cudaGraphExec_t executable, int times) {
  in_range(range, [&] {
    for (int i = 0; i < times; ++i) MUST(cudaGraphLaunch(executable, stream));
  });
}

void threads() {
  std::thread other([] {
    thread_number = 1;
    run("other", beta, 3);
    delta<<<1, 1, 0, stream>>>();
  });
  run("main", alpha, 2);
  other.join();
}

void failed_launch() {
  cudaFunction_t function = nullptr;
  MUST(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(alpha)));
  in_range("failing", [&] {
    DRIVER(cuLaunchKernel)(function, 1, 1, 1, 2048, 1, 1, 0, stream, nullptr, nullptr);
  });
  run("working", beta);
}

void transfers() {
  std::vector<char> host(4096);
  MUST(cudaMemcpy(memory, host.data(), 1000, cudaMemcpyHostToDevice));
  MUST(cudaMemcpy(host.data(), memory, 2000, cudaMemcpyDeviceToHost));
  MUST(cudaMemcpy(memory + 4096, memory, 3000, cudaMemcpyDeviceToDevice));
  MUST(cudaMemset(memory, 0, 4000));
}

cudaGraph_t capture_three(const std::string& first, const std::string& second) {
  return capture([&] {
    run(first, alpha, 2);
    MUST(cudaMemsetAsync(memory, 0, 512, stream));
    run(second, beta);
  });
}

void updated_graph() {
  cudaGraph_t graph = capture_three("a", "b");
  cudaGraphExec_t executable = instantiate(graph);
  MUST(cudaGraphDestroy(graph));
  replay("before", executable, 3);
  graph = capture_three("c", "d");
  cudaGraphExecUpdateResultInfo result{};
  MUST(cudaGraphExecUpdate(executable, graph, &result));
  MUST(cudaGraphDestroy(graph));
  replay("after", executable, 2);
  MUST(cudaGraphExecDestroy(executable));
}

void child_graph() {
  cudaGraph_t child = capture([] { run("inner", alpha, 2); });
  cudaGraph_t parent = capture([] { run("outer", beta); });
  cudaGraphNode_t node = nullptr;
  MUST(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, child));
  MUST(cudaGraphDestroy(child));
  cudaGraphExec_t executable = instantiate(parent);
  replay("replay", executable, 2);
  MUST(cudaGraphExecDestroy(executable));
  MUST(cudaGraphDestroy(parent));
}

void two_executables() {
  cudaGraph_t graph = capture([] { run("a", alpha, 2); });
  cudaGraphExec_t whole = instantiate(graph);
  cudaGraphExec_t half = instantiate(graph);
  cudaGraphNode_t nodes[2] = {};
  std::size_t count = 2;
  MUST(cudaGraphGetNodes(graph, nodes, &count));
  MUST(cudaGraphNodeSetEnabled(half, nodes[0], 0));
  replay("whole", whole, 2);
  replay("half", half, 3);
}

void reset() {
  run("before", alpha);
  MUST(cudaDeviceSynchronize());
  MUST(cudaDeviceReset());
  MUST(cudaStreamCreate(&stream));
  run("after", beta);
}

void scenario(const std::string& name, void (*body)()) {
  print("scenario", name);
  body();
  MUST(cudaDeviceSynchronize());
  MUST(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
}

}  // namespace

int main() {
  cudaDeviceProp gpu{};
  MUST(cudaGetDeviceProperties(&gpu, 0));
  print("#", std::string(gpu.name), "with CUDA " + text(CUDA_VERSION));
  subscribe();
  scenario("start", [] {
    MUST(cudaStreamCreate(&stream));
    MUST(cudaMalloc(&memory, 8192));
  });
  scenario("threads", threads);
  scenario("failed_launch", failed_launch);
  scenario("transfers", transfers);
  scenario("updated_graph", updated_graph);
  scenario("child_graph", child_graph);
  scenario("two_executables", two_executables);
  scenario("reset", reset);
}
