// Rules about ops that move more bytes than the work needs.
#include <advice/rules.hpp>

#include <common/pytorch/phases.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace advice {
namespace {

/// Of a copy's time. Its reader may be a little slower on the original.
constexpr double copy_share = 0.85;

/// "AdamW" for "Optimizer.step#AdamW.step". A sharded optimizer has the real one inside it.
std::string_view optimizer_of(const Row& row) {
  std::string_view name;
  for (const std::string& op : row.split->parents) {
    if (starts_with(op, pytorch::optimizer_step_prefix)) name = op;
  }
  names::take_until(name, '#');
  name = names::take_until(name, '.');
  // It runs the model itself, in a closure.
  return name == "LBFGS" ? "" : name;
}

/// A compiler reads a gather's elements where they are used, and never writes its result.
bool is_gather(const Row& row) {
  return row.type() == OpType::index &&
         names::listed(without_shapes(row.split->op),
                       "aten::index aten::index_select aten::gather");
}

/// The share of a kernel's time that fusing it with the one before would save. It no longer reads
/// its input or writes the other's output, but a reduction still makes its own passes.
double fused_share(const Row& row) {
  return (is_pointwise(row.type()) || is_gather(row) ? 0.85 : 0.5) *
         std::min(share(row.split->chained_calls, row.split->calls), 1.0);
}

bool is_cast(const Row& row) {
  const std::vector<Tensor>& tensors = *row.tensors;
  if (tensors.size() >= 2) return tensors[0].dtype != tensors[1].dtype;
  return row.inside("aten::_to_copy") != nullptr;
}

/// "aten::mul, aten::add and aten::tanh": the operators with the most time, either the
/// innermost or those that the program called.
std::string main_operators(const Selection& selection, bool as_called) {
  std::map<std::string_view, double> times;
  for (const Row* row : selection.rows) {
    const std::string_view op = as_called ? called_op(*row->split) : row->split->op;
    times[without_shapes(op)] += row->time_ns();
  }
  const std::vector<std::pair<std::string_view, double>> all(times.begin(), times.end());
  const Positions order = heaviest_first(all, [](const auto& each) { return Weight{each.second}; });
  const std::size_t count = std::min<std::size_t>(order.size(), 3);
  std::string text;
  for (std::size_t i = 0; i < count; ++i)
    names::join(text, i + 1 == count ? " and " : ", ", all[order[i]].first);
  return text;
}

void report_copies(Program& program, const Selection& copies) {
  double casts_ns = 0;
  double joins_ns = 0;
  for (const Row* row : copies.rows) {
    if (row->inside("aten::cat") != nullptr) {
      joins_ns += row->time_ns();
    } else if (is_cast(*row)) {
      casts_ns += row->time_ns();
    }
  }
  FindingText text{
      "Tensors are copied into another layout",
      fmt::format("The copies in {} take {}, and compute nothing.", main_operators(copies, true),
                  program.time(copies.time_ns)),
      "Most ops take a transposed or sliced tensor as it is. Drop the copy, or store the "
      "tensor once in the layout that it is used in.",
      "y = x.transpose(1, 2)  # with no .contiguous(), .clone() or .reshape() after it"};
  if (casts_ns > copies.time_ns / 2) {
    text.title = "Tensors are cast back and forth";
    text.change =
        "Keep each tensor in one dtype. Cast weights once, and leave the rest to torch.compile.";
    text.code = "model = model.to(torch.bfloat16)  # for inference; to train, model.compile()";
    text.numerics = "Results change where an op now runs in the narrower type.";
  } else if (joins_ns > copies.time_ns / 2) {
    text.title = "Tensors are copied to join them";
    text.change =
        "Allocate the result once, and write each part into it. For a transformers KV cache, pass "
        "cache_implementation=\"static\".";
    text.code = "out[:, start:end] = part  # not out = torch.cat([out, part], 1)";
  }
  program.report(Cause::copies, copies, text, real(copies.calls) * program.context.split.launch_ns);
}

}  // namespace

void find_optimizer(Program& program) {
  Selection selection;
  double gaps_ns = 0;
  double lists_ns = 0;
  for (Row& row : program.rows) {
    const std::string_view name = optimizer_of(row);
    if (name.empty() || !is_memory_bound(row.type()) || !row.is_eager()) {
      row.is_claimed |= row.type() == OpType::optimizer;
      continue;
    }
    row.is_claimed = true;
    if (row.inside("aten::_fused_") != nullptr) continue;
    // Adam's ops move 18 values for each parameter, where one kernel moves 7. SGD's move 8, not 5.
    selection.add(row, name == "SGD" ? 0.35 : 0.6);
    if (row.inside("aten::_foreach_") != nullptr) lists_ns += row.time_ns();
    const Waits waits = row.split->waits.value_or(Waits{});
    gaps_ns += real(waits.launch_gap_ns) +
               std::min(real(waits.host_gap_ns), 200'000 * real(row.split->calls));
  }
  if (selection.rows.empty()) return;
  const Row& slowest = selection.slowest();
  const std::string_view name = optimizer_of(slowest);
  const auto is_like_slowest = [&](const Row* row) {
    return without_shapes(row->split->op) == without_shapes(slowest.split->op);
  };
  const bool uses_lists = lists_ns > selection.time_ns / 2;
  // A step of one op has nothing to fuse. Nor has a fused one, which only counts its steps apart.
  if (std::all_of(selection.rows.begin(), selection.rows.end(), is_like_slowest)) {
    if (uses_lists) return;
    selection.saved_ns = std::min(selection.time_ns / 2, min_kernel_ns * real(selection.calls));
  }

  const WallSplit& split = program.context.split;
  const Run& run = program.context.profile.run;
  const double host_ns =
      0.9 * std::max(real(selection.calls) * split.launch_ns, gaps_ns / split.slowdown);
  const bool has_fused = names::listed(name, "Adam AdamW SGD");
  const Finding* finding = program.report(
      Cause::optimizer, selection,
      {"The optimizer is not fused",
       fmt::format("{} makes {}, {}, which take {}.", name,
                   step_count(selection.calls, run, "launch", "launches"),
                   uses_lists ? "with a pass over the parameters for each op"
                              : "for one parameter at a time",
                   program.time(selection.time_ns)),
       "Update all the parameters in one kernel.",
       has_fused
           ? fmt::format("optimizer = torch.optim.{}(model.parameters(), ..., fused=True)", name)
           : "step = torch.compile(lambda: optimizer.step())  # then call step()",
       "Results change in their last bits."},
      host_ns);
  // Its launches are the more specific cause of their gaps.
  Finding* launches = program.finding(Cause::launch_bound);
  if (finding == nullptr || launches == nullptr || !launches->saving) return;
  launches->saving = up_to(real(launches->saving->high_ns) - std::min(gaps_ns, host_ns));
}

void find_layout(Program& program) {
  Selection selection;
  for (Row& row : program.rows) {
    if (contains_any(row.kernel(), "nchwToNhwc nhwcToNchw") &&
        contains_any(row.kernel(), "half bfloat16"))
      selection.add(row, 0.95);
  }
  const double transposes_ns = selection.time_ns;
  double convolutions_ns = 0;
  for (const Row& row : program.rows)
    convolutions_ns += row.type() == OpType::convolution ? row.time_ns() : 0;
  // A model that is channels_last may still convert its first layer's input.
  if (transposes_ns <= 0.05 * convolutions_ns) return;
  for (Row& row : program.rows) {
    if (contains_any(row.kernel(), "nhwc NHWC channels_last")) continue;
    if (row.type() == OpType::norm_other && row.inside("batch_norm") != nullptr)
      selection.add(row, 0.45);
    // These have no kernels for channels_last, so they would copy their tensors instead.
    if (row.inside("group_norm instance_norm") != nullptr) selection.saved_ns -= row.time_ns();
  }
  if (selection.saved_ns <= 0) return;
  selection.claim();
  std::string evidence = fmt::format("cuDNN spends {} converting tensors to NHWC and back.",
                                     program.time(transposes_ns));
  if (selection.time_ns > transposes_ns) {
    evidence += fmt::format(" Batch norms, which are slower in NCHW, take {}.",
                            program.time(selection.time_ns - transposes_ns));
  }
  program.report(Cause::layout, selection,
                 {"Convolutions in half precision use NCHW", evidence,
                  "Store the model and its input as channels_last.",
                  "model = model.to(memory_format=torch.channels_last)\n"
                  "x = x.to(memory_format=torch.channels_last)",
                  "Results change in their last bits."});
}

/// Copies count with a chain if they are its lesser part, and otherwise are a finding of their own.
void find_fusion_and_copies(Program& program) {
  Selection chains;
  Selection copies;
  for (Row& row : program.rows) {
    // A compiler leaves alone the helpers of a library's call, and ops over lists.
    if (row.is_claimed || !row.is_eager() || !(is_memory_bound(row.type()) || is_gather(row)) ||
        contains_any(row.split->op, "convolution attention aten::addmm aten::mm aten::_foreach_"))
      continue;
    if (row.inside("aten::copy_ aten::cat") != nullptr && row.type() == OpType::copy) {
      copies.add(row, copy_share);
    } else if (fused_share(row) > 0) {
      chains.add(row, fused_share(row));
    }
  }
  if (copies.saved_ns < chains.saved_ns) {
    Selection alone;
    for (Row* row : copies.rows) {
      if (2 * row->split->chained_calls >= row->split->calls) {
        chains.add(*row, fused_share(*row));
      } else {
        alone.add(*row, copy_share);
      }
    }
    copies = alone;
  }
  if (!copies.rows.empty()) report_copies(program, copies);
  if (chains.rows.empty()) return;
  program.report(
      Cause::fusion, chains,
      {"Chains of memory-bound ops",
       fmt::format(
           "Ops that follow another such op, and move its tensors through memory again, take "
           "{}. Most of that is in {}.",
           program.time(chains.time_ns), main_operators(chains, false)),
       "Compile the model, or with torch.compile the function that has these ops, so that each "
       "chain "
       "is one kernel.",
       "model.compile()",
       "Results change in their last bits, and dropout draws other random numbers."});
}

}  // namespace advice
