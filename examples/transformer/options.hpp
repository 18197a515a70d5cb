// The example's command-line options.
#pragma once

#include <charconv>
#include <stdexcept>
#include <string>

namespace transformer {

#ifdef __CUDACC__
inline constexpr bool on_gpu = true;
#else
inline constexpr bool on_gpu = false;
#endif

inline constexpr auto usage = R"(usage: transformer [FLAG...]

  --eager        only launch kernel by kernel
  --graph        only replay a CUDA graph (by default, a GPU does both in each step)
  --own-gemm     use an annotated GEMM kernel in place of cuBLAS, as the emulator does
  --batch N      sequences in the batch, at most 1,024 (96; emulated, 4)
  --steps N      steps to profile (5; emulated, 1)
  --warmup N     steps before those, left out of the profile (2; emulated, 0)
  --no-session   run without profiling
  --full         print every section of the report, at full length
  --timeline     keep each range and kernel, with its time, in the profile
  --save FILE    write the profile as JSON
  --dump FILE    write the output as raw floats: the eager one, then the graph's
  --help
)";

struct Options {
  bool eager = false;
  bool graph = false;
  bool session = true;
  bool full = false;
  bool timeline = false;
  bool help = false;
  bool own_gemm = !on_gpu;
  int batch = on_gpu ? 96 : 4;
  int steps = on_gpu ? 5 : 1;
  int warmup = on_gpu ? 2 : 0;
  std::string save_path;
  std::string dump_path;
};

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline Options parse_options(int argc, char** argv) {
  Options options;
  for (int i = 1; i < argc; ++i) {
    const std::string flag = argv[i];
    const auto value = [&]() -> std::string {
      if (++i == argc) throw UsageError(flag + " needs a value");
      return argv[i];
    };
    const auto count = [&](int least) {
      const std::string text = value();
      const char* end = text.data() + text.size();
      int number = -1;
      if (std::from_chars(text.data(), end, number).ptr != end || number < least) {
        throw UsageError(flag + " needs a whole number, at least " + std::to_string(least));
      }
      return number;
    };

    if (flag == "--eager") {
      options.eager = true;
    } else if (flag == "--graph") {
      options.graph = true;
    } else if (flag == "--own-gemm") {
      options.own_gemm = true;
    } else if (flag == "--batch") {
      options.batch = count(1);
    } else if (flag == "--steps") {
      options.steps = count(1);
    } else if (flag == "--warmup") {
      options.warmup = count(0);
    } else if (flag == "--no-session") {
      options.session = false;
    } else if (flag == "--full") {
      options.full = true;
    } else if (flag == "--timeline") {
      options.timeline = true;
    } else if (flag == "--save") {
      options.save_path = value();
    } else if (flag == "--dump") {
      options.dump_path = value();
    } else if (flag == "--help") {
      options.help = true;
    } else {
      throw UsageError("unknown flag " + flag);
    }
  }
  if (options.batch > 1024)
    throw UsageError("--batch is at most 1,024: the kernels index with int");
  if (options.graph && !on_gpu) throw UsageError("--graph needs a GPU");
  if (!options.eager && !options.graph) {
    options.eager = true;
    options.graph = on_gpu;
  }
  if (!options.session && !options.save_path.empty()) throw UsageError("--save needs a session");
  return options;
}

}  // namespace transformer
