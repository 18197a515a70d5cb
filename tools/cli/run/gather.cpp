#include "cli/run/gather.hpp"

#include "cli/failure.hpp"
#include "cli/import/load.hpp"

#include <autokernel/detail/process/forked_launches.hpp>
#include <autokernel/detail/session/profile_file.hpp>

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace command {
namespace {

using autokernel::detail::has_work;
using inject::ClientSlot;
using inject::ControlBlock;

/// One that has ended or called exec may still have its pid, but no longer maps the board.
bool has_slot(pid_t pid) {
  std::FILE* maps = std::fopen(("/proc/" + std::to_string(pid) + "/maps").c_str(), "re");
  if (maps == nullptr) return pid > 0 && kill(pid, 0) == 0;
  bool has_control_block = false;
  for (char line[8192]; !has_control_block && std::fgets(line, sizeof line, maps) != nullptr;)
    has_control_block = std::strstr(line, "/board\n") != nullptr;
  static_cast<void>(std::fclose(maps));
  return has_control_block;
}

std::string why_not_whole(const ClientSlot& slot, bool has_snapshot) {
  const std::string process = "Process " + std::to_string(slot.pid);
  const std::string loss = has_snapshot ? ", so all after its last snapshot is missing. "
                                        : ", so any kernels of it are missing. ";
  if (slot.write_error != 0) {
    return process + " could not write its profile (" +
           std::strerror(static_cast<int>(slot.write_error.load())) + ')' + loss +
           "Set TMPDIR to a folder with room.";
  }
  if (has_slot(slot.pid))
    return process + " did not answer" + loss + "It may be stopped, or in a debugger.";
  return process + " was killed, crashed or called exec" + loss +
         "Let it exit, or end the window first with --duration or --toggle-on.";
}

}  // namespace

Gatherer::Gatherer(bool is_open, int toggle_signal, bool keeps_timeline) {
  const char* given = std::getenv("TMPDIR");
  const std::string parent = given != nullptr && *given == '/' ? given : "/tmp";
  folder_ = parent + "/autokernel-XXXXXX";
  if (mkdtemp(folder_.data()) != nullptr) control_ = ControlBlock::open(folder_, O_CREAT);
  if (control_ == nullptr) {
    const std::string cause = std::strerror(errno);
    unlink((folder_ + "/board").c_str());
    rmdir(folder_.c_str());
    throw Failure("cannot make a temporary folder in " + parent + ": " + cause +
                  ". Set TMPDIR to a folder with room.");
  }
  control_->launcher = getpid();
  control_->toggle_signal = toggle_signal;
  control_->keeps_timeline = keeps_timeline;
  control_->is_open = is_open ? 1 : 0;
}

Gatherer::~Gatherer() {
  control_->is_over = 1;
  if (DIR* files = opendir(folder_.c_str())) {
    while (const dirent* file = readdir(files)) unlinkat(dirfd(files), file->d_name, 0);
    closedir(files);
  }
  rmdir(folder_.c_str());
}

std::uint32_t Gatherer::slots_taken() const {
  return std::min(control_->taken.load(), ControlBlock::capacity);
}

void Gatherer::set_window(bool is_open, std::chrono::milliseconds timeout,
                          const std::function<void()>& meanwhile) {
  control_->is_open = is_open ? 1 : 0;
  const std::uint32_t call = ++control_->call;
  inject::wake_all(control_->call);
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (std::uint32_t number = 0; number < slots_taken(); ++number) {
    const ClientSlot& slot = control_->slots[number];
    while (slot.answered != call && slot.is_finished == 0 && has_slot(slot.pid) &&
           std::chrono::steady_clock::now() < deadline) {
      usleep(10'000);
      meanwhile();
    }
  }
}

Gathered Gatherer::gather() const {
  Gathered all;
  all.any_joined = slots_taken() != 0;
  for (std::uint32_t number = 0; number < slots_taken(); ++number) gather_slot(number, all);
  if (const std::uint32_t forked = control_->forked; forked != 0) {
    all.is_partial = true;
    all.problems.push_back(autokernel::detail::ForkedLaunches::warning(forked));
  }
  if (control_->taken > ControlBlock::capacity) {
    all.is_partial = true;
    all.problems.push_back(
        "Only the first " + std::to_string(ControlBlock::capacity) +
        " processes that started CUDA were profiled. Run a part of the program at a time.");
  }
  return all;
}

void Gatherer::gather_slot(std::uint32_t number, Gathered& all) const {
  const ClientSlot& slot = control_->slots[number];
  const bool is_whole = slot.is_whole != 0;
  if (!is_whole) {
    const std::int32_t rank = slot.rank;
    all.lost.push_back({slot.pid, rank < 0 ? std::nullopt : std::optional<std::uint32_t>(rank)});
  }
  const std::string path = ControlBlock::profile_path(folder_, number);
  if (access(path.c_str(), F_OK) != 0) {
    all.is_partial |= !is_whole;
    if (!is_whole) all.problems.push_back(why_not_whole(slot, false));
    return;
  }
  autokernel::Profile profile = load_profile(path, false);
  // Helpers, such as a compiler's workers, start CUDA only to ask about the GPU, and are killed.
  if (profile.run.gpu.empty() && profile.source == "cupti" && !has_work(profile)) return;
  profile.run.partial = !is_whole;
  all.is_partial |= !is_whole;
  if (!is_whole) profile.warnings.insert(profile.warnings.begin(), why_not_whole(slot, true));
  if (has_work(profile)) return all.processes.push_back({slot.pid, std::move(profile)});
  all.problems.insert(all.problems.end(), profile.warnings.begin(), profile.warnings.end());
}

}  // namespace command
