// The functions of the CUDA driver that we call, loaded at run time. Tests load a fake driver.
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/library.hpp>

#include <cstddef>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A CUcontext, CUstream, CUevent, CUgraph, CUgraphExec or CUgraphNode.
using Handle = void*;
using DeviceAddress = unsigned long long;

/// Constants of cuda.h, against which a test checks them.
namespace cu {
constexpr int invalid_context = 201;
constexpr int not_ready = 600;
constexpr int out_of_resources = 701;
constexpr int cooperative_too_large = 720;
constexpr int capture_implicit = 906;
constexpr unsigned non_blocking_stream = 1;
constexpr unsigned untimed_event = 2;
constexpr int relaxed_capture = 2;
constexpr int buffer_id_attribute = 7;
/// In the order of `gpu_figures`.
inline constexpr int gpu_attributes[] = {75, 76, 16, 39, 82, 81, 111, 13, 36, 37};
constexpr int local_bytes_attribute = 3;
constexpr int kernel_node = 0;
constexpr int child_graph_node = 4;
constexpr int conditional_node = 13;
}  // namespace cu

/// Device memory of ours, which is freed with its context. The driver reuses addresses and the
/// handles of contexts, but never a buffer id.
struct Allocation {
  DeviceAddress address = 0;
  unsigned long long buffer_id = 0;
};

struct Driver {
  void* library = open_library("libcuda.so.1");

  Imported<unsigned> init{library, "cuInit"};
  Imported<int, const char**> error_name{library, "cuGetErrorName"};
  Imported<int*> device_count{library, "cuDeviceGetCount"};
  Imported<char*, int, int> device_name{library, "cuDeviceGetName"};
  Imported<int*, int, int> device_attribute{library, "cuDeviceGetAttribute"};
  Imported<int, unsigned*, int*> primary_state{library, "cuDevicePrimaryCtxGetState"};
  Imported<Handle*, int> retain_primary{library, "cuDevicePrimaryCtxRetain"};
  Imported<int> release_primary{library, "cuDevicePrimaryCtxRelease_v2"};
  Imported<Handle*> current_context{library, "cuCtxGetCurrent"};
  Imported<Handle> set_context{library, "cuCtxSetCurrent"};
  Imported<int*> context_device{library, "cuCtxGetDevice"};
  Imported<> synchronize_context{library, "cuCtxSynchronize"};
  Imported<Handle, Handle> record_context{library, "cuCtxRecordEvent"};  // from CUDA 12.5
  Imported<Handle*, unsigned> create_event{library, "cuEventCreate"};
  Imported<Handle> query_event{library, "cuEventQuery"};
  Imported<Handle> destroy_event{library, "cuEventDestroy_v2"};
  Imported<Handle*, unsigned> create_stream{library, "cuStreamCreate"};
  Imported<Handle> synchronize_stream{library, "cuStreamSynchronize"};
  Imported<Handle, int*> is_capturing{library, "cuStreamIsCapturing"};
  Imported<int*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};
  Imported<DeviceAddress*, std::size_t> allocate{library, "cuMemAlloc_v2"};
  Imported<DeviceAddress> deallocate{library, "cuMemFree_v2"};
  Imported<void*, int, DeviceAddress> pointer_attribute{library, "cuPointerGetAttribute"};
  Imported<DeviceAddress, unsigned char, std::size_t, Handle> fill{library, "cuMemsetD8Async"};
  Imported<DeviceAddress, const void*, std::size_t, Handle> write{library, "cuMemcpyHtoDAsync_v2"};
  Imported<void*, DeviceAddress, std::size_t, Handle> read{library, "cuMemcpyDtoHAsync_v2"};
  Imported<Handle*, const void*> load_module{library, "cuModuleLoadData"};
  Imported<Handle> unload_module{library, "cuModuleUnload"};
  Imported<int*, int, Handle> function_attribute{library, "cuFuncGetAttribute"};
  Imported<int*, int, Handle, int> kernel_attribute{library, "cuKernelGetAttribute"};
  Imported<Handle*, unsigned> create_graph{library, "cuGraphCreate"};
  Imported<Handle, const char*, unsigned> print_graph{library, "cuGraphDebugDotPrint"};
  Imported<Handle> destroy_graph{library, "cuGraphDestroy"};
  Imported<Handle, Handle*, std::size_t*> graph_nodes{library, "cuGraphGetNodes"};
  Imported<Handle, int*> node_type{library, "cuGraphNodeGetType"};
  Imported<Handle, Handle*> child_graph{library, "cuGraphChildGraphNodeGetGraph"};

  [[nodiscard]] bool exists(const Allocation& memory) const {
    unsigned long long id = 0;
    return pointer_attribute(&id, cu::buffer_id_attribute, memory.address) == 0 &&
           id == memory.buffer_id;
  }

  /// The name of an error, such as "CUDA_ERROR_OUT_OF_MEMORY".
  [[nodiscard]] std::string describe(int status) const {
    const char* name = nullptr;
    if (status == missing_function) return "a driver that lacks this function";
    return error_name(status, &name) == 0 ? name : fmt::format("error {}", status);
  }
};

/// A chain of calls that stops at the first failure, and remembers it.
class DriverCalls {
 public:
  explicit DriverCalls(const Driver& driver) : driver_(driver) {}

  template <class Function, class... Args>
  bool operator()(const Function& function, Args... args) {
    if (ok()) check(function.name(), function(args...));
    return ok();
  }

  Allocation allocate(std::size_t bytes) {
    Allocation memory;
    (*this)(driver_.allocate, &memory.address, bytes);
    (*this)(driver_.pointer_attribute, &memory.buffer_id, cu::buffer_id_attribute, memory.address);
    return memory;
  }

  void check(const char* call, int status) {
    if (ok() && status != 0)
      failure_ = fmt::format("{} failed with {}", call, driver_.describe(status));
  }

  [[nodiscard]] bool ok() const { return failure_.empty(); }
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  const Driver& driver_;
  std::string failure_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
