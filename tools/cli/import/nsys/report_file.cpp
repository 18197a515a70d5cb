// Imports an .nsys-rep file. Its format is private, so the installed nsys exports it first.
#include <cli/import/foreign.hpp>
#include <cli/import/readers.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

namespace command::import {
namespace {

namespace fs = std::filesystem;

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(fs::temp_directory_path() / "autokernel-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), "cannot make a temporary folder");
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string file(const char* name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

/// Returns whether nsys succeeded. All that it prints goes to `log`.
bool export_database(const std::string& report, const std::string& database,
                     const std::string& log) {
  const char* const arguments[] = {"nsys",     "export",         "--type=sqlite", "--quiet=true",
                                   "--output", database.c_str(), report.c_str(),  nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  // NOLINTNEXTLINE(*-const-cast): posix_spawnp does not change them
  auto* const argv = const_cast<char* const*>(arguments);
  const int error = posix_spawnp(&child, "nsys", &actions, nullptr, argv, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw BadInput(fmt::format(
        "this is an Nsight Systems report, and nsys is not on the PATH to export it. Where nsys is "
        "installed, run {}",
        nsys_database_export));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

}  // namespace

LoadedFile read_nsys_report(const std::string& path) {
  const TemporaryFolder folder;
  const std::string report = folder.file("report.nsys-rep");  // nsys goes by the extension
  const std::string database = folder.file("report.sqlite");
  fs::create_symlink(fs::absolute(path), report);
  if (export_database(report, database, folder.file("log")) && fs::exists(database))
    return read_nsys_database(database);
  std::string said;
  std::ifstream log(folder.file("log"));
  std::getline(log >> std::ws, said);
  throw BadInput(fmt::format(
      "nsys could not export this report, and said: \"{}\". If it is from a newer nsys, run that "
      "one: {}",
      clipped(said, 200), nsys_database_export));
}

}  // namespace command::import
