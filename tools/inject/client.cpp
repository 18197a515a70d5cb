#include "inject/client.hpp"

#include "inject/control_block.hpp"
#include "inject/lines/interceptor.hpp"
#include "inject/nvtx.hpp"
#include "inject/pytorch/python_hooks.hpp"
#include "inject/recording.hpp"
#include "inject/sudden_exit.hpp"

#include <autokernel/detail/base/digits.hpp>
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/base/write_file.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/json/profile_writer.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/session/profile_path.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace inject {
namespace {

namespace ak = autokernel::detail;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

std::atomic<pid_t> own_pid{0};
std::atomic<ControlBlock*> mapped_control_block{nullptr};  // a forked child still maps it

/// Never destroyed.
class Client {
 public:
  Client(ControlBlock& control, std::uint32_t number, const std::string& folder)
      : control_(control),
        slot_(control.slots[number]),
        path_(ControlBlock::profile_path(folder, number)) {
    self = this;
    slot_.is_complete = 1;
    const auto rank = ak::parse_digits<std::uint32_t>(ak::launcher_rank().value_or(""));
    slot_.rank = rank ? static_cast<std::int32_t>(*rank) : -1;
    slot_.pid = getpid();
    if (control.keeps_timeline) Recording::instance().keep_timeline();
    if (control.keeps_warmup) Recording::instance().keep_warmup();
    lines::intercept(control.counts_lines, control.samples_stalls);
  }

  void start() {
    ak::store_shared(ak::process_state().on_profiler_toggle, switch_profiler);
    // CUDA may be starting inside the program's own Session, which then holds the recorder's lock.
    const bool may_be_nested = ak::load_shared(ak::process_state().recording) != 0;
    if (!may_be_nested && control_.is_recording != 0) open_window(true);
    relay_toggle();

    pthread_t thread{};
    if (!ak::start_thread(thread, serve, this)) {
      Recording::instance().set_window(false);
      return ak::warn(
          "This process is not profiled, as a thread could not be started. Raise the limit (ulimit "
          "-u).");
    }
    pthread_detach(thread);
    static_cast<void>(std::atexit(finish_before_exit));
    on_sudden_exit(finish_before_exit);
    if (may_be_nested) wait_for_change(has_started_, 0, 250ms);
    adopt_open_ranges();
    pytorch::hook_python_late();
  }

 private:
  static void switch_profiler(bool on) {
    on ? Recording::instance().start() : Recording::instance().stop();
  }

  /// Forwards the toggle signal to the launcher, unless the program handles it. The launcher
  /// started the program with the signal ignored, so that it cannot kill any process.
  void relay_toggle() const {
    struct sigaction action{};
    if (control_.toggle_signal == 0 || sigaction(control_.toggle_signal, nullptr, &action) != 0 ||
        action.sa_handler != SIG_IGN) {
      return;
    }
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int signal) {
      const int callers_errno = errno;
      if (self->can_signal_launcher_ && !self->is_over())
        sigqueue(self->control_.launcher, signal, sigval{});
      errno = callers_errno;
    };
    sigaction(control_.toggle_signal, &action, nullptr);
  }

  /// The caller may be a signal handler on a thread that holds any lock, so our own thread does the
  /// work. This waits up to 25 s for it, because it may have to wait for the GPU.
  static void finish_before_exit() {
    if (is_forked()) return;
    self->is_exiting_ = true;
    for (int tries = 0; tries < 500 && self->slot_.is_finished == 0; ++tries) {
      wake_all(self->control_.request);
      wait_for_change(self->slot_.is_finished, 0, 50ms);
    }
  }

  static void* serve(void* client) {
    static_cast<Client*>(client)->serve();
    return nullptr;
  }

  /// Handles the launcher's requests, and writes snapshots between them in case the process is
  /// killed. Snapshots are 1 to 30 s apart, so that they take about 1% of the time at most.
  void serve() {
    const auto milliseconds = [](Clock::duration time) {
      return std::max(std::chrono::ceil<std::chrono::milliseconds>(time), 0ms);
    };
    std::uint32_t request = control_.request;
    handle_request(true);
    slot_.last_request = request;
    has_started_ = 1;
    wake_all(has_started_);
    for (auto due = Clock::now() + 1s; !is_over();) {
      wait_for_change(control_.request, request, milliseconds(due - Clock::now()));
      if (is_exiting_) return finish();
      const auto began = Clock::now();
      if (request == control_.request && began < due) continue;
      request = control_.request;
      handle_request(false);
      slot_.last_request = request;
      due = Clock::now() + std::clamp<Clock::duration>(100 * (Clock::now() - began), 1s, 30s);
    }
    lines::finish();
    Recording::instance().set_window(false);
    finish();
  }

  /// A killed launcher cannot set the flag, so this also checks that it is alive.
  [[nodiscard]] bool is_over() const {
    return control_.is_over != 0 ||
           (can_signal_launcher_ && kill(control_.launcher, 0) != 0 && errno == ESRCH);
  }

  void open_window(bool is_passive) {
    slot_.is_complete = 0;
    Recording::instance().set_window(true, is_passive);
  }

  void handle_request(bool is_first) {
    if (control_.is_recording != 0) {
      open_window(is_first);
      if (!is_first) write_profile();
    } else if (slot_.is_complete == 0) {
      lines::finish();
      Recording::instance().set_window(false);
      slot_.is_complete = write_profile() ? 1 : 0;
    }
  }

  void finish() {
    lines::finish();
    Recording::instance().finish();
    if (slot_.is_complete == 0) slot_.is_complete = write_profile() ? 1 : 0;
    slot_.is_finished = 1;
    wake_all(slot_.is_finished);
  }

  bool write_profile() {
    if (is_over()) return false;
    const int error = ak::write_file(path_, ak::to_json(Recording::instance().snapshot(false)));
    slot_.write_error = static_cast<std::uint32_t>(error);
    return error == 0;
  }

  static inline Client* self = nullptr;

  ControlBlock& control_;
  ClientSlot& slot_;
  const std::string path_;
  const bool can_signal_launcher_ = kill(control_.launcher, 0) == 0;
  AtomicU32 has_started_{0};
  std::atomic<bool> is_exiting_{false};
};

}  // namespace

void mark_process() {
  pid_t none = 0;
  own_pid.compare_exchange_strong(none, getpid());
}

bool is_forked() { return own_pid != 0 && own_pid != getpid(); }

void report_forked_process() {
  if (ControlBlock* control = mapped_control_block) ++control->forked;
}

bool join_run() {
  const char* folder = std::getenv(folder_variable);
  if (folder == nullptr) return false;
  static std::atomic<bool> has_joined{false};
  if (has_joined.exchange(true)) return true;
  mark_process();
  ControlBlock* control = ControlBlock::open(folder);
  if (control == nullptr) {
    ak::warn(
        fmt::format("Process {} is not profiled, as it cannot open {}. It must be on the machine "
                    "of `autokernel run`, and start CUDA before that ends.",
                    getpid(), folder));
    return true;
  }
  mapped_control_block = control;
  if (const std::uint32_t number = control->clients++; number < ControlBlock::capacity) {
    (new Client(*control, number, folder))->start();
  }
  return true;
}

}  // namespace inject
