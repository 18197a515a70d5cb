// A progress bar on stderr, shown when reading a file takes over half a second.
#pragma once

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>

namespace command::import {

class Progress {
 public:
  /// `total_bytes` is 0 if unknown, as for a pipe.
  Progress(bool wanted, std::uint64_t total_bytes)
      : shows_(wanted && isatty(STDERR_FILENO) != 0), total_bytes_(total_bytes) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (columns_ != 0) std::fputs(fmt::format("\r{:{}}\r", "", columns_).c_str(), stderr);
  }

  void advance(std::uint64_t bytes) {
    done_bytes_ += bytes;
    if (!shows_ || Clock::now() < next_draw_) return;
    next_draw_ = Clock::now() + std::chrono::milliseconds(100);
    std::string line = text();
    // A line that wraps cannot be drawn over.
    winsize size{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0)
      line.resize(std::min<std::size_t>(line.size(), size.ws_col - 1U));
    columns_ = std::max(columns_, line.size());
    std::fprintf(stderr, "\r%s", line.c_str());
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::string text() const {
    if (total_bytes_ == 0) return fmt::format("Reading: {} MB", done_bytes_ / 1'000'000);
    constexpr std::size_t width = 30;
    const std::string bar(std::min(done_bytes_, total_bytes_) * width / total_bytes_, '#');
    return fmt::format("Reading [{:.<{}}] {} of {} MB", bar, width, done_bytes_ / 1'000'000,
                       total_bytes_ / 1'000'000);
  }

  bool shows_;
  std::uint64_t total_bytes_;
  std::uint64_t done_bytes_ = 0;
  std::size_t columns_ = 0;
  Clock::time_point next_draw_ = Clock::now() + std::chrono::milliseconds(500);
};

}  // namespace command::import
