// Times each case without counters, compares its outputs, and saves its profiles.
#include "harness.hpp"

#include <autokernel/profile.hpp>

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace advice {
namespace {

struct Builds {
  Case plain;
  Case counted;
};

std::vector<Builds>& cases() {
  static std::vector<Builds> all;
  return all;
}

std::vector<void*> allocations;

[[noreturn]] void fail(const std::string& message) {
  std::fprintf(stderr, "advice: %s\n", message.c_str());
  std::exit(1);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

void* allocate(std::size_t bytes) {
  check(cudaMalloc(&allocations.emplace_back(), bytes));
  return allocations.back();
}

void free_all() {
  for (void* memory : allocations) check(cudaFree(memory));
  allocations.clear();
}

/// The median of 15 runs.
double time_ns(const std::function<void()>& work) {
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  std::vector<float> times_ms(15);
  for (float& time_ms : times_ms) {
    work();  // keeps the GPU busy while the next run is launched
    check(cudaEventRecord(start));
    work();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&time_ms, start, end));
  }
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(end));
  std::sort(times_ms.begin(), times_ms.end());
  return 1e6 * times_ms[times_ms.size() / 2];
}

/// Runs `work` and returns its output, in which elements that it did not write are NaN.
std::vector<float> output_of(const Trial& trial, const std::function<void()>& work) {
  std::vector<float> values(trial.outputs);
  check(cudaMemset(trial.output, 0xFF, values.size() * sizeof(float)));
  work();
  check(cudaGetLastError());
  check(cudaMemcpy(values.data(), trial.output, values.size() * sizeof(float), cudaMemcpyDefault));
  return values;
}

/// Allows for the rounding of sums that are added in a different order.
bool outputs_match(const Trial& trial) {
  const std::vector<float> before = output_of(trial, trial.before);
  const std::vector<float> after = output_of(trial, trial.after ? trial.after : trial.before);
  return std::equal(before.begin(), before.end(), after.begin(),
                    [](float a, float b) { return std::fabs(a - b) <= 1e-4F * std::fabs(a); });
}

void record(const Case& example, const Trial& trial, const std::function<void()>& work,
            const std::string& path) {
  autokernel::SessionOptions options;
  options.model = example.name;
  options.warmup_steps = 2;
  autokernel::Session session(options);
  for (unsigned step = 0; step < options.warmup_steps + 5; ++step) {
    {
      const autokernel::OpRange range(example.name);
      autokernel::declare_work(trial.flops, trial.bytes, autokernel::DType::fp32);
      work();
    }
    session.step();
  }
  if (!autokernel::save(session.stop(), path)) fail("stopping, since a profile was not saved");
}

void run(const std::string& folder) {
  std::FILE* table = std::fopen((folder + "/times.tsv").c_str(), "w");
  if (table == nullptr) fail("cannot write in " + folder);
  // Before any session, since CUPTI slows launches even after it has stopped.
  for (const auto& [example, counted] : cases()) {
    const Trial trial = example.prepare();
    if (!outputs_match(trial)) fail(example.name + std::string(": the outputs differ"));
    const double before_ns = time_ns(trial.before);
    const double after_ns = trial.after ? time_ns(trial.after) : before_ns;
    std::fprintf(table, "%s\t%s\t%.0f\t%.0f\n", example.name, example.cause, before_ns, after_ns);
    free_all();
  }
  if (std::fclose(table) != 0) fail("cannot write in " + folder);

  for (const Builds& builds : cases()) {
    for (const Case* example : {&builds.plain, &builds.counted}) {
      const Trial trial = example->prepare();
      const std::string stem = folder + '/' + example->name;
      const char* ending = example == &builds.plain ? ".plain.json" : ".deep.json";
      record(*example, trial, trial.before, stem + ending);
      if (trial.after) record(*example, trial, trial.after, stem + ".after" + ending);
      free_all();
    }
  }
}

}  // namespace

bool add(const Case& example, bool has_counters) {
  auto known = std::find_if(cases().begin(), cases().end(), [&](const Builds& builds) {
    return std::string(builds.plain.name) == example.name;
  });
  if (known == cases().end()) known = cases().insert(known, {example, example});
  (has_counters ? known->counted : known->plain) = example;
  return true;
}

float* floats(std::size_t count) { return static_cast<float*>(allocate(count * sizeof(float))); }

float* random_floats(std::size_t count) {
  // Repeating a prime number of values is quick, and does not line up with any row length.
  std::vector<float> pattern(std::min<std::size_t>(count, 1'000'003));
  unsigned state = static_cast<unsigned>(allocations.size());
  for (float& value : pattern) {
    state = state * 1664525U + 1013904223U;
    value = static_cast<float>(state >> 8U) * 0x1p-24F;
  }
  float* array = floats(count);
  check(cudaMemcpy(array, pattern.data(), pattern.size() * sizeof(float), cudaMemcpyDefault));
  for (std::size_t done = pattern.size(); done < count; done *= 2) {
    const std::size_t bytes = std::min(done, count - done) * sizeof(float);
    check(cudaMemcpy(array + done, array, bytes, cudaMemcpyDefault));
  }
  return array;
}

int* ints(const std::vector<int>& values) {
  void* array = allocate(values.size() * sizeof(int));
  check(cudaMemcpy(array, values.data(), values.size() * sizeof(int), cudaMemcpyDefault));
  return static_cast<int*>(array);
}

}  // namespace advice

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: advice FOLDER\n\nWrites times.tsv and the profiles there.\n", stderr);
    return 2;
  }
  advice::run(argv[1]);
  return 0;
}
