// Compiles the kernels of this folder with the nvcc that $NVCC names.
#pragma once

#include <ptx/cubin.hpp>
#include <ptx/twin.hpp>
#include <support/scratch.hpp>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

inline std::string contents_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// What a shell command writes to the path that follows it.
inline std::string written_by(std::string command) {
  const Scratch folder;
  command += fmt::format(" '{}'", folder / "cubin");
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  REQUIRE_MESSAGE(status == 0, command);
  return contents_of(folder / "cubin");
}

inline std::string cubin_of(const std::string& path, const std::string& options) {
  return written_by(fmt::format("${{NVCC:-nvcc}} -std=c++17 -cubin {} '{}' -o", options, path));
}

/// Where the tests put a module's variable.
inline constexpr std::uint64_t variable_address = 0x3000'0000;

struct Compiled {
  explicit Compiled(const std::string& name, const std::string& architecture = "sm_90")
      : path(AK_SOURCE_DIR "/tests/ptx/" + name),
        debug(cubin_of(
            path, fmt::format("-arch={0} -lineinfo -DAUTOKERNEL_DISABLE -I'{1}' -I'{1}/include'",
                              architecture, AK_SOURCE_DIR))),
        module(ptx::parse(debug.ptx())) {}

  /// The same source as `other`, from another compiler.
  Compiled(const Compiled& other, const std::string& cubin)
      : path(other.path), debug(cubin), module(ptx::parse(debug.ptx())) {}

  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  [[nodiscard]] ptx::TwinRequest request(std::string_view kernel) const {
    return {kernel, 1024, [this](std::uint32_t line) { return debug.code_of(line); },
            [](const std::string&) { return variable_address; }};
  }

  /// The first line of the source that has this text.
  [[nodiscard]] std::uint32_t line_with(const std::string& text) const {
    std::ifstream file(path);
    std::uint32_t number = 1;
    for (std::string line; std::getline(file, line) && line.find(text) == std::string::npos;)
      ++number;
    REQUIRE_MESSAGE(file.good(), text);
    return number;
  }

  std::string path;
  ptx::DebugInfo debug;
  ptx::Module module;
};

inline const Compiled& kernels() {
  static const Compiled compiled("kernels.cu");
  return compiled;
}
