// The file of AUTOKERNEL_PROFILE or of snapshot_path, from the session's start to its end.
#pragma once

#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/base/write_file.hpp>
#include <autokernel/detail/json/profile_writer.hpp>
#include <autokernel/detail/json/save_profile.hpp>
#include <autokernel/detail/session/file_header.hpp>
#include <autokernel/detail/session/process_identity.hpp>
#include <autokernel/detail/session/profile_path.hpp>
#include <autokernel/model/profile.hpp>

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline bool has_work(const Profile& profile) {
  return !profile.kernels.empty() || !profile.transfers.empty() || !profile.ops.empty() ||
         !profile.sites.empty() || !profile.loops.empty();
}

/// As `is_same_file`, but also for a file that does not exist yet.
inline bool is_same_path(const std::string& a, const std::string& b) {
  const auto name_in = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  return is_same_file(a, b) ||
         (name_in(a) == name_in(b) && is_same_file(folder_of(a), folder_of(b)));
}

/// Makes processes that start together choose their files one at a time. It goes on without the
/// lock after 2 s, and on a file system that has none.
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
    ::flock(descriptor_, LOCK_UN);  // a child forked meanwhile shares it
    ::close(descriptor_);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  int descriptor_;
};

/// Replaces only an older run's profile. If anything else has the path, it writes beside that,
/// under a name with the pid. For one thread at a time.
class ProfileFile {
 public:
  /// Writes an empty, partial profile at once. That shows other processes that the path is taken,
  /// and is what a crash leaves. Finished profiles of the same `job` are kept, and so are `inputs`.
  explicit ProfileFile(std::string path, std::string job = "",
                       const std::vector<std::string>& inputs = {})
      : wanted_(std::move(path)), path_(wanted_), job_(std::move(job)) {
    if (is_stream_) return;
    const int callers_errno = errno;
    claim(inputs);
    errno = callers_errno;
  }

  [[nodiscard]] const std::string& wanted_path() const { return wanted_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Returns 0 or an errno value.
  int write(const Profile& profile) {
    if (is_stream_) return write_file(path_, to_json(profile));
    // The program itself may have written there since, or a process on another machine.
    const FileHeader found = read_file_header(path_);
    if (found.is_other_data) {
      divert("is not a profile");
    } else if (found.is_profile && found.process.empty() && has_written_) {
      divert("was saved by the program");
    } else if (!found.process.empty() && found.process != process_ && has_written_) {
      yield_to_other_process();
    }
    const int error = replace(profile);
    if (error == 0 && has_work(profile) && std::exchange(owes_message_, false))
      announce("belongs to another process");
    return error;
  }

  /// Writes the final profile, or says why it cannot. A stream gets only the first.
  void finish(const Profile& profile) {
    if (std::exchange(is_finished_, true) && is_stream_) return;
    if (owes_message_ && !has_work(profile)) {
      ::unlink(path_.c_str());  // an idle helper process leaves nothing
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
      divert("is not a profile");
    } else if (std::any_of(inputs.begin(), inputs.end(), is_target)) {
      divert("is an argument of the program");
    } else if (is_same_file(path_, "/proc/self/fd/1") || is_same_file(path_, "/proc/self/fd/2")) {
      divert("takes the program's output");
    } else if (found.process != process_ && is_process_running(found.process)) {
      yield_to_other_process();
    } else if (!job_.empty() && found.job == job_) {
      keep_earlier_profile(target, pid_in(found.process));
    } else if (!found.job.empty()) {
      retire_profiles_of(found.job);
    }

    Profile placeholder;
    placeholder.run.model = program_invocation_short_name;
    placeholder.run.partial = true;
    placeholder.warnings = {"Process " + pid_in(process_) +
                            " has not saved its profile: it is still running, or it crashed, was "
                            "killed or called _exit or exec. Let it exit, or turn on snapshots."};
    const int error = replace(placeholder);
    if (error == 0 || path_ != wanted_ || !read_file_header(path_).is_profile) return;
    // The disk may be full.
    if (::access(target.c_str(), W_OK) != 0 || ::unlink(target.c_str()) != 0)
      warn_of_write(path_, error, "It still holds an older run's profile");
  }

  /// The newest keeps the plain name, as it does when the program is simply run again.
  void keep_earlier_profile(const std::string& target, const std::string& pid) {
    const std::string kept = unused_path(wanted_, parse_decimal(pid) ? pid : "0");
    if (std::rename(target.c_str(), kept.c_str()) != 0) return yield_to_other_process();
    warn("The profile of process " + pid + " is now \"" + kept + "\", since process " +
         pid_in(process_) + " writes \"" + wanted_ + "\". `autokernel merge` joins them.");
  }

  /// The other processes' files of the run that this one replaces, which would be merged with ours.
  void retire_profiles_of(const std::string& job) const {
    const std::string marked = unused_path(wanted_, "");
    std::string pattern;
    for (const char letter : marked.substr(0, marked.rfind(".pid"))) {
      if (std::strchr("*?[\\", letter) != nullptr) pattern += '\\';
      pattern += letter;
    }
    glob_t found{};
    if (::glob((pattern + ".pid*.json").c_str(), 0, nullptr, &found) != 0) return;
    for (std::size_t i = 0; i < found.gl_pathc; ++i) {
      const std::string path = found.gl_pathv[i];
      const FileHeader header = read_file_header(path);
      if (header.job == job && !is_process_running(header.process))
        static_cast<void>(std::rename(path.c_str(), (path + ".old").c_str()));
    }
    ::globfree(&found);
  }

  void yield_to_other_process() {
    path_ = unused_path(wanted_, pid_in(process_));
    owes_message_ = true;
  }

  void divert(const char* reason) {
    path_ = unused_path(wanted_, pid_in(process_));
    announce(reason);
  }

  void announce(const char* reason) const {
    const SignalShield shield;
    warn('"' + wanted_ + "\" " + reason + ", so the profile of process " + pid_in(process_) +
         " goes to \"" + path_ + "\".");
  }

  int replace(const Profile& profile) {
    std::string json = to_json(profile);
    const std::string job = job_.empty() ? "null" : '"' + job_ + '"';
    json.insert(json.find(R"("source")"),
                R"("writer": {"process": ")" + process_ + R"(", "job": )" + job + "},\n  ");
    const int error = write_file(path_, json);
    has_written_ |= error == 0;
    return error;
  }

  std::string wanted_;
  std::string path_;
  std::string job_;
  std::string process_ = own_process_id();
  bool is_stream_ = is_stream(wanted_);
  bool has_written_ = false;
  bool owes_message_ = false;  ///< another process has `wanted_`, and the user does not know yet
  bool is_finished_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
