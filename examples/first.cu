// A first profile: rows of 576 floats, in blocks of 1,024 threads.
#include <autokernel/profile.hpp>

__global__ void increment_rows(float* x, unsigned cols) {
  AK_KERNEL(cols);
  float* element = x + blockIdx.x * cols + threadIdx.x;
  const float value = AK_LOAD(element, threadIdx.x < cols, 0.0f);
  AK_STORE(element, value + 1.0f, threadIdx.x < cols);
}

int main() {
  constexpr int rows = 65536, cols = 576;
  float* x = nullptr;
  cudaMalloc(&x, sizeof(float) * rows * cols);
  cudaMemset(x, 0, sizeof(float) * rows * cols);

  autokernel::Session session;
  {
    autokernel::OpRange range("increment", autokernel::tensor(x, {rows, cols}));
    autokernel::launch(increment_rows, {rows, 1024}, x, cols);  // or <<<rows, 1024>>>
  }
  autokernel::print_report(session.stop());
  cudaFree(x);
}
