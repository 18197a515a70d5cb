// What it costs to open and close an op range with three tensors. Needs no GPU.
// Exits with 1 if a call is not counted, or if the baseline moved by more than 5%.
//
// Every figure is measured in each of many short rounds, so that drift affects them equally.
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <thread>
#include <vector>

#include "measure.hpp"
#include "ops.hpp"

namespace {

constexpr std::size_t rounds = 32;
constexpr int bursts = 3;
constexpr int burst = 4096;
constexpr std::size_t many_threads = 16;

/// The compiler must assume that this reads and changes `value`, and any other memory.
template <class Value>
void touch(Value& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

struct Operands {
  Tensor x{nullptr, 8, 1024, 768};
  Tensor w{nullptr, 1, 768, 3072};
  Tensor out{nullptr, 8, 1024, 3072};
  std::uint32_t dice = 0;
};

/// The baseline: only writing the name, as one would for NVTX.
void format_name(Operands& o, int /*call*/) {
  char name[128];
  fmt::format_to(name, "Linear(x, w, out)[({},{},{})fp32,({},{},{})fp32,({},{},{})fp32]", o.x.batch,
                 o.x.rows, o.x.cols, o.w.batch, o.w.rows, o.w.cols, o.out.batch, o.out.rows,
                 o.out.cols);
  touch(name);
}

inline void of_class(Operands& o, int /*call*/) {
  const autokernel::ScopedOpRange<Linear> range(o.x, o.w, o.out);
  touch(o);
}

void of_function(Operands& o, int /*call*/) {
  AK_OP(o.x, o.w, o.out);
  touch(o);
}

inline void of_pointers(Operands& o, int /*call*/) {
  using autokernel::tensor;
  const autokernel::OpRange range("linear", tensor(o.x.data, {o.x.batch, o.x.rows, o.x.cols}),
                                  tensor(o.w.data, {o.w.batch, o.w.rows, o.w.cols}),
                                  tensor(o.out.data, {o.out.batch, o.out.rows, o.out.cols}));
  touch(o);
}

void of_shapes_in_turn(Operands& o, int call) {
  o.x.rows = call & 1023;
  of_class(o, call);
}

void of_shapes_at_random(Operands& o, int call) {
  o.dice = o.dice * 1664525 + 1013904223;
  o.x.rows = static_cast<int>(o.dice >> 22U);
  of_class(o, call);
}

using Form = void (*)(Operands&, int);

template <Form form>
double call_ns() {
  Operands operands;
  touch(operands);
  std::vector<double> times(bursts);
  for (double& time : times) {
    time = seconds_of([&] {
      for (int call = 0; call < burst; ++call) form(operands, call);
    });
  }
  return 1e9 * median(times) / burst;
}

struct Row {
  const char* title;
  double (*measure)();
};

constexpr Row rows[] = {{"Baseline: the name by fmt", call_ns<format_name>},
                        {"ScopedOpRange", call_ns<of_class>},
                        {"AK_OP", call_ns<of_function>},
                        {"OpRange of tensor(p, {})", call_ns<of_pointers>},
                        {"1,024 shapes in turn", call_ns<of_shapes_in_turn>},
                        {"1,024 shapes at random", call_ns<of_shapes_at_random>},
                        {"Baseline again", call_ns<format_name>}};
constexpr std::size_t row_count = std::size(rows);

/// For each row, a time from each round and thread.
using Column = std::array<std::vector<double>, row_count>;

/// The threads start each row together. A lone one gets another CPU in each round.
void measure_round(Column& column, std::size_t thread_count, std::size_t first_cpu) {
  const std::vector<std::size_t> cpus = usable_cpus();
  for (std::vector<double>& times : column) times.resize(times.size() + thread_count);
  std::atomic<std::size_t> arrivals{0};
  std::vector<std::thread> threads;
  threads.reserve(thread_count);
  for (std::size_t id = 0; id < thread_count; ++id) {
    threads.emplace_back([&, id] {
      pin_to(cpus[(first_cpu + id) % cpus.size()]);
      const auto barrier = [&](std::size_t times) {
        for (++arrivals; arrivals < times * thread_count;) std::this_thread::yield();
      };
      barrier(1);
      rows[0].measure();  // a CPU that has just woken is slower
      for (std::size_t row = 0; row < row_count; ++row) {
        barrier(row + 2);
        column[row][column[row].size() - 1 - id] = rows[row].measure();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main() {
  enum Mode : std::size_t { inactive, traced, untraced, mode_count };
  Column columns[mode_count][2];
  bool is_valid = true;
  for (const Mode mode : {inactive, traced, untraced}) {
    autokernel::SessionOptions options;
    options.cupti = mode == traced;
    std::optional<autokernel::Session> session;
    if (mode != inactive) session.emplace(options);
    for (std::size_t round = 0; round < rounds; ++round) {
      measure_round(columns[mode][0], 1, round);
      measure_round(columns[mode][1], many_threads, 0);
    }
    constexpr std::uint64_t calls = (row_count - 2) * (1 + many_threads) * rounds * bursts * burst;
    if (session) is_valid &= expect(op_calls(session->stop()) == calls, "every call is counted");
  }

  fmt::print("{:<26}{:>11}{:>11}{:>11}{:>11}{:>11}{:>11}\n", "ns a range", "Inactive", "16 threads",
             "Session", "16 threads", "No CUPTI", "16 threads");
  for (std::size_t row = 0; row < row_count; ++row) {
    fmt::print("{:<26}", rows[row].title);
    for (const auto& pair : columns) {
      fmt::print("{:>11.1f}{:>11.1f}", median(pair[0][row]), median(pair[1][row]));
    }
    fmt::print("\n");
  }
  for (const auto& pair : columns) {
    for (const Column& column : pair) {
      is_valid &= is_steady(median(column.front()), median(column.back()));
    }
  }
  return is_valid ? 0 : 1;
}
