// gpu_child SCENARIO: what needs a process of its own. A session is saved as session.json.
#include <autokernel/profile.hpp>

#include "gpu/kernels.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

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

bool run(const std::string& scenario) {
  if (scenario == "first-kernel") return first_kernel(true);
  if (scenario == "first-kernel-untraced") return first_kernel(false);
  if (scenario == "inner-session") return inner_session();
  if (scenario == "reset-inside") return reset_inside_session();
  if (scenario == "reset-between") return reset_between_sessions();
  if (scenario == "fork") return fork_and_exit();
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
