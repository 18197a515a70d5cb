// The changes that a PyTorch program makes for the library's findings.
#include <advice/rules.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace advice {
namespace {

FindingText changed(std::string change, std::string code, std::string numerics = {}) {
  return {{}, {}, std::move(change), std::move(code), std::move(numerics)};
}

/// The module and line with the most late launches, or null.
const CallSite* busiest_site(const Program& program) {
  Culprits modules;
  for (const Row& row : program.rows) {
    const CallSite* site = site_of(*row.split);
    if (site == nullptr || !row.split->waits) continue;
    modules.add(site->modules.empty() ? site->phase : site->modules.back().path, site,
                real(row.split->waits->late_launches));
  }
  return modules.finding(Cause::launch_bound, 0).subject.site;
}

FindingText for_launches(const Program& program, const Finding& finding) {
  const bool is_compiled =
      std::any_of(program.rows.begin(), program.rows.end(), [](const Row& row) {
        return contains_any(row.kernel(), "triton_poi_ triton_red_ triton_per_");
      });
  const bool generates = std::any_of(program.rows.begin(), program.rows.end(), [](const Row& row) {
    const CallSite* site = site_of(*row.split);
    return site != nullptr && !site->modules.empty() && contains_any(site->code, ".generate(") &&
           contains_any(site->modules[0].model, "ForCausalLM ForConditionalGeneration LMHeadModel");
  });
  if (generates && !is_compiled) {
    return changed(
        "With a static cache, transformers compiles the model and replays it as a CUDA graph. A "
        "larger batch helps too.",
        "model.generate(..., cache_implementation=\"static\")",
        "Results change in their last bits.");
  }
  const bool has_modules =
      std::any_of(program.rows.begin(), program.rows.end(), [](const Row& row) {
        return site_of(*row.split) != nullptr && !site_of(*row.split)->modules.empty();
      });
  if (finding.subject.site != nullptr && !has_modules && !is_compiled) {
    return changed(
        "Compile the function that has this line, and replay it as a CUDA graph. It needs shapes "
        "that do not change. A larger batch helps too.",
        "step = torch.compile(step, mode=\"reduce-overhead\")",
        "Results change in their last bits.");
  }
  return changed(fmt::format("{} It needs shapes that do not change: for generate(), also pass "
                             "cache_implementation=\"static\". A larger batch helps too.",
                             is_compiled ? "Replay the compiled code as a CUDA graph."
                                         : "Compile the model and replay it as a CUDA graph."),
                 "model.compile(mode=\"reduce-overhead\")",
                 is_compiled ? "" : "Results change in their last bits.");
}

/// The calls that copy in that direction in the op that a finding names.
std::uint64_t copies_in(const Program& program, const Finding& finding, std::string_view kind) {
  std::uint64_t calls = 0;
  for (const TransferSplit& split : find_kind(program.context.profile.transfers, kind).splits)
    calls += called_op(split) == finding.subject.op ? split.calls : 0;
  return calls;
}

/// An optimizer that is not fused makes a GradScaler read whether any gradient overflowed.
bool scaler_synchronizes(const Program& program, const CallSite* site) {
  const auto any_in = [&](std::string_view op) {
    return std::any_of(program.rows.begin(), program.rows.end(),
                       [&](const Row& row) { return row.inside(op) != nullptr; });
  };
  return (site == nullptr || contains_any(site->code, ".step(")) &&
         any_in("_amp_foreach_non_finite_check") && !any_in("aten::_fused_adam aten::_fused_sgd");
}

/// DistributedDataParallel's own ops in `forward` flatten, send and copy back the model's buffers.
bool broadcasts_buffers(const Program& program, const Finding& finding) {
  double own_ns = 0;
  double all_ns = 0;
  for (const TransferSplit& gap : gaps_of(program.context.profile, GapKind::long_work).splits) {
    if (called_op(gap) != finding.subject.op) continue;
    all_ns += time_of(gap);
    const bool is_direct =
        !gap.parents.empty() && gap.parents.back() == "DistributedDataParallel.forward";
    if ((is_direct && starts_with(gap.op, "aten::copy_")) ||
        contains_any(called_op(gap), "flatten_dense_tensors"))
      own_ns += time_of(gap);
  }
  return 2 * own_ns > all_ns;
}

FindingText for_host_gap(const Program& program, const Finding& finding) {
  if (broadcasts_buffers(program, finding)) {
    return changed(
        "DistributedDataParallel seems to be sending the model's buffers before each forward pass. "
        "Turn that off.",
        "model = DistributedDataParallel(model, ..., broadcast_buffers=False)",
        "Each rank then keeps its own buffers, such as the running means of batch norms.");
  }
  if (copies_in(program, finding, "memcpy HtoD") != 0) {
    return changed(
        "The work comes just before this copy. If it prepares the input, move it into a "
        "DataLoader's workers, which run while the GPU does.",
        "for batch in DataLoader(dataset, ..., num_workers=8, pin_memory=True):");
  }
  return changed(
      "The work comes just before this op. Do it once, or on the GPU, or on another thread while "
      "the GPU runs.",
      "future = executor.submit(work)  # a ThreadPoolExecutor; future.result() a step later");
}

FindingText for_sync(const Program& program, const Finding& finding) {
  const std::string_view op = without_shapes(finding.subject.op);
  if (contains_any(op, "::item") && scaler_synchronizes(program, finding.subject.site)) {
    return changed(
        "GradScaler waits in each step unless the optimizer is fused. Also keep your own values on "
        "the GPU, without .item().",
        "optimizer = torch.optim.AdamW(model.parameters(), ..., fused=True)  # or Adam, or SGD");
  }
  if (contains_any(op, "::to ::_to_copy ::copy_") &&
      copies_in(program, finding, "memcpy DtoH") > copies_in(program, finding, "memcpy HtoD")) {
    return changed(
        "A copy to the host waits for all earlier work. Collect results on the GPU, and "
        "copy them once.",
        "results.append(y.detach())  # not y.cpu(); afterwards, torch.stack(results).cpu()");
  }
  if (contains_any(op, "nonzero masked_select ::index unique repeat_interleave bincount ::where")) {
    return changed(
        "The host has to learn the size of this op's result. Keep the shape fixed, and mask "
        "instead.",
        "y = torch.where(mask, x, 0)  # not x[mask]");
  }
  if (contains_any(op, "is_nonzero ::equal allclose")) {
    return changed(
        "An `if` on a tensor waits for its value. Choose on the GPU, or check less often.",
        "y = torch.where(condition, a, b)  # not `a if condition else b`");
  }
  if (contains_any(op, "::item _local_scalar_dense")) {
    return changed("Keep the value on the GPU, and read it only now and then.",
                   "total += value.detach()  # not value.item(); read total every 100 steps");
  }
  if (contains_any(op, "::to ::_to_copy ::copy_")) {
    return changed(
        "A copy to the GPU waits for all earlier work. Make constants on the GPU once, and copy "
        "the "
        "rest without blocking.",
        "x = x.pin_memory().to(\"cuda\", non_blocking=True)");
  }
  return changed("Let the host run ahead of the GPU. Wait only where you read a result or a clock.",
                 "if step % 100 == 0: torch.cuda.synchronize()");
}

FindingText for_pageable_copy(const Finding& finding) {
  if (finding.argument == "DtoH") {
    return changed("Copy into a pinned tensor that is made once, and wait only before you read it.",
                   "out.copy_(y, non_blocking=True)  # out = torch.empty(..., pin_memory=True)");
  }
  return changed(
      "Keep the host's tensor in pinned memory, as DataLoader(pin_memory=True) does, and copy "
      "without blocking. If it never changes, copy it only once.",
      "x = pinned.to(\"cuda\", non_blocking=True)  # pinned = x.pin_memory(), made ahead");
}

FindingText for_data_loading(const Finding& finding) {
  const bool is_parallel = contains_any(finding.subject.op, "_MultiProcessingDataLoaderIter");
  return changed(is_parallel
                     ? "The loader's workers do not keep up. Use more of them, if there are "
                       "cores to spare, or do less for each sample."
                     : "Load batches in worker processes, while the GPU runs.",
                 "DataLoader(dataset, ..., num_workers=8, pin_memory=True)");
}

FindingText for_communication(const Program& program) {
  constexpr std::pair<std::string_view, std::string_view> collectives[] = {
      {"AllReduce all_reduce allreduce", "all_reduce(x"},
      {"AllGather all_gather allgather", "all_gather_into_tensor(out, x"},
      {"ReduceScatter reduce_scatter", "reduce_scatter_tensor(out, x"},
      {"SendRecv all_to_all alltoall", "all_to_all_single(out, x"}};
  const auto is_in = [](const Row& row, std::string_view words) {
    return contains_any(row.kernel(), words) || row.inside(words) != nullptr;
  };
  const Row* slowest = nullptr;
  bool is_ddp = false;
  bool is_fsdp = false;
  for (const Row& row : program.rows) {
    is_ddp = is_ddp || row.inside("DistributedDataParallel") != nullptr;
    is_fsdp = is_fsdp || row.inside("FSDP FullyShardedDataParallel") != nullptr;
    if (row.type() == OpType::communication &&
        (slowest == nullptr || row.time_ns() > slowest->time_ns()))
      slowest = &row;
  }
  if (slowest == nullptr) return {};
  if (is_ddp && is_in(*slowest, collectives[0].first) &&
      (contains_any(slowest->kernel(), "_f32 _float") ||
       contains_any(slowest->split->op, "fp32"))) {
    return changed(
        "Send gradients in 16 bits. If you accumulate gradients, also use model.no_sync() for all "
        "but the last pass.",
        "model.register_comm_hook(None, default_hooks.bf16_compress_hook)",
        "Results change: gradients are summed in bf16.");
  }
  if (is_fsdp && is_in(*slowest, collectives[1].first)) {
    return changed(
        "If memory allows, keep parameters gathered from the forward pass to the backward.",
        "fully_shard(layer, reshard_after_forward=False)  # or SHARD_GRAD_OP");
  }
  std::string_view call = collectives[0].second;
  for (const auto& [words, text] : collectives) call = is_in(*slowest, words) ? text : call;
  return changed(
      "Start the collective early, and wait for it only where its result is needed. If nothing can "
      "run meanwhile, give each GPU a larger batch.",
      fmt::format("work = dist.{}, async_op=True); ...; work.wait()", call));
}

FindingText for_tensor_cores(const Finding& finding, const Program& program) {
  if (finding.argument != "tf32") {
    return changed("Use mixed precision for the forward pass and the loss.",
                   autocast_code(finding.argument),
                   "Results change: activations keep 8 to 11 significant bits.");
  }
  bool has_matmul = false;
  bool has_convolution = false;
  for (const std::size_t at : finding.workloads) {
    (is_convolution(program.context.workloads[at]) ? has_convolution : has_matmul) = true;
  }
  std::string code = has_matmul ? "torch.set_float32_matmul_precision(\"high\")" : "";
  if (has_convolution) names::join(code, "\n", "torch.backends.cudnn.allow_tf32 = True");
  return changed("Allow TF32, once at the start. Autocast to bf16 is faster still.", code);
}

}  // namespace

void give_pytorch_changes(Program& program) {
  for (Finding& finding : program.context.findings) {
    switch (finding.cause) {
      case Cause::launch_bound:
        finding.subject.site = busiest_site(program);
        finding.text = for_launches(program, finding);
        break;
      case Cause::host_gap:
        finding.text = for_host_gap(program, finding);
        break;
      case Cause::data_loading:
        finding.text = for_data_loading(finding);
        break;
      case Cause::sync:
        finding.text = for_sync(program, finding);
        break;
      case Cause::pageable_copy:
        finding.text = for_pageable_copy(finding);
        break;
      case Cause::round_trip:
        finding.text.code =
            "y = torch.clamp(x, 0, 1)  # for example; no .cpu(), .numpy() and .cuda()";
        break;
      case Cause::exposed_copy:
        finding.text.code =
            "with torch.cuda.stream(side): target.copy_(source, non_blocking=True)\n"
            "# and order the two streams with wait_stream(), before the copy and before its use";
        break;
      case Cause::allocator:
        finding.text = changed(
            "Let PyTorch keep its cache: remove any torch.cuda.empty_cache() from the loop. If "
            "there "
            "is none, sizes vary or memory is nearly full, and this setting helps:",
            "os.environ[\"PYTORCH_CUDA_ALLOC_CONF\"] = \"expandable_segments:True\"");
        break;
      case Cause::communication:
        finding.text = for_communication(program);
        break;
      case Cause::no_tensor_cores:
        finding.text = for_tensor_cores(finding, program);
        break;
      default:
        break;
    }
  }
}

}  // namespace advice
