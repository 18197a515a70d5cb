// Every call to the CUDA runtime and to cuBLAS: memory, launches, GEMMs and graphs, on one stream.
#pragma once

#include <autokernel/device.hpp>

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <fmt/core.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#define TRANSFORMER_CHECK(call) ::transformer::check((call), #call, __FILE__, __LINE__)

namespace transformer {

inline const char* error_name(cudaError_t status) { return cudaGetErrorName(status); }
inline const char* error_name(cublasStatus_t status) { return cublasGetStatusName(status); }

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

/// Owns all that it allocates. Every method throws if a call fails.
class Backend {
 public:
  using Graph = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

  /// Why there is no GPU to run on, or nothing if there is one.
  static std::optional<std::string> why_unavailable() {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess) return std::nullopt;
    return cudaGetErrorString(status);
  }

  Backend() {
    cudaStream_t stream = nullptr;
    TRANSFORMER_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
    cublasHandle_t cublas = nullptr;
    TRANSFORMER_CHECK(cublasCreate(&cublas));
    cublas_.reset(cublas);
    TRANSFORMER_CHECK(cublasSetStream(cublas, stream));
    // With a workspace from us, cuBLAS allocates nothing inside a graph.
    constexpr std::size_t workspace_bytes = 32 << 20;
    TRANSFORMER_CHECK(cublasSetWorkspace(cublas, allocate<char>(workspace_bytes), workspace_bytes));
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
    // cuBLAS is column-major, so it sees each matrix transposed, and c' = b' a'.
    const float alpha = 1;
    TRANSFORMER_CHECK(cublasSgemm(cublas_.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &alpha, b, n, a,
                                  k, &beta, c, n));
  }

  /// Records what `work` queues, without running it.
  template <class Work>
  Graph capture(Work work) {
    // Relaxed, since cuBLAS may set itself up during its first call.
    TRANSFORMER_CHECK(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeRelaxed));
    work();
    cudaGraph_t recorded = nullptr;
    TRANSFORMER_CHECK(cudaStreamEndCapture(stream_.get(), &recorded));
    const Owned<cudaGraph_t, cudaGraphDestroy> owner(recorded);
    cudaGraphExec_t graph = nullptr;
    TRANSFORMER_CHECK(cudaGraphInstantiateWithFlags(&graph, recorded, 0));
    return Graph(graph);
  }

  void replay(const Graph& graph) {
    TRANSFORMER_CHECK(cudaGraphLaunch(graph.get(), stream_.get()));
  }

  void wait() { TRANSFORMER_CHECK(cudaStreamSynchronize(stream_.get())); }

 private:
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  std::vector<Owned<void*, cudaFree>> memory_;
  Owned<cublasHandle_t, cublasDestroy> cublas_;
};

}  // namespace transformer
