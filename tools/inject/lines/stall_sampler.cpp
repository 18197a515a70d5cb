#include "inject/lines/stall_sampler.hpp"

#include "inject/recording.hpp"

#include <autokernel/detail/names/demangle.hpp>
#include <autokernel/detail/names/text.hpp>
#include <common/merge.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

namespace lines {
namespace {

using Guard = std::unique_lock<std::recursive_timed_mutex>;

/// A callback waits no longer for a thread that may itself be waiting for the driver.
constexpr std::chrono::seconds lock_timeout(5);

/// Each SM samples one warp in 2 to the power of this many cycles.
constexpr std::uint64_t period = 14;
constexpr std::size_t records_taken_at_once = 4096;
/// What CUPTI decodes as sampling stops must fit in one buffer, or it discards the rest.
constexpr std::size_t max_last_records = 65'536;
/// A kernel that ran for this long has a hundred samples, even on one SM.
constexpr std::uint64_t surely_sampled_ns = 2'000'000;

/// Names the slowest of the kernels that should have samples and have none.
std::string missing_samples(const autokernel::Profile& profile,
                            const std::set<std::string_view>& sampled) {
  std::vector<const autokernel::Kernel*> missing;
  for (const autokernel::Kernel& kernel : profile.kernels) {
    if (kernel.total_ns >= surely_sampled_ns && sampled.count(kernel.name) == 0)
      missing.push_back(&kernel);
  }
  if (missing.empty()) return {};
  const auto by_time = [](auto* left, auto* right) { return left->total_ns < right->total_ns; };
  return fmt::format(
      "--stalls got no samples of {}{}. Run it for longer, on a GPU that nothing else is using.",
      (*std::max_element(missing.begin(), missing.end(), by_time))->short_name,
      missing.size() > 1 ? fmt::format(" and {} more", missing.size() - 1) : "");
}

}  // namespace

StallSampler::Buffer::Buffer(std::size_t capacity, std::size_t reasons)
    : instructions(capacity), stalls(new pc::Stall[capacity * reasons]) {
  for (std::size_t at = 0; at < instructions.size(); ++at)
    instructions[at].stalls = &stalls[at * reasons];
  data.capacity = instructions.size();
  data.instructions = instructions.data();
}

template <class... Words>
bool StallSampler::call(const pc::Api::Function& function, Handle context, Words... words) {
  pc::Parameters parameters(context, words...);
  const int status = function(&parameters);
  if (status == pc::not_permitted) {
    failure_ =
        "the driver allows only administrators to sample. Run as root, or load the nvidia module "
        "with NVreg_RestrictProfilingToAdminUsers=0.";
  } else if (status != 0 && failure_.empty()) {
    failure_ = api_.failure_text(function.name(), status) +
               ". It needs a GPU whose counters no other tool, such as DCGM or ncu, is using.";
  }
  return status == 0;
}

bool StallSampler::configure(Handle handle, Context& context) {
  std::size_t count = 0;
  if (!call(api_.count_reasons, handle, &count)) return false;
  std::vector<std::uint32_t> indices(count);
  std::vector<char> text(count * pc::name_bytes);
  std::vector<char*> names(count);
  for (std::size_t at = 0; at < count; ++at) names[at] = &text[at * pc::name_bytes];
  if (!call(api_.list_reasons, handle, count, indices.data(), static_cast<void*>(names.data())))
    return false;
  for (std::size_t at = 0; at < count; ++at) {
    // The others are totals, or count a part of these again.
    std::string_view name = names[at];
    if (ak::names::consume(name, "smsp__pcsamp_warps_issue_stalled_") &&
        !ak::names::ends_with(name, "_not_issued"))
      context.reasons[indices[at]] = name;
  }
  context.configured = std::make_unique<Buffer>(max_last_records, count);
  context.taken = std::make_unique<Buffer>(records_taken_at_once, count);
  pc::Attribute attributes[] = {
      {pc::sampling_period, 0, {period}},
      {pc::stall_reasons, 0, {count, pc::Parameters::word(indices.data())}},
      {pc::collection_mode, 0, {pc::continuous}},
      {pc::data_buffer, 0, {pc::Parameters::word(&context.configured->data)}}};
  return call(api_.configure, handle, std::size(attributes), static_cast<void*>(attributes));
}

void StallSampler::start(Handle context) {
  constexpr std::uint32_t version_of_cuda_12_4 = 22;
  const Guard guard(mutex_, lock_timeout);
  if (!guard) return;
  if (std::uint32_t version = 0; api_.version(&version) != 0 || version < version_of_cuda_12_4) {
    failure_ = "it needs the CUPTI of CUDA 12.4 or later.";
    return;
  }
  if (!call(api_.enable, context) || configure(context, contexts_[context])) return;
  call(api_.disable, context);
  contexts_.erase(context);
}

void StallSampler::stop(Handle context) {
  const Guard guard(mutex_, lock_timeout);
  if (!guard) return;
  auto node = contexts_.extract(context);
  if (!node) return;
  drain(context, node.mapped());
  const pc::Data& last = node.mapped().configured->data;
  if (!call(api_.disable, context)) {
    contexts_.insert(std::move(node));  // CUPTI may still write to its buffer
  } else if (last.remaining != 0) {
    has_lost_samples_ = true;  // a part of a kernel's instructions would give wrong shares
  } else {
    add(node.mapped(), last);
  }
}

void StallSampler::stop_all() {
  const Guard guard(mutex_);
  std::vector<Handle> handles;
  handles.reserve(contexts_.size());
  for (const auto& [handle, context] : contexts_) handles.push_back(handle);
  for (Handle handle : handles) stop(handle);
}

void StallSampler::module_loaded(const ModuleData& data, const std::shared_ptr<Cubin>& cubin) {
  pc::CrcParameters parameters{sizeof parameters, data.size, data.cubin, 0};
  if (api_.crc_of(&parameters) != 0) return;
  const std::lock_guard<std::mutex> lock(modules_mutex_);
  modules_.try_emplace(parameters.crc, Module{cubin});
}

void StallSampler::collect() {
  // The caller may hold a lock of the driver's that the thread in here is waiting for.
  const Guard lock(mutex_, std::try_to_lock);
  if (!lock) return;
  for (auto& [handle, context] : contexts_) drain(handle, context);
}

void StallSampler::restart() {
  const Guard guard(mutex_, lock_timeout);
  if (!guard) return;
  collect();
  samples_.clear();
}

void StallSampler::drain(Handle handle, Context& context) {
  constexpr int max_buffers = 256;  // the GPU may go on filling them
  pc::Data& data = context.taken->data;
  const pc::Data& queued = context.configured->data;
  for (int round = 0; round < max_buffers && call(api_.take_data, handle, &data); ++round) {
    add(context, data);
    if (std::exchange(data.count, 0) == 0 || data.remaining + queued.count + queued.remaining == 0)
      break;
  }
}

void StallSampler::add(const Context& context, const pc::Data& data) {
  if (!inject::Recording::instance().is_counting()) return;
  const std::lock_guard<std::mutex> lock(modules_mutex_);
  has_lost_samples_ |= data.dropped != 0 || data.was_full != 0;
  for (std::size_t at = 0; at < std::min(data.count, data.capacity); ++at) {
    const pc::Instruction& instruction = data.instructions[at];
    if (instruction.function == nullptr || modules_.count(instruction.cubin_crc) == 0) continue;
    auto& stalls = samples_[{instruction.cubin_crc, instruction.function, instruction.offset}];
    for (std::size_t each = 0; each < instruction.stall_count; ++each) {
      const auto [index, samples] = instruction.stalls[each];
      const auto reason = context.reasons.find(index);
      if (reason != context.reasons.end()) ak::add_samples(stalls, {reason->second, samples});
    }
  }
}

ptx::SourceLine StallSampler::source_of(Module& module, const std::string& function,
                                        std::uint64_t offset) {
  if (!module.lines && module.cubin && !module.cubin->bytes.empty()) {
    try {
      module.lines.emplace(module.cubin->bytes);
    } catch (const ptx::Unsupported&) {
      module.cubin.reset();  // its kernels keep their reasons, without lines
    }
  }
  return module.lines ? module.lines->source_at(function, offset) : ptx::SourceLine{};
}

void StallSampler::add_to(autokernel::Profile& profile) {
  const Guard guard(mutex_);
  collect();
  const std::lock_guard<std::mutex> lock(modules_mutex_);
  std::set<std::string_view> kernels;
  for (const autokernel::Kernel& kernel : profile.kernels) kernels.insert(kernel.name);
  autokernel::Profile sampled;
  std::map<std::string_view, std::string> names;
  std::set<std::string_view> with_samples;
  for (const auto& [place, stalls] : samples_) {
    const auto& [crc, function, offset] = place;
    std::string& name = names[function];
    if (name.empty()) name = ak::demangle(function);
    if (kernels.count(name) == 0 || stalls.empty()) continue;
    with_samples.insert(name);
    const ptx::SourceLine source = source_of(modules_.at(crc), function, offset);
    autokernel::CountedLine& line = sampled.lines.emplace_back();
    line.kernel = name;
    line.file = source.file;
    line.line = source.line;
    line.stalls = stalls;
  }
  ak::Merger merger;
  merger.add(sampled);
  for (autokernel::CountedLine& line : std::move(merger).result().lines) {
    line.code = statements_.at(line.file, line.line);
    profile.lines.push_back(std::move(line));
  }
  const std::string missing = failure_.empty() ? missing_samples(profile, with_samples)
                                               : "--stalls has no samples, or too few: " + failure_;
  if (!missing.empty()) profile.warnings.push_back(missing);
  if (has_lost_samples_) {
    profile.warnings.emplace_back(
        "--stalls lost some samples, since CUPTI's buffers were full, so its shares are rougher. "
        "Profile a shorter run.");
  }
}

}  // namespace lines
