// Records the SM resources that each kernel uses, and the properties of the GPUs.
#pragma once

#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/analysis/occupancy.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class ResourceAggregator {
 public:
  void add(const KernelEvent& event, const KernelRow& row) {
    if (row.kernel >= latest_.size()) latest_.resize(row.kernel + 1);
    latest_[row.kernel] = event;
    insert_unique(used_, std::uint64_t{event.device} << 32U | event.context);
  }

  void add_context(std::uint32_t context, std::uint32_t sms) { context_sms_[context] = sms; }

  void add(const Gpu& gpu) {
    if (find_gpu(gpus_, gpu.device) == nullptr) gpus_.push_back(gpu);
  }

  void fill(Profile& profile, const KernelAggregator& kernels) const {
    profile.gpus = gpus_;
    for (Gpu& gpu : profile.gpus) limit_to_green_contexts(gpu, profile.warnings);
    calculate_occupancy(profile);
    for (Kernel& kernel : profile.kernels) {
      const KernelEvent& event = latest_[kernels.find(kernel.name).value_or(0)];
      const Gpu* gpu = find_gpu(gpus_, event.device);
      if (event.registers == 0 || gpu == nullptr || gpu->sm_threads == 0) continue;
      const std::uint32_t* block = event.geometry.block;
      kernel.resources = {event.registers, block[0] * block[1] * block[2], event.shared_bytes,
                          gpu->sm_threads, gpu->sm_shared_bytes};
    }
  }

 private:
  /// Kernels in a green context run on only its SMs, so their grids and rates are judged by those.
  void limit_to_green_contexts(Gpu& gpu, std::vector<std::string>& warnings) const {
    if (context_sms_.empty()) return;
    std::optional<std::uint64_t> sms;  // 0 if unknown, or if the contexts differ
    for (const std::uint64_t place : used_) {
      if (place >> 32U != gpu.device) continue;
      const auto found = context_sms_.find(static_cast<std::uint32_t>(place));
      std::uint64_t own = 0;
      if (found != context_sms_.end()) own = found->second != 0 ? found->second : gpu.sms;
      sms = sms.value_or(own) == own ? own : 0;
    }
    if (!sms || *sms == gpu.sms) return;
    gpu.sms = static_cast<std::uint32_t>(*sms);
    if (gpu.sms != 0) return;
    gpu.partitioned = true;
    warnings.push_back(fmt::format(
        "Grids and peak rates on GPU {} are not inspected: its kernels ran in green contexts with "
        "different or unknown numbers of SMs. Create them inside the session, and give each a "
        "session of its own.",
        gpu.device));
  }

  std::vector<KernelEvent> latest_;  ///< by kernel; each `name` dangles
  std::vector<Gpu> gpus_;
  std::vector<std::uint64_t> used_;  ///< each kernel's device (high half) and context (low half)
  IntegerMap context_sms_;           ///< see `Observer::context`
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
