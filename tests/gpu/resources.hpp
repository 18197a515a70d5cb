// Owners of device memory and streams. A call that fails ends the case.
#pragma once

#include <cuda_runtime_api.h>
#include <doctest/doctest.h>

#include <cstddef>
#include <vector>

#define REQUIRE_CUDA(...) REQUIRE((__VA_ARGS__) == cudaSuccess)

namespace gpu_test {

template <class T>
class DeviceArray {
 public:
  /// Zeroed, and ready for use on any stream.
  explicit DeviceArray(std::size_t size) : size_(size) {
    REQUIRE_CUDA(cudaMalloc(&memory_, bytes()));
    REQUIRE_CUDA(cudaMemset(memory_, 0, bytes()));
    REQUIRE_CUDA(cudaDeviceSynchronize());
  }

  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    REQUIRE_CUDA(cudaMemcpy(memory_, values.data(), bytes(), cudaMemcpyHostToDevice));
    REQUIRE_CUDA(cudaDeviceSynchronize());
  }

  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(memory_); }

  T* data() const { return static_cast<T*>(memory_); }
  std::size_t bytes() const { return size_ * sizeof(T); }

  std::vector<T> read() const {
    std::vector<T> values(size_);
    REQUIRE_CUDA(cudaMemcpy(values.data(), memory_, bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

  T at(std::size_t index) const {
    T value{};
    REQUIRE_CUDA(cudaMemcpy(&value, data() + index, sizeof(T), cudaMemcpyDeviceToHost));
    return value;
  }

 private:
  void* memory_ = nullptr;
  std::size_t size_;
};

/// Does not wait for the default stream.
class Stream {
 public:
  Stream() { REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking)); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(stream_); }

  operator cudaStream_t() const { return stream_; }

 private:
  cudaStream_t stream_ = nullptr;
};

}  // namespace gpu_test
