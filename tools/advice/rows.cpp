#include <advice/rows.hpp>

#include <common/pytorch/op_fields.hpp>

#include <autokernel/detail/base/digits.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace advice {

double Tensor::elements() const {
  double product = 1;
  for (const std::uint64_t size : sizes) product *= real(size);
  return product;
}

const std::string* Row::inside(std::string_view parts) const {
  const auto matches = [&](std::string_view op) { return contains_any(without_shapes(op), parts); };
  for (const std::string& parent : split->parents) {
    if (matches(parent)) return &parent;
  }
  return matches(split->op) ? &split->op : nullptr;
}

bool Row::has_dtype(std::string_view name) const {
  return std::any_of(tensors->begin(), tensors->end(),
                     [&](const Tensor& tensor) { return tensor.dtype == name; });
}

std::string_view Row::dtype() const {
  for (const Tensor& tensor : *tensors) {
    if (starts_with(tensor.dtype, "fp") || tensor.dtype == "bf16") return tensor.dtype;
  }
  if (!tensors->empty()) return {};
  if (contains_any(kernel(), "bf16 BFloat16 bfloat16 nvjet_t _BBS_")) return "bf16";
  if (contains_any(kernel(), "f16 fp16 Half half h884 h1688 h16816 hgemm nvjet_h _HHS_"))
    return "fp16";
  if (contains_any(kernel(), "dgemm d884 f64f64 <double")) return "fp64";
  return is_product(type()) || contains_any(kernel(), "float") ? "fp32" : "";
}

const Row& Selection::slowest() const {
  return **std::max_element(rows.begin(), rows.end(),
                            [](const Row* a, const Row* b) { return a->time_ns() < b->time_ns(); });
}

Program::Program(ProgramContext& of) : context(of) {
  for (std::size_t number = 0; number < context.workloads.size(); ++number) {
    const Workload& workload = context.workloads[number];
    for (const KernelSplit* split : workload.splits) {
      if (time_of(*split) > 0) rows.push_back({number, &workload, split, &tensors_of(split->op)});
    }
  }
}

const std::vector<Tensor>& Program::tensors_of(const std::string& op) {
  const auto [at, is_new] = tensors_.try_emplace(op);
  if (!is_new) return at->second;
  Op fields;
  fields.name = op;
  pytorch::parse_op_name(fields);
  for (std::size_t i = 0; i < fields.shapes.size(); ++i) {
    std::string_view sizes = names::trim(fields.shapes[i], "()");
    if (sizes.empty()) continue;
    Tensor& tensor = at->second.emplace_back(Tensor{{}, fields.dtypes[i]});
    while (!sizes.empty())
      tensor.sizes.push_back(parse_digits(names::take_until(sizes, ',')).value_or(0));
  }
  return at->second;
}

Finding* Program::report(Cause cause, const Selection& selection, const FindingText& text,
                         double host_ns) {
  Culprits culprits;
  std::set<std::size_t> workloads;
  for (const Row* row : selection.rows) {
    culprits.add(*row->split, row->time_ns());
    workloads.insert(row->number);
  }
  Finding found = culprits.finding(cause, selection.time_ns);
  found.workloads.assign(workloads.begin(), workloads.end());
  found.text = text;
  const std::size_t before = context.findings.size();
  context.estimate_on_gpu(found, selection.saved_ns, host_ns);
  return context.findings.size() > before ? &context.findings.back() : nullptr;
}

Finding* Program::finding(Cause cause) const {
  for (Finding& each : context.findings) {
    if (each.cause == cause) return &each;
  }
  return nullptr;
}

std::uint32_t Program::compute_major() const {
  const std::vector<Gpu>& gpus = context.profile.gpus;
  return gpus.empty() || gpus[0].compute_major == 0 ? 8 : gpus[0].compute_major;
}

std::string_view Program::main_dtype() const {
  std::map<std::string_view, double> times{{"fp32", 0}};
  for (const Row& row : rows) {
    if (!is_product(row.type()) || row.dtype() == "fp64" || row.dtype().empty()) continue;
    times[uses_tf32(row.kernel()) ? "tf32" : row.dtype()] += row.time_ns();
  }
  return std::max_element(times.begin(), times.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

std::string autocast_code(std::string_view dtype) {
  return dtype == "fp16"
             ? "with torch.autocast(\"cuda\", dtype=torch.float16): loss = ...  # and a GradScaler"
             : "with torch.autocast(\"cuda\", dtype=torch.bfloat16): loss = ...";
}

}  // namespace advice
