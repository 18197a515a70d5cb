// The functions that the injection library exports: to CUDA, to NVTX and to the program.
#include "inject/client.hpp"
#include "inject/nvtx.hpp"
#include "inject/pytorch/python_hooks.hpp"
#include "inject/recording.hpp"

#include <autokernel/detail/json/save_profile.hpp>
#include <autokernel/detail/session/profile_path.hpp>

#include <unistd.h>

#include <atomic>

namespace {

using inject::Recording;

/// Its address is the domain of `autokernel_push`. Null would be NVTX's default domain.
const char own_domain = 0;

bool can_record() {
  inject::mark_process();
  if (!inject::is_forked()) return true;
  autokernel::detail::warn(
      "Nothing is recorded in a process forked after profiling began. Start workers with spawn, or "
      "before that.");
  return false;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// The CUDA driver calls this during its initialisation.
int InitializeInjection() {
  static std::atomic<pid_t> reported{0};  // each object with emulated kernels calls this too
  if (inject::is_forked() && reported.exchange(getpid()) == getpid()) return 1;
  if (can_record()) {
    inject::join_run();
  } else {
    inject::report_forked_process();
  }
  return 1;
}

int InitializeInjectionNvtx2(inject::nvtx::GetTable get_table) {
  return inject::attach_to_nvtx(get_table) ? 1 : 0;
}

int InitializeInjectionNvtxExtension(const inject::nvtx::Extension* extension) {
  inject::attach_to_nvtx_extension(*extension);
  return 1;
}

void autokernel_start() {
  if (!can_record()) return;
  const bool is_under_run = inject::join_run();
  Recording::instance().start();
  if (!is_under_run) Recording::instance().set_window(true);
  inject::adopt_open_ranges();
}

void autokernel_stop() {
  if (!can_record()) return;
  const bool is_under_run = inject::join_run();
  Recording::instance().stop();
  if (!is_under_run) Recording::instance().set_window(false);
}

void autokernel_step() {
  if (!inject::is_forked()) Recording::instance().step();
}

void autokernel_push(const char* name) {
  inject::push_range(&own_domain, name != nullptr ? name : "");
}

void autokernel_pop() { inject::pop_range(&own_domain); }

int autokernel_save(const char* path) {
  namespace ak = autokernel::detail;
  if (!can_record()) return 0;
  const std::string own = path != nullptr && *path != '\0' ? ak::own_profile_path(path) : "";
  return ak::write_profile(Recording::instance().snapshot(true), own) ? 1 : 0;
}

// These two are private to the Python package.

int autokernel_python_functions(pytorch::PyObject* module) {
  return pytorch::add_python_functions(module) ? 1 : 0;
}

/// Outside `autokernel run`, makes the next start begin a new profile.
void autokernel_python_reset() {
  if (can_record() && !inject::join_run()) Recording::instance().forget_start();
}
}
#pragma GCC visibility pop
