// lint flags: -DINSTALLED_INJECT_DIR=""
#include "cli/run/run.hpp"

#include "cli/failure.hpp"
#include "cli/run/child.hpp"
#include "cli/run/gather.hpp"
#include "cli/run/output_files.hpp"

#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/base/write_file.hpp>
#include <common/merge.hpp>

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>

namespace command {
namespace {

namespace ak = autokernel::detail;
namespace fs = std::filesystem;
using namespace std::chrono_literals;
using autokernel::Profile;
using Clock = std::chrono::steady_clock;
using Report = std::function<void(const Profile&)>;

/// Longer than a session's own wait for the GPU.
constexpr std::chrono::milliseconds window_timeout = 60s;

/// Names the program, and its script if it has one. Other arguments may contain secrets.
std::string title_of(const std::vector<std::string>& program) {
  const auto name = [](const fs::path& path) { return path.filename().string(); };
  for (std::size_t i = 1; i < program.size(); ++i) {
    if (std::error_code ignored; fs::is_regular_file(program[i], ignored))
      return fmt::format("{} {}", name(program[0]), name(program[i]));
  }
  return name(program[0]);
}

void set_environment(const std::string& library, const std::string& folder) {
  for (const char* name : {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"}) {
    const char* other = std::getenv(name);
    if (other != nullptr && *other != '\0' && std::getenv(inject::folder_variable) == nullptr) {
      throw Failure(
          fmt::format("{} names another tool ({}), and CUDA supports only one at a time. Run "
                      "without that tool, or unset it.",
                      name, other));
    }
    setenv(name, library.c_str(), 1);
  }
  setenv("AUTOKERNEL_LIBRARY", library.c_str(), 1);
  setenv(inject::folder_variable, folder.c_str(), 1);
}

/// Makes Python run our sitecustomize, which is beside the library.
void hook_python(const std::string& library) {
  std::string path = fs::path(library).replace_filename("_startup");
  if (const char* users = std::getenv("PYTHONPATH"); users != nullptr && *users != '\0')
    path += fmt::format(":{}", users);
  setenv("PYTHONPATH", path.c_str(), 1);
}

/// Merges the processes' profiles. Those of one rank ran the same steps, which count once.
Profile combined(const std::vector<const Profile*>& parts, const Gathered& gathered) {
  Profile profile = *parts.front();
  if (parts.size() > 1) {
    ak::Merger merger;
    std::map<std::vector<std::uint32_t>, std::uint64_t> steps;
    for (const Profile* part : parts) {
      merger.add(*part);
      steps[part->run.ranks] = std::max(steps[part->run.ranks], part->run.iterations);
    }
    profile = std::move(merger).result();
    if (steps.size() > 1)
      steps.erase(std::vector<std::uint32_t>{});  // such as torchrun itself, which has no rank
    profile.run.iterations = 0;
    for (const auto& [ranks, count] : steps) profile.run.iterations += count;
  }
  profile.run.partial |= gathered.is_partial;
  profile.warnings.insert(profile.warnings.end(), gathered.problems.begin(),
                          gathered.problems.end());
  return profile;
}

class Run {
 public:
  /// `files` is null without -o.
  Run(const RunOptions& options, OutputFiles* files, const Report& report, int toggle_signal)
      : options_(options),
        files_(files),
        report_(report),
        toggle_signal_(toggle_signal),
        gatherer_(options, toggle_signal) {}

  [[nodiscard]] const std::string& folder() const { return gatherer_.folder(); }
  [[nodiscard]] bool has_failed() const {
    return has_failed_ || (files_ != nullptr && !has_saved_);
  }
  [[nodiscard]] bool is_partial() const { return is_partial_; }

  void watch(Child& child) {
    due_ = after(gatherer_.is_recording() ? options_.duration_seconds : options_.delay_seconds);
    if (toggle_signal_ != 0) ak::warn("To start and stop recording: " + toggle_command());
    while (!child.has_ended()) {
      const std::optional<siginfo_t> signal = child.next_signal(due_);
      if (!signal) {
        switch_window(child);
      } else if (signal->si_signo == toggle_signal_) {
        // A signal sent to the group also arrives from each client's `relay_toggle`. Ignore those.
        if (signal->si_code != SI_QUEUE || Clock::now() > switched_ + 250ms) switch_window(child);
      } else {
        const int number = signal->si_signo;
        const bool may_kill = number == SIGTERM || number == SIGINT || number == SIGHUP;
        if (may_kill && gatherer_.is_recording())
          gatherer_.set_window(true, 1s, [] {});  // for a fresh snapshot
        child.forward(*signal);
      }
    }
    child.release_signals();
    if (!child.could_start()) return;
    if (gatherer_.is_recording()) return close_window(child);
    if (has_closed_) return;
    ak::warn(
        options_.delay_seconds
            ? "Nothing was recorded: the program ended before --delay had passed."
            : "Nothing was recorded: the program ended before the signal of --toggle-on came.");
  }

 private:
  static std::optional<Clock::time_point> after(std::optional<double> seconds) {
    if (!seconds) return std::nullopt;
    const std::chrono::duration<double> wait(std::min(*seconds, 1e9));
    return Clock::now() + std::chrono::duration_cast<Clock::duration>(wait);
  }

  [[nodiscard]] std::string toggle_command() const {
    return fmt::format("kill -s {} {}", signal_name(toggle_signal_), getpid());
  }

  void switch_window(Child& child) {
    if (gatherer_.is_recording()) {
      close_window(child);
      due_.reset();
      ak::warn("Recording is off, and the program goes on.");
    } else {
      gatherer_.set_window(true, window_timeout, [&] { child.forward_pending(); });
      due_ = after(options_.duration_seconds);
      ak::warn("Recording is on.");
    }
    switched_ = Clock::now();
  }

  /// Catches all errors, because we must keep forwarding signals and wait for the program.
  void close_window(Child& child) {
    gatherer_.set_window(false, window_timeout, [&] { child.forward_pending(); });
    has_closed_ = true;
    const ak::SignalShield shield;
    try {
      save_and_report(gatherer_.gather());
    } catch (const std::exception& failure) {
      ak::warn(failure.what());
      has_failed_ = true;
    }
  }

  void save_and_report(Gathered gathered) {
    is_partial_ = gathered.is_partial;
    for (const auto& [pid, rank] : gathered.lost) {
      if (files_ != nullptr) files_->move_older_profile(files_->path_for(pid, rank));
    }
    if (gathered.processes.empty()) return explain_missing_profile(gathered);
    std::vector<const Profile*> all;
    std::map<std::string, std::vector<const Profile*>> by_path;
    for (auto& [pid, profile] : gathered.processes) {
      profile.run.model = title_of(options_.program);
      all.push_back(&profile);
      if (files_ == nullptr) continue;
      const std::vector<std::uint32_t>& ranks = profile.run.ranks;
      by_path[ranks.empty() ? files_->path_for(pid, {}) : files_->path_for(pid, ranks[0])]
          .push_back(&profile);
    }
    std::vector<std::string> saved;
    for (const auto& [path, parts] : by_path) {
      const auto destination = files_->save(combined(parts, gathered), path);
      if (destination) saved.push_back(*destination);
      has_failed_ |= destination != path;
      has_saved_ |= destination.has_value();
      if (!options_.timeline || parts.size() == 1) continue;
      ak::warn(
          fmt::format("{} has no timeline, as merging its {} processes drops theirs. Put %p or %r "
                      "in the name of -o.",
                      path, parts.size()));
    }
    report_(combined(all, gathered));
    for (const std::string& path : saved) ak::warn("Saved " + path);
  }

  static void explain_missing_profile(const Gathered& gathered) {
    const std::set<std::string> problems(gathered.problems.begin(), gathered.problems.end());
    for (const std::string& problem : problems) ak::warn(problem);
    if (!problems.empty()) return;
    ak::warn(gathered.has_clients
                 ? "There is no profile: the program started CUDA, but ran nothing "
                   "on a GPU while recording was on."
                 : "There is no profile: no process started CUDA. Check nvidia-smi, and that the "
                   "program runs on this machine and passes its environment on.");
  }

  const RunOptions& options_;
  OutputFiles* files_;
  const Report& report_;
  const int toggle_signal_;
  Gatherer gatherer_;
  std::optional<Clock::time_point> due_;  ///< when the window is to switch
  Clock::time_point switched_;
  bool has_closed_ = false;
  bool has_failed_ = false;
  bool has_saved_ = false;
  bool is_partial_ = false;
};

}  // namespace

std::string injection_library() {
  constexpr const char* name = "libautokernel_inject.so";
  std::error_code error;
  const fs::path here = fs::canonical("/proc/self/exe", error).parent_path();
  const fs::path installed = here / INSTALLED_INJECT_DIR / name;
  for (const fs::path& path : {here / "tools/python/autokernel" / name, installed}) {
    if (const fs::path found = fs::canonical(path, error); !error) return found;
  }
  throw Failure(
      fmt::format("cannot find {}. Install with `meson install`, and move only the whole prefix.",
                  installed.string()));
}

int run_program(const RunOptions& options, const Report& report) {
  const int toggle_signal =
      options.toggle_signal.empty() ? 0 : parse_toggle_signal(options.toggle_signal);
  const std::string library = injection_library();
  std::optional<OutputFiles> files;
  if (!options.output.empty()) files.emplace(options.output, options.program);

  std::optional<Run> run(std::in_place, options, files ? &*files : nullptr, report, toggle_signal);
  set_environment(library, run->folder());
  if (options.no_python) {
    setenv(inject::no_python_variable, "1", 1);
  } else {
    hook_python(library);
  }
  if (files) files->move_older_profiles();
  Child child(options.program, toggle_signal);
  run->watch(child);
  const bool has_failed = run->has_failed();
  // After a complete run, a profile that was not replaced belongs to a rank that did not take part.
  const bool is_complete = child.has_succeeded() && !has_failed && !run->is_partial();
  if (files) files->finish(/*restores=*/is_complete || !child.could_start());
  run.reset();  // remove the temporary folder before a signal can kill us
  const int status = child.propagate_exit();
  return status == 0 && has_failed ? 2 : status;
}

}  // namespace command
