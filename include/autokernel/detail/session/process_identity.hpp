// Ids for a process and for its job. Processes that are given the same profile path use them to
// distinguish a file of this run from one of an older run.
#pragma once

#include <autokernel/detail/base/digits.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/source/files.hpp>

#include <unistd.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

#include <cstddef>
#include <cstdlib>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline std::vector<std::string> split_at(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  for (const char byte : text) {
    if (byte == separator) {
      parts.emplace_back();
    } else {
      parts.back() += byte;
    }
  }
  return parts;
}

inline std::string read_proc_file(const std::string& pid, const char* name) {
  return read_prefix(fmt::format("/proc/{}/{}", pid, name), std::size_t{1} << 21U);
}

struct ProcessInfo {
  /// "PID-STARTTIME", since pids are reused. Empty if the process has ended.
  std::string id;
  std::string parent_pid;
};

inline ProcessInfo process_info(const std::string& pid) {
  // See proc_pid_stat(5). The name before these fields may itself hold spaces and parentheses.
  const std::string line = parse_digits<std::uint32_t>(pid) ? read_proc_file(pid, "stat") : "";
  const std::vector<std::string> fields = split_at(line.substr(line.rfind(')') + 1), ' ');
  if (fields.size() <= 20 || fields[1] == "Z") return {};
  return {pid + '-' + fields[20], fields[2]};
}

inline std::string own_process_id() {
  const std::string pid = std::to_string(getpid());
  const std::string id = process_info(pid).id;
  return id.empty() ? pid : id;
}

inline std::string pid_in(const std::string& id) { return id.substr(0, id.find('-')); }

inline bool is_process_running(const std::string& id) {
  return !id.empty() && process_info(pid_in(id)).id == id;
}

/// A job is the command that was started with `setting` ("NAME=value") in its environment, and all
/// its descendants. Returns the id of that command's process.
inline std::string join_job(const std::string& setting) {
  constexpr const char* variable = "AUTOKERNEL_JOB";
  const char* inherited = std::getenv(variable);
  const std::string given = inherited != nullptr ? inherited : "";
  if (!given.empty() && given.size() < 40 &&
      given.find_first_not_of("0123456789-") == std::string::npos) {
    return inherited;
  }
  std::string job = own_process_id();
  for (std::string pid = std::to_string(getppid());;) {
    const ProcessInfo ancestor = process_info(pid);
    const std::string environment = '\0' + read_proc_file(pid, "environ");
    if (ancestor.id.empty() || environment.find('\0' + setting + '\0') == std::string::npos) break;
    job = ancestor.id;
    pid = ancestor.parent_pid;
  }
#if __has_include(<sys/single_threaded.h>)
  // Children that outlive us cannot find their ancestors, so export it. setenv is not thread-safe.
  if (__libc_single_threaded != 0) setenv(variable, job.c_str(), 1);
#endif
  return job;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
