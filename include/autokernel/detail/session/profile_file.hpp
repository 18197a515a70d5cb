// Manages the file of AUTOKERNEL_PROFILE or of snapshot_path, from a session's start to its end.
#pragma once

#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/glob.hpp>
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/base/write_file.hpp>
#include <autokernel/detail/json/profile_writer.hpp>
#include <autokernel/detail/json/save_profile.hpp>
#include <autokernel/detail/session/file_header.hpp>
#include <autokernel/detail/session/process_identity.hpp>
#include <autokernel/detail/session/profile_path.hpp>
#include <autokernel/model/profile.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Makes processes that start together choose their files one at a time. Continues without the lock
/// after 2 s, or if the file system has no locks.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder)
      : descriptor_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    for (int tries = 0; descriptor_ >= 0 && tries < 400; ++tries) {
      if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
      ::poll(nullptr, 0, 5);
    }
  }
  ~FolderLock() {
    if (descriptor_ < 0) return;
    ::flock(descriptor_, LOCK_UN);  // closing is not enough if a child was forked meanwhile
    ::close(descriptor_);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  int descriptor_;
};

/// Replaces only a profile of an older run. If the path holds anything else, the profile goes to a
/// file next to it, whose name includes the pid. Not thread-safe.
class ProfileFile {
 public:
  /// Writes an empty, partial profile at once, which shows other processes that the path is taken,
  /// and remains after a crash. Never replaces `inputs`, or finished profiles of the same `job`.
  explicit ProfileFile(std::string path, std::string job = "",
                       const std::vector<std::string>& inputs = {})
      : requested_(std::move(path)), path_(requested_), job_(std::move(job)) {
    if (is_stream_) return;
    const int callers_errno = errno;
    claim(inputs);
    errno = callers_errno;
  }

  [[nodiscard]] const std::string& wanted_path() const { return requested_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Returns 0 or an errno value.
  int write(const Profile& profile) {
    if (is_stream_) return write_file(path_, to_json(profile));
    // The application, or a process on another machine, may have written to the path meanwhile.
    const FileHeader found = read_file_header(path_);
    if (found.is_other_data) {
      redirect("is not a profile");
    } else if (found.is_profile && found.process.empty() && has_written_) {
      redirect("was saved by the program");
    } else if (!found.process.empty() && found.process != process_ && has_written_) {
      redirect_quietly();
    }
    const int error = replace(profile);
    if (error == 0 && has_work(profile) && std::exchange(warning_is_due_, false))
      warn_of_redirect("belongs to another process");
    return error;
  }

  /// Writes the final profile, or prints why it cannot. A pipe or a device gets only the first one.
  void finish(const Profile& profile) {
    if (std::exchange(is_finished_, true) && is_stream_) return;
    if (warning_is_due_ && !has_work(profile)) {
      ::unlink(path_.c_str());  // a secondary process that recorded nothing leaves no file
    } else if (const int error = write(profile); error != 0) {
      warn_of_write(path_, error, "The profile was not saved");
    }
  }

 private:
  void claim(const std::vector<std::string>& inputs) {
    std::string target = path_;
    follow_links(target);
    const FolderLock lock(folder_of(target));
    const FileHeader found = read_file_header(path_);
    const auto is_target = [&](const std::string& input) { return is_same_path(input, path_); };
    if (found.is_other_data) {
      redirect("is not a profile");
    } else if (std::any_of(inputs.begin(), inputs.end(), is_target)) {
      redirect("is an argument of the program");
    } else if (is_same_file(path_, "/proc/self/fd/1") || is_same_file(path_, "/proc/self/fd/2")) {
      redirect("receives the program's stdout or stderr");
    } else if (found.process != process_ && is_process_running(found.process)) {
      redirect_quietly();
    } else if (!job_.empty() && found.job == job_) {
      keep_earlier_profile(target, pid_in(found.process));
    } else if (!found.job.empty()) {
      rename_old_profiles(found.job);
    }

    Profile placeholder;
    placeholder.run.model = program_invocation_short_name;
    placeholder.run.partial = true;
    placeholder.warnings = {
        fmt::format("Process {} has not saved its profile: it is still running, or it crashed, was "
                    "killed or called _exit or exec. Let it exit, or turn on snapshots.",
                    pid_in(process_))};
    const int error = replace(placeholder);
    if (error == 0 || path_ != requested_ || !read_file_header(path_).is_profile) return;
    // The disk may be full. Remove the older profile, so that it is not mistaken for this run's.
    if (::access(target.c_str(), W_OK) != 0 || ::unlink(target.c_str()) != 0)
      warn_of_write(path_, error, "It still holds an older run's profile");
  }

  /// Renames an earlier process's profile. The newest process keeps the requested name, as it does
  /// when the program is run again.
  void keep_earlier_profile(const std::string& target, const std::string& pid) {
    const std::string kept = unused_path(requested_, parse_digits<std::uint32_t>(pid) ? pid : "0");
    if (std::rename(target.c_str(), kept.c_str()) != 0) return redirect_quietly();
    warn(
        fmt::format("The profile of process {} is now \"{}\", since process {} writes \"{}\". "
                    "Combine them with `autokernel merge`.",
                    pid, kept, pid_in(process_), requested_));
  }

  /// Adds ".old" to the other processes' files of the run that this one replaces, so that they are
  /// not merged with the new run's.
  void rename_old_profiles(const std::string& job) const {
    const std::string marked = unused_path(requested_, "");
    const std::string stem = glob_escaped(marked.substr(0, marked.rfind(".pid")));
    for (const std::string& path : paths_matching(stem + ".pid*.json")) {
      const FileHeader header = read_file_header(path);
      if (header.job == job && !is_process_running(header.process))
        static_cast<void>(std::rename(path.c_str(), (path + ".old").c_str()));
    }
  }

  /// Like `redirect`, but delays the message until there is work to save.
  void redirect_quietly() {
    path_ = unused_path(requested_, pid_in(process_));
    warning_is_due_ = true;
  }

  void redirect(const char* reason) {
    path_ = unused_path(requested_, pid_in(process_));
    warn_of_redirect(reason);
  }

  void warn_of_redirect(const char* reason) const {
    const SignalShield shield;
    warn(fmt::format("\"{}\" {}, so the profile of process {} goes to \"{}\".", requested_, reason,
                     pid_in(process_), path_));
  }

  int replace(const Profile& profile) {
    JsonWriter identity({/*multiline_object_depth=*/0});
    identity.object([&] {
      identity.key("process").string(process_);
      identity.member("job", job_);
    });
    JsonWriter json = begin_profile_file();
    json.key("writer").raw(identity.text());  // Near the start, where read_file_header looks.
    write_profile_fields(json, profile);
    json.end_object();
    const int error = write_file(path_, std::move(json).finish());
    has_written_ |= error == 0;
    return error;
  }

  std::string requested_;
  std::string path_;
  std::string job_;
  std::string process_ = own_process_id();
  bool is_stream_ = is_stream(requested_);
  bool has_written_ = false;
  bool warning_is_due_ = false;  ///< redirected because of another process; not yet printed
  bool is_finished_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
