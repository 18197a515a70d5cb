// Time and memory on the host, and the rule that rejects a noisy run.
#pragma once

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <fstream>
#include <vector>

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// The CPUs that this thread may run on.
inline std::vector<std::size_t> usable_cpus() {
  cpu_set_t set{};
  sched_getaffinity(0, sizeof set, &set);
  std::vector<std::size_t> cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

/// For the calling thread, and those that it starts later. A shared machine's CPUs differ in speed.
inline void pin_to(std::size_t cpu) {
  cpu_set_t set{};
  CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

inline double resident_mib() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;  // the second number
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / (1 << 20);
}

/// Returns `passed`, and prints `expectation` if it is false.
inline bool expect(bool passed, const char* expectation) {
  if (!passed) fmt::print("FAILED: {}\n", expectation);
  return passed;
}

inline bool is_steady(double first, double last) {
  return expect(std::abs(first - last) <= 0.05 * std::min(first, last),
                "the first and the last baseline are within 5%");
}
