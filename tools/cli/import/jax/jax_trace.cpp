#include <cli/import/jax/jax_trace.hpp>

#include <cli/import/text.hpp>

#include <fmt/format.h>

#include <optional>
#include <utility>

namespace command::import {
namespace {

/// `details` is like "regs:24 grid:512,1,1 block:128,1,1". Sizes are multiplied. 0 if absent.
std::uint64_t detail_of(std::string_view details, std::string_view key) {
  while (!details.empty()) {
    std::string_view value = take_until(details, ' ');
    if (take_until(value, ':') != key) continue;
    std::uint64_t product = 1;
    while (!value.empty()) {
      if (__builtin_mul_overflow(product, parse_digits(take_until(value, ',')).value_or(0),
                                 &product))
        return 0;
    }
    return product;
  }
  return 0;
}

/// XLA's names are like "MemcpyH2D", or on ROCm "CopyHostToDevice".
std::string kind_of_copy(std::string_view name) {
  if (consume(name, "Copy")) {
    const std::size_t to = name.find("To");
    if (to == std::string_view::npos) return "memcpy";
    return transfer_kind(fmt::format("{}-to-{}", name.substr(0, to), name.substr(to + 2)));
  }
  std::string direction(name.substr(0, 9));
  if (direction.size() == 9 && direction[7] == '2') direction.replace(7, 1, "to");
  return transfer_kind(direction);
}

/// JAX calls the module of "jit(update)" "jit_update".
std::string function_of(std::string_view module) {
  for (const std::string transform : {"jit", "pmap"}) {
    if (consume(module, transform + "_")) return fmt::format("{}({})", transform, module);
  }
  return std::string(module);
}

}  // namespace

void JaxTrace::add(const TraceEvent& event) {
  constexpr std::string_view gpu_prefix = "/device:GPU:";
  if (event[Field::ph] == "M" && event[Field::name] == "process_name") {
    std::string_view name = event[Field::name_argument];
    has_host_ |= ends_with(name, "/host:CPU");
    if (const std::size_t at = name.find(gpu_prefix); at != std::string_view::npos) {
      name.remove_prefix(at + gpu_prefix.size());
      devices_[std::string(event[Field::pid])] =
          parse_digits<std::uint32_t>(take_while(name, is_digit)).value_or(0);
    }
  }
  if (event[Field::ph] != "X") return;
  ++events_;
  // A GPU's events that have no details only group its kernels by op and module.
  if (event[Field::details].empty()) return;
  is_amd_ |= starts_with(event[Field::name], "hip") && devices_.count(event[Field::pid]) == 0;
  is_amd_ |= contains(event[Field::details], "group_mem:");
  const auto device = devices_.find(event[Field::pid]);
  if (device != devices_.end()) add_gpu_work(event, device->second);
}

/// The op's name is a path, such as "jit(update)/Dense_0/dot_general". Some kernels have only a
/// module, so the module stands for the first part.
std::uint32_t JaxTrace::stack_of(const TraceEvent& event) {
  std::uint32_t stack = Tally::no_stack;
  const auto enter = [&](std::string_view op) {
    if (!op.empty()) stack = tally_.stack(stack, tally_.op(clipped(op, Tally::max_op_name_bytes)));
  };
  std::string_view path = event[Field::name_argument];
  const bool has_function = starts_with(path, "jit(") || starts_with(path, "pmap(");
  if (!has_function && !contains(path, "/")) path = {};  // the name of an argument
  if (has_function && !event[Field::module].empty()) take_until(path, '/');
  enter(function_of(event[Field::module]));
  for (std::size_t depth = 1; !path.empty() && depth < Tally::max_depth; ++depth) {
    const std::string_view op = take_until(path, '/');
    // As ops, these would add up the loops of unrelated functions.
    if (op != "while" && op != "body" && op != "cond") enter(op);
  }
  return stack;
}

void JaxTrace::add_gpu_work(const TraceEvent& event, std::uint32_t device) {
  const std::string_view details = event[Field::details];
  const std::optional<std::uint64_t> start_ns = time_ns_of(event[Field::ts]);
  std::optional<std::uint64_t> duration_ns = time_ns_of(event[Field::dur]);
  if (duration_ns == 0U) duration_ns.reset();
  const std::uint32_t stack = stack_of(event);
  const bool is_kernel = contains(details, "grid:");
  if (is_kernel) {
    const auto number = [&](const char* key) { return at_most_32_bits(detail_of(details, key)); };
    const std::uint32_t kernel = tally_.kernel(event[Field::name]);
    tally_.add_launch({kernel, stack, device}, start_ns, duration_ns);
    tally_.set_resources(kernel, {number("regs"), number("block"),
                                  number("static_shared") + number("dynamic_shared"), 0, 0});
    untimed_ += duration_ns ? 0 : 1;
  } else {
    const bool is_copy = contains(details, " size:");
    const std::string kind = is_copy ? kind_of_copy(event[Field::name]) : "memset";
    const std::uint64_t bytes = detail_of(details, is_copy ? "size" : "num_bytes");
    tally_.add_transfer(kind, duration_ns);
    tally_.add_bytes(kind, bytes);
    tally_.add_transfer_split(kind, stack, contains(details, ":pageable"), bytes, duration_ns);
  }
  if (!start_ns || !duration_ns) return;
  if (!is_kernel) tally_.add_copy_span(0, device, {*start_ns, *start_ns + *duration_ns});
  // A trace starts at 0, which a Recording does not allow.
  recording_.activities.push_back(
      {0, 0, *start_ns + 1, *start_ns + 1 + *duration_ns, device, is_kernel});
}

autokernel::Profile JaxTrace::finish() {
  if (is_amd_) tally_.add_gpu_name("AMD GPU");
  autokernel::Profile profile = tally_.finish("jax");
  add_wall_time(profile.run, std::move(recording_));
  note_lost_times(profile, untimed_, 0);
  if (untimed_ != 0) {
    profile.run.gpu_idle_ns.reset();
    profile.warnings.push_back(fmt::format(
        "Launches whose \"dur\" is missing or 0 count as calls, but have no times: {}.", untimed_));
  }
  if (devices_.empty()) {
    profile.warnings.emplace_back(
        "The trace has no GPU. Check that jax.devices() lists one, and that JAX could load CUPTI.");
  } else if (profile.kernels.empty()) {
    profile.warnings.emplace_back(
        "The trace has no kernels. Call block_until_ready() on a result before the profiler stops, "
        "or record with `autokernel run -- PROGRAM`.");
  }
  // XLA drops the events after these many, depending on its version.
  if (events_ == 1'000'000 || events_ == 5'000'000) {
    profile.run.partial = true;
    profile.warnings.push_back(fmt::format(
        "The trace stops at XLA's limit of {} events, so later ones are missing. Profile fewer "
        "steps.",
        events_));
  }
  return profile;
}

}  // namespace command::import
