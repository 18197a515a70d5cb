// The changes that a PyTorch program makes for the library's findings.
#include <advice/rules.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace advice {
namespace {

FindingText changed(std::string change, std::string code, std::string numerics = {}) {
  return {{}, {}, std::move(change), std::move(code), std::move(numerics)};
}

FindingText for_launches(const Program& program) {
  const bool is_compiled =
      std::any_of(program.rows.begin(), program.rows.end(), [](const Row& row) {
        return contains_any(row.kernel(), "triton_poi_ triton_red_ triton_per_");
      });
  return changed(fmt::format("{} It needs shapes that do not change: for generate(), also pass "
                             "cache_implementation=\"static\". A larger batch helps too.",
                             is_compiled ? "Replay the compiled code as a CUDA graph."
                                         : "Compile the model and replay it as a CUDA graph."),
                 "model = torch.compile(model, mode=\"reduce-overhead\")",
                 is_compiled ? "" : "Results change in their last bits.");
}

FindingText for_sync(std::string_view op) {
  op = op.substr(0, op.find('['));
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
        "A copy between the host and the GPU waits for all earlier work. Make constants on the GPU "
        "once, leave results there, and copy the rest without blocking.",
        "x = x.pin_memory().to(\"cuda\", non_blocking=True)");
  }
  return changed("Let the host run ahead of the GPU. Wait only where you read a result or a clock.",
                 "if step % 100 == 0: torch.cuda.synchronize()");
}

FindingText for_data_loading(const Program& program) {
  const std::vector<Op>& ops = program.context.profile.ops;
  const auto has_workers = [](const Op& op) {
    return contains_any(op.name, "_MultiProcessingDataLoaderIter");
  };
  const bool is_parallel = std::any_of(ops.begin(), ops.end(), has_workers);
  return changed(
      is_parallel ? "The loader's workers do not keep up. Use more of them, if there are "
                    "cores to spare, or do less for each sample."
                  : "Load batches in worker processes, while the GPU runs.",
      "DataLoader(dataset, ..., num_workers=8, pin_memory=True, persistent_workers=True)");
}

FindingText for_communication(Program& program) {
  Selection reductions;
  Selection shards;
  Selection exchanges;
  bool trains = false;
  for (Row& row : program.rows) {
    trains = trains || row.inside("Backward autograd::") != nullptr;
    if (row.type() != OpType::communication) continue;
    if (contains_any(row.kernel(), "AllGather ReduceScatter")) {
      shards.add(row, 0);
    } else if (contains_any(row.kernel(), "AllReduce") ||
               row.inside("all_reduce allreduce") != nullptr) {
      reductions.add(row, 0);
    } else {
      exchanges.add(row, 0);
    }
  }
  if (trains && reductions.time_ns >= std::max(shards.time_ns, exchanges.time_ns)) {
    return changed(
        "Send gradients in 16 bits. If you accumulate gradients, also use model.no_sync() for all "
        "but the last pass.",
        "model.register_comm_hook(None, default_hooks.bf16_compress_hook)",
        "Results change: gradients are summed in bf16.");
  }
  if (trains && shards.time_ns >= exchanges.time_ns) {
    return changed(
        "If memory allows, keep parameters gathered from the forward pass to the backward.",
        "fully_shard(layer, reshard_after_forward=False)");
  }
  return changed("Start the collective early, and wait for it only where its result is needed.",
                 "work = dist.all_to_all_single(out, x, async_op=True); ...; work.wait()");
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
    const bool is_convolution =
        program.context.workloads[at].kernel->op_type == OpType::convolution;
    (is_convolution ? has_convolution : has_matmul) = true;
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
        finding.text = for_launches(program);
        break;
      case Cause::host_gap:
        finding.text = changed(
            "The work comes just before this op. Do it once, or on the GPU, or in a DataLoader's "
            "workers, which run while the GPU does.",
            "for batch in DataLoader(dataset, ..., num_workers=8, pin_memory=True):");
        break;
      case Cause::data_loading:
        finding.text = for_data_loading(program);
        break;
      case Cause::sync:
        finding.text = for_sync(finding.subject.op);
        break;
      case Cause::pageable_copy:
        finding.text = changed(
            "Keep the host's tensor in pinned memory, as DataLoader(pin_memory=True) does, and "
            "copy "
            "without blocking. If it never changes, copy it only once.",
            "x = pinned.to(\"cuda\", non_blocking=True)  # pinned = x.pin_memory(), made ahead");
        break;
      case Cause::round_trip:
        finding.text.code =
            "y = torch.clamp(x, 0, 1)  # for example; no .cpu(), .numpy() and .cuda()";
        break;
      case Cause::exposed_copy:
        finding.text.code =
            "with torch.cuda.stream(side): next_x = pinned.to(\"cuda\", non_blocking=True)\n"
            "torch.cuda.current_stream().wait_stream(side)  # before next_x is used";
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
