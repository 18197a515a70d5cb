// Rules about the types and sizes that decide which kernel a library picks.
#include <advice/rules.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace advice {
namespace {

/// The share of a product's time that is saved if it runs in `to`.
double saved_share(const Row& row, std::string_view from, std::string_view to) {
  return 1 - (product_ns(*row.workload, from, to) / real(row.workload->total_ns));
}

/// The share of a kernel's time that goes with that share of its work. Its start and end remain.
double share_for_work(const Row& row, double work_share) {
  const double start_ns = 2 * min_kernel_ns * real(row.split->calls);
  return work_share * std::max(1 - (start_ns / row.time_ns()), 0.0);
}

/// The size to pad: the largest that is not a multiple of `multiple`, in the last operand if it has
/// one, since that is usually the weight. 0 if there is none.
std::uint64_t odd_size(const Row& row, std::uint64_t multiple) {
  std::uint64_t odd = 0;
  for (auto tensor = row.tensors->rbegin(); tensor != row.tensors->rend() && odd == 0; ++tensor) {
    for (std::size_t axis = 0; axis < 2; ++axis) {
      if (tensor->from_end(axis) % multiple != 0) odd = std::max(odd, tensor->from_end(axis));
    }
  }
  return odd;
}

}  // namespace

void find_fp64(Program& program) {
  const std::string_view dtype = program.main_dtype();
  Selection selection;
  for (Row& row : program.rows) {
    if (!row.has_dtype("fp64") && !row.has_dtype("c128") && row.dtype() != "fp64") continue;
    const Peaks& peaks = row.workload->peaks;
    const bool is_weak = 8 * peaks.flops_per_ns("fp64") < peaks.flops_per_ns("fp32");
    if (is_product(row.type())) {
      selection.add(row, saved_share(row, "fp64", dtype));
    } else {
      // A cast to or from fp64 goes away. Other kernels move half the bytes, or a quarter.
      const double share = is_weak || is_half(dtype) ? 0.75 : 0.55;
      selection.add(row, row.type() == OpType::copy ? 0.9 : share_for_work(row, share));
    }
  }
  if (selection.rows.empty()) return;
  selection.claim();
  program.report(
      Cause::fp64, selection,
      {"Ops run in fp64",
       fmt::format(
           "They take {}. One fp64 tensor, as from NumPy, makes fp64 of all that it touches.",
           program.time(selection.time_ns)),
       "Unless you need that precision, cast the tensor where it is made.",
       selection.slowest().has_dtype("c128")
           ? "x = torch.from_numpy(array).to(torch.complex64)  # and .float() for real tensors"
           : "x = torch.from_numpy(array).float()  # or dtype=torch.float32; and no .double()",
       "Results change: fp32 has about 7 significant digits, and fp64 has 16."});
}

void find_alignment(Program& program) {
  Selection selection;
  for (Row& row : program.rows) {
    const bool is_half_type = is_half(row.dtype());
    const std::string_view slow_kernels =
        is_half_type ? "_align1 _align2 _align4 _aligna2 _aligna4 fp16_sgemm" : "_align1 _align2";
    if (row.type() != OpType::matmul || row.is_claimed ||
        !(is_half_type || uses_tf32(row.kernel())) || !contains_any(row.kernel(), slow_kernels) ||
        contains_any(row.kernel(), "_align16"))
      continue;
    const RooflinePoint point = point_of(*row.workload);
    double kept = contains_any(row.kernel(), "_align4 _aligna4") ? 0.7 : 0.4;
    if (point.compute_share() > 0)
      kept = std::max({point.compute_share() / 0.65, point.memory_share() / 0.8, 0.12});
    selection.add(row, share_for_work(row, std::max(1 - kept, 0.0)));
  }
  if (selection.rows.empty()) return;
  const Row& slowest = selection.slowest();
  const std::uint64_t multiple = is_half(slowest.dtype()) ? 8 : 4;
  FindingText text{
      "Sizes miss the fast matrix kernels",
      fmt::format("Products take {} in kernels for rows that are not aligned to 16 bytes.",
                  program.time(selection.time_ns)),
      fmt::format(
          "Pad the size that is not a multiple of {}, such as a vocabulary or a hidden size.",
          multiple),
      "size = (size + 63) // 64 * 64",
      "Results stay the same only if the padding is masked or sliced off."};
  if (const std::uint64_t size = odd_size(slowest, multiple); size != 0) {
    const std::uint64_t step = size > 1024 ? 64 : 8;
    text.evidence += fmt::format(" {} is not a multiple of {}.", grouped(size), multiple);
    text.change = "Pad that size where the model is built.";
    text.code = fmt::format("size = {}  # not {}", quotient_up(size, step) * step, size);
  }
  program.report(Cause::alignment, selection, text);
}

/// For products that are on tensor cores already, or whose next step is 16 bits anyway. In the
/// second case it replaces the library's finding, since autocast speeds up the other ops too.
void find_precision(Program& program) {
  Finding* plain = program.finding(Cause::no_tensor_cores);
  const double plain_ns = plain != nullptr ? real(plain->subject.total_ns) : 0;
  if (plain != nullptr && plain->argument == "tf32") plain = nullptr;
  const bool amd = is_amd(program.context.profile.run);
  const std::string_view dtype = program.compute_major() >= 8 ? "bf16" : "fp16";
  Selection selection;
  double convolutions_ns = 0;
  for (Row& row : program.rows) {
    if (!is_product(row.type()) || row.dtype() != "fp32" || row.is_claimed) continue;
    const bool is_tf32 = uses_tf32(row.kernel());
    if (!is_tf32 && !amd && (plain == nullptr || !is_plain_fp32_product(*row.workload))) continue;
    selection.add(row, saved_share(row, is_tf32 ? "tf32" : "fp32", dtype));
    if (is_convolution(*row.workload)) convolutions_ns += row.time_ns();
  }
  const double products_ns = selection.time_ns;
  const WallSplit& split = program.context.split;
  if (products_ns * split.kernel_scale < 0.25 * split.sum(Part::matmul, Part::other_kernels) ||
      (plain == nullptr && products_ns < plain_ns))
    return;
  // Between convolutions everything stays in 16 bits. A transformer goes back to fp32 for its
  // norms.
  const bool is_convnet = convolutions_ns > products_ns / 2;
  for (Row& row : program.rows) {
    if (is_convnet && !row.is_claimed && row.dtype() == "fp32" &&
        (is_memory_bound(row.type()) || row.type() == OpType::pooling))
      selection.add(row, share_for_work(row, 0.35));
  }
  if (plain != nullptr) {
    Finding finding = *plain;
    std::vector<Finding>& findings = program.context.findings;
    findings.erase(findings.begin() + (plain - findings.data()));
    finding.hidden_ns = 0;
    return program.context.estimate_on_gpu(finding, selection.saved_ns);
  }
  program.report(
      Cause::precision, selection,
      {"The model runs in 32 bits",
       fmt::format("Products in {} take {}. In 16 bits they run at twice the rate or more.",
                   amd ? "fp32" : "TF32", program.time(products_ns)),
       "Use mixed precision for the forward pass and the loss.", autocast_code(dtype),
       "Results change: activations keep 8 to 11 significant bits."});
}

}  // namespace advice
