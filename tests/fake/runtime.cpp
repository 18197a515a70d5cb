#include "fake/runtime.hpp"

#include <unistd.h>

#include <atomic>

namespace fake {
namespace {

enum CallId : std::uint32_t {
  copy = copy_call,
  synchronize = synchronize_call,
  allocate_memory = allocate_call,
  launch_kernel = 307,
  start_profiler = 308,
  stop_profiler = 309,
  launch_graph = 514,
  instantiate_graph = 643,
  begin_capture = 539,
  end_capture = 497,
  reset_context = 545,
};

constexpr std::uint32_t application_stream = 0;

thread_local Schedule lane_schedule = Schedule::apart;
thread_local Graph* capturing = nullptr;
std::atomic<std::uint64_t> clock_ns{1'000'000};
std::atomic<std::uint64_t> launch_ids{0};

/// `body` takes the call's correlation id, and runs only if the call succeeds.
template <class Parameters, class Body>
void traced_call(CallId id, const Parameters& parameters, const Body& body, int status = 0,
                 const char* symbol = nullptr) {
  use_device(current_context_number());
  cupti::CallData call{};
  call.parameters = &parameters;
  call.function = name_of_call(id);
  call.symbol = symbol;
  call.context = current_context();
  call.correlation = static_cast<std::uint32_t>(new_number());
  announce_call(id, call);
  if (status == 0) body(call.correlation);
  call.returning = 1;
  call.status = &status;
  announce_call(id, call);
}

Dim index_in(const Dim& size, std::uint64_t flat) {
  return {static_cast<unsigned>(flat % size.x), static_cast<unsigned>(flat / size.x % size.y),
          static_cast<unsigned>(flat / size.x / size.y)};
}

void run_threads(const Launch& kernel, std::uint64_t launch_id) {
  Lane next{};
  next.grid = kernel.grid;
  next.block = kernel.block;
  next.launch_id = launch_id;
  next.kernel_id = std::hash<std::string>{}(kernel.name);
  next.run = new_number();
  std::vector<Lane> warp;
  // A GPU promises no order of blocks, so the one to go first changes from launch to launch.
  const std::uint64_t blocks = kernel.grid.count();
  for (std::uint64_t i = 0; i < blocks; ++i) {
    next.block_index = index_in(kernel.grid, (i + launch_id) % blocks);
    next.sm_id = static_cast<unsigned>(i * 67 % 132);
    for (unsigned thread = 0; thread < kernel.block.count(); ++thread) {
      next.thread_index = index_in(kernel.block, thread);
      next.lane_id = thread % 32;
      warp.push_back(next);
      if (next.lane_id == 31 || thread + 1 == kernel.block.count()) {
        run_warp(warp, lane_schedule, kernel.body);
        warp.clear();
      }
    }
  }
}

void execute(const Launch& kernel, std::uint32_t correlation, std::uint64_t launch_id,
             Number node) {
  if (kernel.body) run_threads(kernel, launch_id);
  const std::uint64_t start =
      kernel.start_ns != 0 ? kernel.start_ns : clock_ns.fetch_add(kernel.duration_ns + 100);
  const cupti::KernelRecord record{cupti::kernel_kind,
                                   0,
                                   0,
                                   kernel.registers,
                                   {},
                                   start,
                                   start + kernel.duration_ns,
                                   0,
                                   static_cast<std::uint32_t>(current_device()),
                                   id_of_context(current_context()),
                                   application_stream,
                                   {kernel.grid.x, kernel.grid.y, kernel.grid.z},
                                   {kernel.block.x, kernel.block.y, kernel.block.z},
                                   0,
                                   0,
                                   {},
                                   correlation,
                                   launch_id,
                                   kernel.name.c_str(),
                                   {},
                                   0,
                                   0,
                                   0,
                                   node};
  add_record(record, kernel.fate);
}

}  // namespace

void use_schedule(Schedule schedule) { lane_schedule = schedule; }

void use_device(int device) {
  if (enter_context(device)) announce_resource(cupti::context_created, current_context());
}

void reset_device() {
  traced_call(reset_context, current_device(), [](std::uint32_t) {
    announce_resource(cupti::context_destroying, current_context());
    destroy_context();
  });
}

void switch_profiler(bool on) {
  traced_call(on ? start_profiler : stop_profiler, cupti::HandleParameters{}, [](std::uint32_t) {});
}

void launch(const Launch& kernel) {
  const auto body = [&](std::uint32_t correlation) {
    if (kernel.is_queued)
      return queue_work([=, id = ++launch_ids] { execute(kernel, correlation, id, 0); });
    if (capturing == nullptr) return execute(kernel, correlation, ++launch_ids, 0);
    capturing->nodes.push_back({new_number(), kernel, 0});
    announce_resource(cupti::node_created, current_context(), capturing->nodes.back().id);
  };
  // A CUkernel, from which the driver's stand-in takes its local memory.
  const Number function =
      kernel.function != 0 ? kernel.function : std::hash<std::string>{}(kernel.name);
  const Number handle = function << 16U | kernel.local_bytes;
  traced_call(launch_kernel, cupti::HandleParameters{handle_of(handle), nullptr}, body,
              kernel.status, kernel.name.c_str());
}

void run(const std::string& name, std::uint64_t duration_ns, Fate fate) {
  launch({name, {}, {}, {}, duration_ns, 0, fate});
}

void transfer(std::uint32_t kind, std::uint8_t direction, std::uint64_t bytes,
              std::uint64_t duration_ns, std::uint64_t start_ns, bool is_pageable, Fate fate) {
  constexpr std::uint8_t device_memory = 3;
  traced_call(copy, cupti::HandleParameters{}, [&](std::uint32_t correlation) {
    const std::uint64_t start = start_ns != 0 ? start_ns : clock_ns.fetch_add(duration_ns);
    add_record(
        cupti::TransferRecord{kind,
                              direction,
                              {is_pageable ? cupti::pageable_memory : device_memory, device_memory},
                              bytes,
                              start,
                              start + duration_ns,
                              0,
                              id_of_context(current_context()),
                              application_stream,
                              correlation,
                              {},
                              correlation},
        fate);
  });
}

void synchronize_stream(unsigned duration_us) {
  traced_call(synchronize, cupti::HandleParameters{}, [&](std::uint32_t) { usleep(duration_us); });
}

void allocate(std::size_t bytes) {
  const std::size_t parameters[] = {0, bytes};
  traced_call(allocate_memory, parameters, [](std::uint32_t) {});
}

Graph capture(const std::function<void()>& work) {
  Graph graph{new_number(), {}};
  const cupti::HandleParameters stream{handle_of(new_number()), nullptr};
  traced_call(begin_capture, stream, [&](std::uint32_t) {
    capturing = &graph;
    begin_stream_capture();
  });
  work();
  traced_call(end_capture, stream, [](std::uint32_t) {
    capturing = nullptr;
    end_stream_capture();
  });
  std::vector<GraphNode> nodes;
  nodes.reserve(graph.nodes.size());
  for (const Graph::Node& node : graph.nodes) {
    nodes.push_back({node.id, autokernel::detail::cu::kernel_node, 0});
  }
  define_graph(graph.id, nodes);
  return graph;
}

Graph instantiate(const Graph& graph) {
  Graph executable{new_number(), {}};
  void* handle = nullptr;
  const cupti::InstantiateParameters parameters{&handle, handle_of(graph.id)};
  traced_call(instantiate_graph, parameters, [&](std::uint32_t) {
    for (const Graph::Node& node : graph.nodes) {
      const Number copy = new_number();
      executable.nodes.push_back({copy, node.kernel, ++launch_ids});
      announce_resource(cupti::node_created, current_context(), copy);
      announce_resource(cupti::node_cloned, current_context(), copy, node.id);
    }
    handle = handle_of(executable.id);
  });
  return executable;
}

void replay(const Graph& executable, int times) {
  const cupti::HandleParameters parameters{handle_of(executable.id), nullptr};
  for (int i = 0; i < times; ++i) {
    traced_call(launch_graph, parameters, [&](std::uint32_t correlation) {
      for (const Graph::Node& node : executable.nodes) {
        execute(node.kernel, correlation, node.launch_id, node.id);
      }
    });
  }
}

}  // namespace fake
