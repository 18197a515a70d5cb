// Memory, launches and GEMMs on one stream. It uses a GPU under nvcc, and the emulator otherwise.
#pragma once

#include <autokernel/device.hpp>

#include "gemm.cuh"

#include <fmt/core.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#define TRANSFORMER_CHECK(call) ::transformer::check((call), #call, __FILE__, __LINE__)

namespace transformer {

/// The name of a CUDA error. gpu_only.cuh specialises it for cuBLAS.
template <class Status>
const char* error_name(Status status) {
  return cudaGetErrorName(status);
}

template <class Status>
void check(Status status, const char* call, const char* file, int line) {
  if (status == Status{}) return;
  throw std::runtime_error(
      fmt::format("{}:{}: {} failed with {}", file, line, call, error_name(status)));
}

/// Calls `destroy` on a handle. A destructor cannot throw, so a failure is only printed.
template <auto destroy>
struct Destroy {
  template <class Handle>
  void operator()(Handle handle) const {
    if (const auto status = destroy(handle)) {
      fmt::print(stderr, "transformer: cleaning up failed with {}\n", error_name(status));
    }
  }
};

template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<destroy>>;

constexpr int blocks_for(int count, int per_block) { return (count + per_block - 1) / per_block; }

/// Owns all that it allocates. Every method throws if a call fails.
class Backend {
 public:
  using Gemm = std::function<void(int, int, int, const float*, const float*, float, float*)>;

  Backend() {
    cudaStream_t stream = nullptr;
    TRANSFORMER_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
  }

  template <class T>
  T* allocate(std::size_t count) {
    void* memory = nullptr;
    TRANSFORMER_CHECK(cudaMalloc(&memory, count * sizeof(T)));
    return static_cast<T*>(memory_.emplace_back(memory).get());
  }

  /// Queues a copy, in any direction.
  template <class T>
  void copy(T* to, const T* from, std::size_t count) {
    TRANSFORMER_CHECK(
        cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream_.get()));
  }

  template <class Kernel, class... Args>
  void launch(Kernel kernel, dim3 grid, dim3 block, std::size_t shared_bytes, Args... args) {
    autokernel::launch(kernel, {grid, block, shared_bytes, stream_.get()}, args...);
    TRANSFORMER_CHECK(cudaGetLastError());
  }

  /// c = a b + beta c, for row-major a (m x k), b (k x n) and c (m x n).
  void gemm(int m, int n, int k, const float* a, const float* b, float beta, float* c) {
    if (library_gemm_) return library_gemm_(m, n, k, a, b, beta, c);
    const dim3 grid(blocks_for(n, gemm_tile), blocks_for(m, gemm_tile));
    launch(gemm_tiled, grid, dim3(gemm_threads, gemm_threads), 0, m, n, k, a, b, beta, c);
  }

  void wait() { TRANSFORMER_CHECK(cudaStreamSynchronize(stream_.get())); }

  cudaStream_t stream() const { return stream_.get(); }

  /// Makes gemm() call a library instead of our own kernel.
  void use(Gemm library) { library_gemm_ = std::move(library); }

 private:
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  std::vector<Owned<void*, cudaFree>> memory_;
  Gemm library_gemm_;  ///< last, since it uses the stream and the memory
};

}  // namespace transformer
