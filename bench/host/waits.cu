// Tests how each CUDA call that could detect an idle GPU affects a program with a persistent kernel
// running and a stream capture in progress. It uses only CUDA and CUPTI, not autokernel.
#include <cuda.h>
#include <cuda_runtime.h>
#include <cupti.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <thread>

namespace {

constexpr const char* empty_ptx = ".version 7.0\n.target sm_50\n.address_size 64\n";

/// Runs until a copy sets `stop`, or for three seconds.
__global__ void persistent(const volatile int* stop) {
  const auto now_ns = [] {
    std::uint64_t time_ns = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
    return time_ns;
  };
  for (const std::uint64_t end_ns = now_ns() + 3'000'000'000; *stop == 0 && now_ns() < end_ns;) {
  }
}

CUcontext context = nullptr;
CUmodule loaded_while_idle = nullptr;

struct Candidate {
  const char* name;
  void (*call)();
};

const Candidate candidates[] = {
    {"cuCtxSynchronize", [] { cuCtxSynchronize(); }},
#if CUDA_VERSION >= 12050
    {"cuCtxRecordEvent",
     [] {
       CUevent event = nullptr;
       cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
       cuCtxRecordEvent(context, event);
     }},
#endif
    {"cuStreamSynchronize(0)", [] { cuStreamSynchronize(nullptr); }},
    {"cuMemFree",
     [] {
       CUdeviceptr memory = 0;
       cuMemAlloc(&memory, 1);
       cuMemFree(memory);
     }},
    {"cuMemFreeHost",
     [] {
       void* memory = nullptr;
       cuMemAllocHost(&memory, 4 << 20);
       cuMemFreeHost(memory);
     }},
    {"cuArrayDestroy",
     [] {
       CUarray array = nullptr;
       const CUDA_ARRAY_DESCRIPTOR shape{16, 16, CU_AD_FORMAT_FLOAT, 1};
       cuArrayCreate(&array, &shape);
       cuArrayDestroy(array);
     }},
    {"cuCtxResetPersistingL2Cache", [] { cuCtxResetPersistingL2Cache(); }},
    {"cuModuleLoadData",
     [] {
       CUmodule module = nullptr;
       cuModuleLoadData(&module, empty_ptx);
     }},
    {"cuptiSubscribe",
     [] {
       CUpti_SubscriberHandle subscriber = nullptr;
       cuptiSubscribe(
           &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
     }},
    {"cuModuleUnload, loaded earlier", [] { cuModuleUnload(loaded_while_idle); }},
};

int try_out(const Candidate& candidate) {
  int* stop = nullptr;
  int* one = nullptr;
  if (cudaMalloc(&stop, sizeof *stop) != cudaSuccess) return 1;
  cudaMemset(stop, 0, sizeof *stop);
  cudaMallocHost(&one, sizeof *one);
  *one = 1;
  cudaStream_t streams[3] = {};
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  auto [running, copying, capturing] = streams;
  cuCtxGetCurrent(&context);
  cuModuleLoadData(&loaded_while_idle, empty_ptx);
  persistent<<<1, 1>>>(one);
  cudaDeviceSynchronize();

  persistent<<<1, 1, 0, running>>>(stop);
  cudaStreamBeginCapture(capturing, cudaStreamCaptureModeRelaxed);
  std::atomic<bool> has_returned{false};
  std::thread profiler([&] {
    cuCtxSetCurrent(context);
    candidate.call();
    has_returned = true;
  });
  std::this_thread::sleep_for(std::chrono::seconds(1));
  const bool waits = !has_returned;
  const auto start = std::chrono::steady_clock::now();
  cudaMemcpyAsync(stop, one, sizeof *one, cudaMemcpyHostToDevice, copying);
  cudaStreamSynchronize(running);
  const bool hangs = std::chrono::steady_clock::now() - start > std::chrono::seconds(1);
  profiler.join();
  cudaGraph_t graph = nullptr;
  const bool breaks = cudaStreamEndCapture(capturing, &graph) != cudaSuccess;
  const auto word = [](bool yes) { return yes ? "yes" : "no"; };
  std::printf("%-32s%-12s%-19s%s\n", candidate.name, word(waits), word(hangs), word(breaks));
  return std::fflush(stdout);
}

}  // namespace

int main() {
  std::printf("%-32s%-12s%-19s%s\n", "Call", "Waits", "Hangs the program", "Ends the capture");
  static_cast<void>(std::fflush(stdout));
  for (const Candidate& candidate : candidates) {
    if (fork() == 0) _exit(try_out(candidate));
    int status = 0;
    wait(&status);
    if (status == 0) continue;
    static_cast<void>(std::fputs("waits: this needs an NVIDIA GPU\n", stderr));
    return 1;
  }
}
