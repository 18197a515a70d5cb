// The CUDA runtime calls that commonly surround a launch. All memory is host memory, and every call
// is synchronous. There are no events, since they would report CPU time as GPU time.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/emulator/vectors.hpp>

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
/// These are in a namespace so that they can be linked together with the real runtime.
namespace detail::emulator::runtime {

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorLaunchFailure = 719,
};
using cudaError = cudaError_t;
enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };
using cudaStream_t = struct EmulatedStream*;
inline constexpr unsigned cudaStreamNonBlocking = 1;

}  // namespace detail::emulator::runtime

namespace detail::emulator {

AK_DETAIL_PER_WORKER runtime::cudaError_t last_error = runtime::cudaSuccess;

namespace runtime {

inline cudaError_t cudaPeekAtLastError() { return last_error; }
inline cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

inline const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "cudaSuccess";
    case cudaErrorInvalidValue:
      return "cudaErrorInvalidValue";
    case cudaErrorMemoryAllocation:
      return "cudaErrorMemoryAllocation";
    case cudaErrorInvalidConfiguration:
      return "cudaErrorInvalidConfiguration";
    default:
      return "cudaErrorLaunchFailure";
  }
}
inline const char* cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }

inline cudaError_t cudaSetDevice(int /*device*/) { return cudaSuccess; }

inline cudaError_t cudaDeviceSynchronize() {
  return last_error == cudaErrorLaunchFailure ? last_error : cudaSuccess;
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  return cudaDeviceSynchronize();
}

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = nullptr;
  return cudaSuccess;
}
inline cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, 0);
}
inline cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }

/// Aligned as on a GPU, with no padding, so that ASan detects an overrun.
template <class T>
cudaError_t cudaMalloc(T** pointer, std::size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, 256, bytes) != 0) return last_error = cudaErrorMemoryAllocation;
  *pointer = static_cast<T*>(memory);
  return cudaSuccess;
}

template <class T>
cudaError_t cudaMallocManaged(T** pointer, std::size_t bytes) {
  return cudaMalloc(pointer, bytes);
}

template <class T>
cudaError_t cudaMallocHost(T** pointer, std::size_t bytes) {
  return cudaMalloc(pointer, bytes);
}

template <class T>
cudaError_t cudaMallocAsync(T** pointer, std::size_t bytes, cudaStream_t /*stream*/) {
  return cudaMalloc(pointer, bytes);
}

inline cudaError_t cudaFree(void* pointer) {
  std::free(pointer);
  return cudaSuccess;
}
inline cudaError_t cudaFreeAsync(void* pointer, cudaStream_t /*stream*/) {
  return cudaFree(pointer);
}
inline cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }

inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes,
                              cudaMemcpyKind /*kind*/) {
  if (bytes != 0 && (to == nullptr || from == nullptr)) return last_error = cudaErrorInvalidValue;
  if (bytes != 0) std::memmove(to, from, bytes);
  return cudaDeviceSynchronize();
}

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes,
                                   cudaMemcpyKind kind, cudaStream_t /*stream*/ = nullptr) {
  return cudaMemcpy(to, from, bytes, kind);
}

template <class T>
cudaError_t cudaMemcpyToSymbol(T& symbol, const void* from, std::size_t bytes,
                               std::size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  if (offset > sizeof symbol || bytes > sizeof symbol - offset)
    return last_error = cudaErrorInvalidValue;
  return cudaMemcpy(reinterpret_cast<char*>(&symbol) + offset, from, bytes, kind);
}

template <class T>
cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, std::size_t bytes,
                                 std::size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  if (offset > sizeof symbol || bytes > sizeof symbol - offset)
    return last_error = cudaErrorInvalidValue;
  return cudaMemcpy(to, reinterpret_cast<const char*>(&symbol) + offset, bytes, kind);
}

inline cudaError_t cudaMemset(void* to, int byte, std::size_t bytes) {
  if (bytes != 0 && to == nullptr) return last_error = cudaErrorInvalidValue;
  if (bytes != 0) std::memset(to, byte, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void* to, int byte, std::size_t bytes,
                                   cudaStream_t /*stream*/ = nullptr) {
  return cudaMemset(to, byte, bytes);
}

/// Does nothing: every kernel may use the maximum shared memory.
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* /*kernel*/, cudaFuncAttribute /*attribute*/,
                                 int /*value*/) {
  return cudaSuccess;
}

}  // namespace runtime
}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END

using namespace autokernel::detail::emulator::runtime;
