// The emulator's speed and memory on the softmax, and at ten times its grid.
// `emulator PYTHON` also runs Triton's interpreter, with a Python that has triton and torch.
// Exits with 1 if a result is wrong, or if the baseline moved by more than 5%.
// lint flags: -DBENCH_DIR=""
#include <autokernel/emulate.hpp>

#define BENCH_VARIANT emulated
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

#include "kernels/rows.cuh"

namespace {

constexpr unsigned base_rows = 65'536;
constexpr unsigned cols = 576;
constexpr unsigned lanes = 1024;

struct Measured {
  double seconds = 0;
  double extra_mib = 0;  ///< peak memory of the process, less the kernel's arrays
  bool is_right = false;
};

Measured measure(unsigned rows, std::size_t repeats) {
  std::vector<float> in(std::size_t{rows} * cols);
  std::vector<float> out(in.size());
  for (std::size_t i = 0; i < in.size(); ++i)
    in[i] = static_cast<float>(i * 2654435761U % 1000) / 1000;

  bool is_right = true;
  std::vector<double> times(repeats);
  for (double& seconds : times) {
    const auto start = std::chrono::steady_clock::now();
    autokernel::Session session;
    autokernel::launch(emulated::softmax<emulated::Loads::in_kernel>, {rows / 4, 128}, in.data(),
                       out.data(), static_cast<int>(cols));
    const autokernel::Site load = session.stop().sites.at(0);
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    is_right &= load.total == std::uint64_t{rows} * lanes &&
                load.false_count == std::uint64_t{rows} * (lanes - cols);
  }
  is_right &= std::abs(std::accumulate(out.begin(), out.end(), 0.0) / rows - 1) < 1e-5;
  std::sort(times.begin(), times.end());
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto arrays_mib = static_cast<double>(2 * in.size() * sizeof(float)) / 0x1p20;
  return {times[repeats / 2], static_cast<double>(usage.ru_maxrss) / 1024 - arrays_mib, is_right};
}

/// Runs `work` in a child, and returns a stream of what that writes to its stdout.
template <class Work>
std::FILE* output_of_child(const Work& work) {
  int ends[2] = {};
  if (std::fflush(stdout) != 0 || pipe(ends) != 0) std::exit(2);
  if (fork() == 0) {
    dup2(ends[1], STDOUT_FILENO);
    work();
    _exit(std::fflush(stdout));
  }
  close(ends[1]);
  return fdopen(ends[0], "r");
}

/// In a process of its own, since peak memory never falls.
Measured measure_in_child(const char* title, unsigned rows, std::size_t repeats) {
  Measured result;
  std::FILE* pipe = output_of_child([&] {
    result = measure(rows, repeats);
    std::fwrite(&result, sizeof result, 1, stdout);
  });
  if (std::fread(&result, sizeof result, 1, pipe) != 1) result = {};
  std::fclose(pipe);
  wait(nullptr);
  fmt::print("{:<22}{:>8.3f} s{:>9.1f} M elements/s{:>7.1f} MiB  {}\n", title, result.seconds,
             1e-6 * rows * lanes / result.seconds, result.extra_mib,
             result.is_right ? "exact" : "WRONG");
  return result;
}

/// Zero if it failed.
double triton_seconds(const char* python) {
  std::FILE* pipe = output_of_child([&] {
    execlp(python, python, BENCH_DIR "/triton_softmax.py", std::to_string(base_rows).c_str(),
           nullptr);
    std::perror(python);
  });
  char line[64] = {};
  const double seconds =
      std::fgets(line, sizeof line, pipe) != nullptr ? std::strtod(line, nullptr) : 0;
  std::fclose(pipe);
  wait(nullptr);
  return seconds;
}

}  // namespace

int main(int argc, char** argv) {
  const Measured first = measure_in_child("65,536 rows", base_rows, 31);
  const Measured large = measure_in_child("655,360 rows", 10 * base_rows, 5);
  const double triton = argc > 1 ? triton_seconds(argv[1]) : 0;
  const Measured last = measure_in_child("65,536 rows, again", base_rows, 31);

  const double seconds = (first.seconds + last.seconds) / 2;
  const bool is_steady = std::abs(first.seconds - last.seconds) <= 0.05 * seconds;
  fmt::print("Ten times the grid: {:.2f}x the time, {:.2f}x the memory{}\n",
             large.seconds / seconds, large.extra_mib / first.extra_mib,
             is_steady ? "" : "; UNSTEADY");
  if (triton > 0) {
    fmt::print(
        "Triton's interpreter: {:.1f} s, {:.2f} M elements/s; the emulator is {:.0f}x as fast\n",
        triton, 1e-6 * base_rows * lanes / triton, triton / seconds);
  }
  return first.is_right && large.is_right && last.is_right && is_steady && (argc == 1 || triton > 0)
             ? 0
             : 1;
}
