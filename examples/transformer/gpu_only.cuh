// The parts that the emulator cannot run: cuBLAS and CUDA graphs.
#pragma once

#include "backend.cuh"

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <memory>

namespace transformer {

template <>
inline const char* error_name(cublasStatus_t status) {
  return cublasGetStatusName(status);
}

/// Null if there is a GPU to run on.
inline const char* why_no_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

inline void use_cublas(Backend& backend) {
  cublasHandle_t handle = nullptr;
  TRANSFORMER_CHECK(cublasCreate(&handle));
  const std::shared_ptr<cublasContext> cublas(handle, Destroy<cublasDestroy>());
  TRANSFORMER_CHECK(cublasSetStream(handle, backend.stream()));
  // With a workspace from us, cuBLAS allocates nothing inside a graph.
  constexpr std::size_t workspace_bytes = 32 << 20;
  TRANSFORMER_CHECK(
      cublasSetWorkspace(handle, backend.allocate<char>(workspace_bytes), workspace_bytes));

  backend.use([cublas](int m, int n, int k, const float* a, const float* b, float beta, float* c) {
    // cuBLAS is column-major, so it sees each matrix transposed, and c' = b' a'.
    const float alpha = 1;
    TRANSFORMER_CHECK(cublasSgemm(cublas.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &alpha, b, n, a,
                                  k, &beta, c, n));
  });
}

/// Records what `work` queues, without running it. Returns a function that replays it.
inline std::function<void()> capture(const Backend& backend, const std::function<void()>& work) {
  cudaStream_t stream = backend.stream();
  // Relaxed, since cuBLAS may set itself up during its first call.
  TRANSFORMER_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  work();
  cudaGraph_t recorded = nullptr;
  TRANSFORMER_CHECK(cudaStreamEndCapture(stream, &recorded));
  const Owned<cudaGraph_t, cudaGraphDestroy> owner(recorded);
  cudaGraphExec_t executable = nullptr;
  TRANSFORMER_CHECK(cudaGraphInstantiateWithFlags(&executable, recorded, 0));
  const std::shared_ptr<CUgraphExec_st> graph(executable, Destroy<cudaGraphExecDestroy>());
  return [graph, stream] { TRANSFORMER_CHECK(cudaGraphLaunch(graph.get(), stream)); };
}

}  // namespace transformer
