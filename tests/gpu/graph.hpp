// An owner of a CUDA graph and its executable form.
#pragma once

#include "gpu/harness.hpp"
#include "gpu/resources.hpp"

#include <cuda_runtime_api.h>

namespace gpu_test {

class Graph {
 public:
  /// Captures what `work` queues on `stream`, in global mode, where any unsafe CUDA call
  /// invalidates the capture.
  Graph(cudaStream_t stream, const Work& work) : stream_(stream) {
    REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph_));
  }

  /// An empty graph, to add nodes to.
  explicit Graph(cudaStream_t stream) : stream_(stream) {
    REQUIRE_CUDA(cudaGraphCreate(&graph_, 0));
  }

  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  ~Graph() {
    cudaStreamSynchronize(stream_);
    if (executable_ != nullptr) cudaGraphExecDestroy(executable_);
    cudaGraphDestroy(graph_);
  }

  cudaGraph_t nodes() const { return graph_; }

  /// Instantiates the graph at the first call.
  cudaGraphExec_t executable() {
    if (executable_ == nullptr)
      REQUIRE_CUDA(cudaGraphInstantiateWithFlags(&executable_, graph_, 0));
    return executable_;
  }

  void replay(int times) {
    for (int i = 0; i < times; ++i) REQUIRE_CUDA(cudaGraphLaunch(executable(), stream_));
  }

 private:
  cudaStream_t stream_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace gpu_test
