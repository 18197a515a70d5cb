// gpu_child SCENARIO: the scenarios that need their own process. Each saves its session as
// session.json.
#include <autokernel/profile.hpp>

#include "gpu/kernels.hpp"
#include "gpu/libraries.hpp"
#include "gpu/scratch.hpp"
#include "support/snapshot_file.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <thread>

namespace gpu_test {
namespace {

constexpr unsigned time_limit_s = 30;

void run_ops(int calls) {
  for (int call = 0; call < calls; ++call) {
    const autokernel::OpRange range("op");
    run_masked(100);
  }
}

bool finish(autokernel::Session& session) {
  return autokernel::save(session.stop(), "session.json");
}

/// The launch is the process's first CUDA call, and no range comes before it.
bool first_kernel(bool cupti) {
  autokernel::SessionOptions options;
  options.cupti = cupti;
  autokernel::Session session{options};
  run_masked(100);
  return finish(session);
}

bool inner_session() {
  run_ops(1);
  autokernel::Session session;
  run_ops(2);
  const bool saved = finish(session);
  run_ops(4);
  return saved;
}

bool reset_inside_session() {
  autokernel::Session session;
  run_ops(2);
  if (cudaDeviceSynchronize() != cudaSuccess || cudaDeviceReset() != cudaSuccess) return false;
  run_ops(3);
  return finish(session);
}

bool reset_between_sessions() {
  autokernel::Session before;
  run_ops(2);
  static_cast<void>(before.stop());
  if (cudaDeviceReset() != cudaSuccess) return false;
  autokernel::Session after;
  run_ops(3);
  return finish(after);
}

bool fork_and_exit() {
  run_ops(2);
  const pid_t child = fork();
  if (child == 0) {
    alarm(time_limit_s / 2);
    std::exit(0);  // not _exit: the exit handlers are what is being tested
  }
  int status = -1;
  const bool exited = child > 0 && waitpid(child, &status, 0) == child && status == 0;
  run_ops(1);
  return exited;
}

/// Forks before CUDA has started, so that the child can use it.
bool fork_and_launch() {
  const pid_t child = fork();
  if (child == 0) {
    alarm(time_limit_s / 2);
    run_ops(2);
    _exit(cudaDeviceSynchronize() == cudaSuccess ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/// Subscribes as another tool would. CUPTI returns 39 if it already has a subscriber.
bool subscribe_to_cupti() {
  using Callback = void (*)(void*, int, unsigned, const void*);
  void* subscriber = nullptr;
  const Callback ignore = [](void*, int, unsigned, const void*) {};
  return cupti_function<int(void**, Callback, void*)>("cuptiSubscribe")(&subscriber, ignore,
                                                                        nullptr) == 0;
}

bool session_of(int calls) {
  autokernel::Session session;
  run_ops(calls);
  return finish(session);
}

bool included_only() {
  run_ops(1);
  return loaded_cupti() == nullptr && subscribe_to_cupti();
}

/// If run as root, drops its privileges until the profile has been taken.
bool unprivileged() {
  constexpr uid_t nobody = 65534;
  const uid_t user = geteuid();
  if (user == 0 && seteuid(nobody) != 0) return false;
  autokernel::Session session;
  run_ops(2);
  static_cast<void>(session.stop());
  return seteuid(user) == 0 && finish(session);
}

bool fault() {
  autokernel::Session session;
  run_ops(2);
  static_cast<void>(session.snapshot());
  run_faulting();
  const bool saved = finish(session);
  // The error is still pending for the program, and would fail the check in main().
  _exit(saved && cudaDeviceSynchronize() == cudaErrorIllegalAddress ? 0 : 1);
}

enum class Launched : std::uint8_t { before_any_session, between_sessions, inside_session };

/// Runs a session while a kernel waits for a copy that comes only after the session has stopped.
/// Unless the kernel is launched before any session, the program also creates a graph.
bool persistent_kernel(Launched when, bool cupti) {
  bool ok = true;
  const auto call = [&](cudaError_t status) { ok &= status == cudaSuccess; };
  cudaStream_t streams[2] = {};
  for (auto& stream : streams) call(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  auto [persistent, other] = streams;
  void* gate = nullptr;
  call(cudaMalloc(&gate, sizeof(int)));
  call(cudaMemset(gate, 0, sizeof(int)));
  run_masked(100, other);  // loading a kernel may itself wait, so that is done first
  call(cudaDeviceSynchronize());
  if (when != Launched::before_any_session) {
    cudaGraph_t graph = nullptr;
    call(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal));
    call(cudaStreamEndCapture(other, &graph));
  }
  if (when == Launched::between_sessions) static_cast<void>(autokernel::Session{}.stop());
  if (when != Launched::inside_session) run_gated(static_cast<int*>(gate), persistent);

  autokernel::SessionOptions options;
  options.cupti = cupti;
  autokernel::Session session{options};
  if (when == Launched::inside_session) run_gated(static_cast<int*>(gate), persistent);
  run_masked(100, other);
  call(cudaStreamSynchronize(other));
  ok &= finish(session);

  const int open = 1;
  ok &= cudaStreamQuery(persistent) == cudaErrorNotReady;  // otherwise the kernel timed out
  call(cudaMemcpyAsync(gate, &open, sizeof open, cudaMemcpyHostToDevice, other));
  call(cudaStreamSynchronize(persistent));
  return ok;
}

/// The loaded library acts on AUTOKERNEL_PROFILE, which was not set when the program started.
bool library_with_profile(bool beside_kernel) {
  cudaStream_t streams[2] = {};
  for (auto& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  void* gate = nullptr;
  cudaMalloc(&gate, sizeof(int));
  cudaMemset(gate, 0, sizeof(int));
  cudaDeviceSynchronize();
  if (beside_kernel) run_gated(static_cast<int*>(gate), streams[0]);
  setenv("AUTOKERNEL_PROFILE", "run.json", 1);
  if (dlopen((program_folder() / "libgpu_sessions.so").c_str(), RTLD_NOW) == nullptr) return false;
  const bool still_runs = cudaStreamQuery(streams[0]) == cudaErrorNotReady;
  const int open = 1;
  cudaMemcpyAsync(gate, &open, sizeof open, cudaMemcpyHostToDevice, streams[1]);
  run_masked(100, streams[1]);
  return still_runs == beside_kernel && cudaDeviceSynchronize() == cudaSuccess;
}

std::atomic<bool> must_halt{false};
std::atomic<bool> has_halted{false};

[[noreturn]] void run_until(void (*end)()) {
  std::atomic<int> calls{0};
  std::thread([&calls, end] {
    wait_until([&] { return calls >= 1000; });
    end();
  }).detach();
  for (; !must_halt; ++calls) run_ops(1);
  has_halted = true;
  for (;;) pause();
}

/// Even without a session, the CUDA runtime often crashes a thread that keeps launching while
/// another exits, so an exit handler halts it. That handler is registered before the context
/// exists, so it runs after our last read of the GPU.
[[noreturn]] void exit_from_thread() {
  static_cast<void>(std::atexit([] {
    must_halt = true;
    wait_until([] { return has_halted.load(); });
  }));
  run_until([] { std::exit(0); });
}

void kill_after_snapshot() {
  wait_for_snapshot("run.json", R"("short_name":)");
  wait_for_snapshot("run.json", R"("exact":false)");
  kill(getpid(), SIGKILL);
}

bool resets_under_snapshots() {
  for (int round = 0; round < 2; ++round) {
    run_ops(2);
    if (cudaDeviceReset() != cudaSuccess) return false;
  }
  return true;
}

/// Exits with launches queued, and with an open session that began before the context existed.
[[noreturn]] void exit_in_session() {
  autokernel::SessionOptions options;
  options.snapshot_path = "session.json";
  const autokernel::Session session{options};
  run_ops(3);
  std::exit(0);
}

bool run(const std::string& scenario) {
  if (scenario == "exit-in-session") exit_in_session();
  if (scenario == "first-kernel") return first_kernel(true);
  if (scenario == "first-kernel-untraced") return first_kernel(false);
  if (scenario == "inner-session") return inner_session();
  if (scenario == "reset-inside") return reset_inside_session();
  if (scenario == "reset-between") return reset_between_sessions();
  if (scenario == "library") return library_with_profile(false);
  if (scenario == "library-beside-kernel") return library_with_profile(true);
  if (scenario == "fork") return fork_and_exit();
  if (scenario == "fork-and-launch") return fork_and_launch();
  if (scenario == "included-only") return included_only();
  if (scenario == "held")
    return cudaFree(nullptr) == cudaSuccess && subscribe_to_cupti() && session_of(2);
  if (scenario == "let-go") return session_of(2) && subscribe_to_cupti();
  if (scenario == "unprivileged") return unprivileged();
  if (scenario == "fault") return fault();
  for (const bool cupti : {true, false}) {
    const std::string end = cupti ? "" : "-untraced";
    if (scenario == "kernel-before" + end)
      return persistent_kernel(Launched::before_any_session, cupti);
    if (scenario == "kernel-between" + end)
      return persistent_kernel(Launched::between_sessions, cupti);
    if (scenario == "kernel-inside" + end)
      return persistent_kernel(Launched::inside_session, cupti);
  }
  if (scenario == "exit-from-thread") exit_from_thread();
  if (scenario == "killed") run_until(kill_after_snapshot);
  if (scenario == "resets") return resets_under_snapshots();
  if (scenario != "no-session") return false;
  run_ops(3);  // and returns without waiting for them
  return true;
}

}  // namespace
}  // namespace gpu_test

int main(int argc, char** argv) {
  alarm(gpu_test::time_limit_s);  // a hang fails one case, not the whole test program
  return argc == 2 && gpu_test::run(argv[1]) && cudaGetLastError() == cudaSuccess ? 0 : 1;
}
