// The parts of the driver and of CUPTI that only `--lines` uses. tests/cupti/abi_test.cpp checks
// them against NVIDIA's headers.
#pragma once

#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cupti/api.hpp>

#include <cstddef>
#include <cstdint>

namespace lines {

namespace ak = autokernel::detail;
namespace cupti = ak::cupti;
using ak::DeviceAddress;
using ak::Handle;
using ak::Imported;

constexpr int max_threads_attribute = 0;
constexpr int max_dynamic_shared_attribute = 8;
constexpr int sms_attribute = 16;
constexpr int ptx_input = 1;
constexpr int cooperative_attribute = 2;
constexpr int cluster_attribute = 4;

/// CUlaunchAttribute.
struct LaunchAttribute {
  int id;
  alignas(8) unsigned value[16];
};

/// The fields that CUlaunchConfig and cuLaunchKernel's parameters share.
struct LaunchShape {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  Handle stream;
};

/// CUlaunchConfig.
struct LaunchConfig {
  LaunchShape shape;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct LaunchParameters {
  Handle function;
  LaunchShape shape;
  void** arguments;
  void** extra;
};

struct LaunchExParameters {
  const LaunchConfig* config;
  Handle function;
  void** arguments;
  void** extra;
};

/// CUpti_ModuleResourceData.
struct ModuleData {
  std::uint32_t id;
  std::size_t size;
  const char* cubin;
};

struct Driver : ak::Driver {
  Imported<Handle*, Handle> function_module{library, "cuFuncGetModule"};
  Imported<Handle*, Handle> kernel_function{library, "cuKernelGetFunction"};
  Imported<Handle*, Handle, const char*> find_function{library, "cuModuleGetFunction"};
  Imported<DeviceAddress*, std::size_t*, Handle, const char*> find_variable{library,
                                                                            "cuModuleGetGlobal_v2"};
  Imported<Handle, int, int> set_attribute{library, "cuFuncSetAttribute"};
  Imported<int*, Handle, int, std::size_t> resident_blocks{
      library, "cuOccupancyMaxActiveBlocksPerMultiprocessor"};
  Imported<unsigned, int*, void**, Handle*> begin_link{library, "cuLinkCreate_v2"};
  Imported<Handle, int, const void*, std::size_t, const char*, unsigned, int*, void**> add_to_link{
      library, "cuLinkAddData_v2"};
  Imported<Handle, void**, std::size_t*> finish_link{library, "cuLinkComplete"};
  Imported<Handle> destroy_link{library, "cuLinkDestroy"};
};

/// Never destroyed.
inline const Driver& driver() {
  static const auto* const loaded = new Driver;
  return *loaded;
}

}  // namespace lines
