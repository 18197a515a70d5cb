// Gives a CPU build of PyTorch the fake GPU: chosen ops launch a kernel. fake_gpu.py loads it.
#include "fake/runtime.hpp"

#include <autokernel/detail/base/clock.hpp>

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <string>

namespace {

/// at::RecordFunctionCallback.
struct Callback {
  std::unique_ptr<int> (*start)(const void* record);
  void (*end)() = nullptr;
  double sampling_probability = 1;
  std::array<bool, 13> scopes_and_flags = {true};
};

const char* (*name_of)(const void* record) = nullptr;
fake::Graph graph;

std::set<std::string>& launching_ops() {
  static auto* const ops = new std::set<std::string>;
  return *ops;
}

template <class Function>
Function* find(const char* library, const char* symbol) {
  return reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_LAZY), symbol));
}

}  // namespace

extern "C" {

/// Loads the injection library, if there is one, as the CUDA driver does.
void start_cuda(const char* injection) {
  if (injection != nullptr) find<int()>(injection, "InitializeInjection")();
  fake::use_device();
}

void launch(const char* name) {
  fake::launch({name, {}, {}, {}, 1000, autokernel::detail::steady_ns()});
}

/// Each call of this op will launch a kernel of the same name.
void launch_in(const char* torch, const char* op) {
  launching_ops().insert(op);
  if (name_of != nullptr) return;
  name_of = find<const char*(const void*)>(torch, "_ZNK2at14RecordFunction4nameEv");
  find<std::uint64_t(Callback)>(
      torch, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE")({[](const void* record) {
    if (launching_ops().count(name_of(record)) != 0) launch(name_of(record));
    return std::unique_ptr<int>();
  }});
}

void copy_to_device(int bytes, int is_pageable) {
  fake::transfer(fake::cupti::copy_kind, 1, static_cast<std::uint64_t>(bytes), 500,
                 autokernel::detail::steady_ns(), is_pageable != 0);
}

void synchronize(int duration_us) { fake::synchronize_stream(static_cast<unsigned>(duration_us)); }
void allocate(int bytes) { fake::allocate(static_cast<std::size_t>(bytes)); }
void switch_profiler(int on) { fake::switch_profiler(on != 0); }
void capture(void (*work)()) { graph = fake::instantiate(fake::capture(work)); }
void set_busy(int on) { fake::set_persistent_kernel(on != 0); }
void replay() { fake::replay(graph); }
int has_records() { return fake::enabled_kinds().find("10") != std::string::npos ? 1 : 0; }
}
