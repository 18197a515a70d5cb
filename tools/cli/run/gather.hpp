// The launcher's side of the control block: switching recording, and collecting the profiles.
#pragma once

#include "cli/failure.hpp"
#include "cli/import/load.hpp"
#include "cli/run/run.hpp"
#include "inject/control_block.hpp"

#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/names/text.hpp>
#include <autokernel/detail/process/forked_launches.hpp>
#include <autokernel/detail/session/profile_file.hpp>
#include <autokernel/model/profile.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace command {

using autokernel::detail::has_work;
using inject::ClientSlot;
using inject::ControlBlock;

struct ProcessProfile {
  pid_t pid;
  autokernel::Profile profile;
};

struct LostProcess {
  pid_t pid;
  std::optional<std::uint32_t> rank;
};

struct Gathered {
  std::vector<ProcessProfile> processes;  ///< those that recorded something
  std::vector<std::string> problems;      ///< the warnings of processes that recorded nothing
  std::vector<LostProcess> lost;          ///< processes that did not save a complete profile
  bool has_clients = false;
  bool is_partial = false;
};

/// A process that has exited or called exec may still have its pid, but no longer maps the control
/// block.
inline bool is_still_client(pid_t pid) {
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  if (!maps) return pid > 0 && kill(pid, 0) == 0;
  for (std::string line; std::getline(maps, line);) {
    if (autokernel::detail::names::ends_with(line, ControlBlock::file_name)) return true;
  }
  return false;
}

inline std::string why_incomplete(const ClientSlot& slot, bool has_snapshot) {
  const auto message = [&](std::string_view cause, const char* remedy) {
    return fmt::format("Process {} {}, so {} missing. {}", slot.pid.load(), cause,
                       has_snapshot ? "all after its last snapshot is" : "its kernels are", remedy);
  };
  if (const auto error = static_cast<int>(slot.write_error.load()); error != 0) {
    return message(fmt::format("could not write its profile ({})", std::strerror(error)),
                   "Set TMPDIR to a folder with free space.");
  }
  if (is_still_client(slot.pid))
    return message("did not respond", "It may be stopped, or in a debugger.");
  return message("was killed, crashed or called exec",
                 "Let it exit, or end the window first with --duration or --toggle-on.");
}

/// Owns the temporary folder that holds the control block and the clients' profiles.
class Gatherer {
 public:
  Gatherer(const RunOptions& options, int toggle_signal) {
    const char* given = std::getenv("TMPDIR");
    const std::string parent = given != nullptr && *given == '/' ? given : "/tmp";
    folder_ = parent + "/autokernel-XXXXXX";
    if (mkdtemp(folder_.data()) != nullptr) control_ = ControlBlock::open(folder_, O_CREAT);
    if (control_ == nullptr) {
      const std::string cause = std::strerror(errno);
      unlink((folder_ + ControlBlock::file_name).c_str());
      rmdir(folder_.c_str());
      throw Failure(fmt::format(
          "cannot make a temporary folder in {}: {}. Set TMPDIR to a folder with free space.",
          parent, cause));
    }
    control_->launcher = getpid();
    control_->toggle_signal = toggle_signal;
    control_->keeps_timeline = options.timeline;
    control_->keeps_warmup = options.keeps_warmup;
    control_->counts_lines = options.lines;
    control_->samples_stalls = options.stalls;
    control_->is_recording = !options.delay_seconds && toggle_signal == 0 ? 1 : 0;
  }

  ~Gatherer() {
    control_->is_over = 1;
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  Gatherer(const Gatherer&) = delete;
  Gatherer& operator=(const Gatherer&) = delete;

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] bool is_recording() const { return control_->is_recording != 0; }

  /// Opens or closes the recording window, and waits up to `timeout` for each live client to handle
  /// that and write its profile. Calls `while_waiting` every 10 ms.
  void set_window(bool is_open, std::chrono::milliseconds timeout,
                  const std::function<void()>& while_waiting) {
    control_->is_recording = is_open ? 1 : 0;
    const std::uint32_t request = ++control_->request;
    inject::wake_all(control_->request);
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    for (std::uint32_t number = 0; number < used_slots(); ++number) {
      const ClientSlot& slot = control_->slots[number];
      while (slot.last_request != request && slot.is_finished == 0 && is_still_client(slot.pid) &&
             std::chrono::steady_clock::now() < deadline) {
        usleep(10'000);
        while_waiting();
      }
    }
  }

  [[nodiscard]] Gathered gather() const {
    Gathered all;
    all.has_clients = used_slots() != 0;
    for (std::uint32_t number = 0; number < used_slots(); ++number) gather_client(number, all);
    if (const std::uint32_t forked = control_->forked; forked != 0) {
      all.is_partial = true;
      all.problems.push_back(autokernel::detail::ForkedLaunches::warning(forked));
    }
    if (control_->clients > ControlBlock::capacity) {
      all.is_partial = true;
      all.problems.push_back(
          fmt::format("Only the first {} processes that started CUDA were profiled. Run a part of "
                      "the program at a time.",
                      ControlBlock::capacity));
    }
    return all;
  }

 private:
  [[nodiscard]] std::uint32_t used_slots() const {
    return std::min(control_->clients.load(), ControlBlock::capacity);
  }

  void gather_client(std::uint32_t number, Gathered& all) const {
    const ClientSlot& slot = control_->slots[number];
    const bool is_complete = slot.is_complete != 0;
    if (!is_complete) {
      const std::int32_t rank = slot.rank;
      all.lost.push_back({slot.pid, rank < 0 ? std::nullopt : std::optional<std::uint32_t>(rank)});
    }
    const std::string path = ControlBlock::profile_path(folder_, number);
    if (access(path.c_str(), F_OK) != 0) {
      all.is_partial |= !is_complete;
      if (!is_complete) all.problems.push_back(why_incomplete(slot, false));
      return;
    }
    autokernel::Profile profile = load_profile(path, false);
    // Ignore helper processes, such as a compiler's workers, that only query the GPU and are then
    // killed.
    if (profile.run.gpu.empty() && profile.source == "cupti" && !has_work(profile)) return;
    profile.run.partial = !is_complete;
    all.is_partial |= !is_complete;
    if (!is_complete) profile.warnings.insert(profile.warnings.begin(), why_incomplete(slot, true));
    if (has_work(profile)) return all.processes.push_back({slot.pid, std::move(profile)});
    all.problems.insert(all.problems.end(), profile.warnings.begin(), profile.warnings.end());
  }

  std::string folder_;
  ControlBlock* control_ = nullptr;
};

}  // namespace command
