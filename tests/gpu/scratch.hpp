// Files next to the test program.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>
#include <system_error>

namespace gpu_test {

/// Where the build put this program, and the others that it loads or runs.
inline std::filesystem::path program_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

/// An empty folder that goes with its owner. Not under /tmp, which may forbid loading code.
class Scratch {
 public:
  Scratch() {
    static int made = 0;
    path_ =
        program_folder() / ("scratch-" + std::to_string(getpid()) + '-' + std::to_string(made++));
    std::filesystem::remove_all(path_);
    std::filesystem::create_directory(path_);
  }

  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace gpu_test
