// Files that last as long as a test.
#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

namespace sample {

class ScratchFolder {
 public:
  ScratchFolder() { REQUIRE(::mkdtemp(path_.data()) != nullptr); }
  ~ScratchFolder() { std::filesystem::remove_all(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::string operator/(const std::string& name) const { return path_ + '/' + name; }
  [[nodiscard]] auto file_count() const {
    return std::distance(std::filesystem::directory_iterator(path_), {});
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "autokernel-test-XXXXXX";
};

inline std::string contents(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// What `action` writes to stderr.
template <typename Action>
std::string stderr_of(Action action) {
  const ScratchFolder folder;
  std::FILE* file = std::fopen((folder / "stderr").c_str(), "w");
  REQUIRE(file != nullptr);
  const int original = ::dup(STDERR_FILENO);
  ::dup2(::fileno(file), STDERR_FILENO);
  action();
  ::dup2(original, STDERR_FILENO);
  ::close(original);
  static_cast<void>(std::fclose(file));
  return contents(folder / "stderr");
}

}  // namespace sample
