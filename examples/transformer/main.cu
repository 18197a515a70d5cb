// Profiles a small decoder, eager and as a CUDA graph, and checks its output against the CPU's.
// emulated.cpp builds it for machines with no GPU.
#include <autokernel/profile.hpp>

#include "backend.cuh"
#include "decoder.cuh"
#include "matrix.cuh"
#include "options.hpp"
#include "problem.hpp"
#include "reference.hpp"
#ifdef __CUDACC__
#include "gpu_only.cuh"
#endif

#include <fmt/core.h>

#include <cstdio>
#include <fstream>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace transformer {
namespace {

struct Output {
  const char* mode;
  std::vector<float> values;
};

autokernel::SessionOptions describe(const Sizes& sizes, const Options& options) {
  autokernel::SessionOptions session;
  session.model = fmt::format("transformer, {} layers", sizes.layers);
  session.input = autokernel::TensorMeta({sizes.batch, sizes.max_length, sizes.width()},
                                         autokernel::DType::fp32);
  session.warmup_steps = static_cast<unsigned>(options.warmup);
  session.timeline = options.timeline;
  return session;
}

std::vector<Output> run_decoder(const Problem& problem, const Options& options) {
  Backend backend;
#ifdef __CUDACC__
  if (!options.own_gemm) use_cublas(backend);
#endif
  const Decoder decoder(backend, problem);
  const Matrix input = upload(backend, problem.batch_from(problem.prompts), problem.sizes.tokens());
  const Matrix eager_output = allocate(backend, input.rows, input.columns);
  const Matrix graph_output = allocate(backend, input.rows, input.columns);

  std::optional<autokernel::Session> session;
  if (options.session) session.emplace(describe(problem.sizes, options));

  std::function<void()> replay;
#ifdef __CUDACC__
  // Capture inside the session, so that it records which ranges each graph node belongs to.
  if (options.graph)
    replay = capture(backend, [&] { decoder.forward(backend, input, graph_output); });
#endif

  for (int step = -options.warmup; step < options.steps; ++step) {
    if (options.eager) {
      autokernel::OpRange range("eager");
      decoder.forward(backend, input, eager_output);
    }
    if (options.graph) {
      autokernel::OpRange range("graph");
      replay();
    }
    backend.wait();
    if (session) session->step();
  }

  if (session) {
    const autokernel::Profile profile = session->stop();
    autokernel::ReportOptions report;
    report.full = options.full;
    autokernel::print_report(profile, report);
    if (!options.save_path.empty() && !autokernel::save(profile, options.save_path)) {
      throw std::runtime_error("stopping, since --save failed");
    }
  }

  std::vector<Output> outputs;
  if (options.eager) outputs.push_back({"eager", download(backend, eager_output)});
  if (options.graph) outputs.push_back({"graph", download(backend, graph_output)});
  return outputs;
}

void dump(const std::vector<Output>& outputs, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  for (const Output& output : outputs) {
    file.write(reinterpret_cast<const char*>(output.values.data()),
               static_cast<std::streamsize>(output.values.size() * sizeof(float)));
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

bool match_reference(const std::vector<Output>& outputs, const Problem& problem) {
  constexpr float tolerance = 1e-4f;
  const std::vector<float> expected = reference_output(problem);
  bool all_match = true;
  for (const Output& output : outputs) {
    const float error = relative_error(output.values, expected);
    const bool matches = error <= tolerance;
    fmt::print("The {} output {} the CPU reference: relative error {:.1e}, limit {:.0e}.\n",
               output.mode, matches ? "matches" : "DOES NOT MATCH", error, tolerance);
    all_match = all_match && matches;
  }
  return all_match;
}

int run(const Options& options) {
  if (options.help) {
    fmt::print("{}", usage);
    return 0;
  }
#ifdef __CUDACC__
  if (const char* reason = why_no_gpu()) {
    fmt::print(
        "transformer: nothing was run, because it needs an NVIDIA GPU and its driver ({}).\n",
        reason);
    return 0;
  }
#endif
  Sizes sizes;
  sizes.batch = options.batch;
  const Problem problem(sizes);
  const std::vector<Output> outputs = run_decoder(problem, options);
  if (!options.dump_path.empty()) dump(outputs, options.dump_path);
  return match_reference(outputs, problem) ? 0 : 1;
}

}  // namespace
}  // namespace transformer

int main(int argc, char** argv) {
  try {
    return transformer::run(transformer::parse_options(argc, argv));
  } catch (const transformer::UsageError& error) {
    fmt::print(stderr, "transformer: {}\n{}", error.what(), transformer::usage);
    return 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "transformer: {}\n", error.what());
    return 1;
  }
}
