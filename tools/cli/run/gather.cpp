#include "cli/run/gather.hpp"

#include "cli/failure.hpp"
#include "cli/import/load.hpp"

#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/process/forked_launches.hpp>
#include <autokernel/detail/session/profile_file.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <utility>

namespace command {
namespace {

using autokernel::detail::has_work;
using inject::ClientSlot;
using inject::ControlBlock;

/// A process that has exited or called exec may still have its pid, but no longer maps the control
/// block.
bool is_still_client(pid_t pid) {
  std::FILE* maps = std::fopen(fmt::format("/proc/{}/maps", pid).c_str(), "re");
  if (maps == nullptr) return pid > 0 && kill(pid, 0) == 0;
  const std::string suffix = fmt::format("{}\n", ControlBlock::file_name);
  bool has_control_block = false;
  for (char line[8192]; !has_control_block && std::fgets(line, sizeof line, maps) != nullptr;)
    has_control_block = std::strstr(line, suffix.c_str()) != nullptr;
  static_cast<void>(std::fclose(maps));
  return has_control_block;
}

std::string why_incomplete(const ClientSlot& slot, bool has_snapshot) {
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

}  // namespace

Gatherer::Gatherer(bool is_open, int toggle_signal, bool keeps_timeline) {
  const char* given = std::getenv("TMPDIR");
  const std::string parent = given != nullptr && *given == '/' ? given : "/tmp";
  folder_ = parent + "/autokernel-XXXXXX";
  if (mkdtemp(folder_.data()) != nullptr) control_ = ControlBlock::open(folder_, O_CREAT);
  if (control_ == nullptr) {
    const std::string cause = std::strerror(errno);
    unlink((folder_ + ControlBlock::file_name).c_str());
    rmdir(folder_.c_str());
    throw Failure(fmt::format(
        "cannot make a temporary folder in {}: {}. Set TMPDIR to a folder with free space.", parent,
        cause));
  }
  control_->launcher = getpid();
  control_->toggle_signal = toggle_signal;
  control_->keeps_timeline = keeps_timeline;
  control_->is_recording = is_open ? 1 : 0;
}

Gatherer::~Gatherer() {
  control_->is_over = 1;
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::uint32_t Gatherer::used_slots() const {
  return std::min(control_->clients.load(), ControlBlock::capacity);
}

void Gatherer::set_window(bool is_open, std::chrono::milliseconds timeout,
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

Gathered Gatherer::gather() const {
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

void Gatherer::gather_client(std::uint32_t number, Gathered& all) const {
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

}  // namespace command
