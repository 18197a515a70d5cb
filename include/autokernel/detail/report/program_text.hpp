// The wording of findings about the program, with changes for one that calls CUDA itself.
// tools/advice replaces the changes for a PyTorch program.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/split_text.hpp>

#include <cstdint>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline FindingText tensor_cores_text(const Finding& finding, const Findings& all) {
  bool has[2] = {};
  for (const std::size_t at : finding.workloads)
    has[is_convolution(all.workloads[at]) ? 1 : 0] = true;
  const std::string what = !has[1] ? "GEMMs" : (has[0] ? "GEMMs and convolutions" : "convolutions");
  const std::string dtype(finding.argument);
  FindingText text{"fp32 " + what + " without tensor cores",
                   fmt::format("They take {}.", step_time(real(finding.subject.total_ns), all.run)),
                   fmt::format("Let the library compute in {}.", dtype)};
  if (finding.part != 0 && finding.whole != 0) {
    text.evidence += fmt::format(" The costliest reaches {} TFLOP/s, where the {} peak is {}.",
                                 decimal(real(finding.part) / 1000, 1), dtype,
                                 decimal(real(finding.whole) / 1000, 0));
  }
  if (!has[0]) {
    text.code = "cudnnSetConvolutionMathType(descriptor, CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION);";
  } else if (dtype == "tf32") {
    text.code = "cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);";
  } else {
    text.code = fmt::format("cublasGemmEx(..., CUBLAS_COMPUTE_32F_FAST_{}, CUBLAS_GEMM_DEFAULT);",
                            dtype == "bf16" ? "16BF" : "16F");
  }
  text.numerics = fmt::format("Results change: inputs are rounded to {} bits of mantissa, from 23.",
                              dtype == "bf16" ? 7 : 10);
  return text;
}

inline std::string launch_evidence(const Finding& finding, const Findings& all) {
  const std::string idle = step_time(real(finding.subject.total_ns), all.run);
  if (!finding.saving)
    return "The GPU was idle for " + idle + ", but tracing may have caused all of that.";
  return fmt::format("The GPU is idle for {}. Of {}, {} find it waiting.", idle,
                     step_count(finding.whole, all.run, "launch", "launches"),
                     percent(finding.part, finding.whole, 0));
}

/// Empty for a cause whose rule sets its own text.
inline FindingText program_text(const Finding& finding, const Findings& all) {
  const Run& run = all.run;
  const std::string stake = step_time(real(finding.subject.total_ns), run);
  const auto idle = [&](const char* rest, std::uint64_t count, const char* one) {
    return fmt::format("The GPU is idle for {}{}{}.", stake, rest,
                       count != 0 ? " (" + step_count(count, run, one) + ')' : "");
  };
  const auto copies = [&] {
    std::string text = fmt::format("Copies of {} take {}, at {} GB/s.",
                                   byte_size(finding.part / iterations_of(run)), stake,
                                   decimal(share(finding.part, finding.subject.total_ns), 1));
    if (finding.idle_ns < 0.1 * real(finding.subject.total_ns)) return text;
    return text + " They block the host, which leaves the GPU idle for " +
           step_time(finding.idle_ns, run) + '.';
  };
  switch (finding.cause) {
    case Cause::launch_bound:
      return {
          finding.saving ? "The GPU waits for the host to launch kernels"
                         : "The GPU may be waiting for the host to launch kernels",
          launch_evidence(finding, all),
          "Capture the launches in a CUDA graph once, with no synchronization between them, and "
          "replay it.",
          "cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); step(s);\n"
          "cudaStreamEndCapture(s, &g); cudaGraphInstantiate(&e, g); cudaGraphLaunch(e, s);"};
    case Cause::host_gap:
      return {
          "The GPU waits for other work on the host",
          idle(" in long gaps with no CUDA call", finding.part, "gap"),
          "Do that work once, or on the GPU, or on another thread while the GPU runs.",
          "auto next = std::async(std::launch::async, prepare);  // next.get() in the next step"};
    case Cause::data_loading:
      return {"The GPU waits for input", idle(" inside the data loader", 0, ""),
              "Load the next batches in parallel, while the GPU runs."};
    case Cause::sync:
      return {
          "Synchronizations drain the GPU",
          idle(", during and after calls that make the host wait", finding.part, "synchronization"),
          "Keep the values on the GPU, and wait only once, where the host needs a result.",
          "cudaMemcpyAsync(pinned, value, bytes, cudaMemcpyDeviceToHost, s);  // read it later"};
    case Cause::pageable_copy:
      return {"Copies from or to pageable memory", copies(),
              "Pin the host's buffer once, and copy asynchronously.",
              "cudaMallocHost(&buffer, bytes);  // then cudaMemcpyAsync"};
    case Cause::round_trip:
      return {"Data goes to the host and back", copies(),
              "As much comes down as goes up. If it is the same data, keep it on the GPU."};
    case Cause::exposed_copy:
      return {"Copies that no kernel overlaps", copies(),
              "Copy one step's data on a second stream, while another step computes.",
              "cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, copy_stream);"};
    case Cause::allocator:
      return {"Memory is allocated and freed again and again",
              idle(", during and after allocations and frees", 0, ""),
              "Allocate once and reuse the buffers, or use the stream-ordered pool.",
              "cudaMallocAsync(&p, bytes, s); ... cudaFreeAsync(p, s);"};
    case Cause::communication:
      return {"Communication that nothing hides",
              fmt::format("For {} only communication kernels run, which is {} of their time.",
                          stake, percent(finding.part, finding.whole, 0)),
              "Start each collective on a second stream as soon as its data is ready.",
              "ncclAllReduce(part, part, count, type, ncclSum, comm, comm_stream);"};
    case Cause::straggler:
      return {
          "The other ranks wait for a straggler",
          fmt::format("Rank {} reaches the collectives last. A rank waits there for {} on average.",
                      finding.part, step_time(real(finding.whole), run)),
          "Give the ranks equal work. To see what that rank does more of, compare its file with "
          "another's.",
          "autokernel diff OTHER_RANK SLOW_RANK"};
    case Cause::no_tensor_cores:
      return tensor_cores_text(finding, all);
    default:
      return {};
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
