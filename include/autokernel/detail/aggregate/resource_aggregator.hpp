// What each kernel of a window takes of an SM, and what its GPUs have.
#pragma once

#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/analysis/occupancy.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class ResourceAggregator {
 public:
  void add(const KernelEvent& event, const KernelRow& row) {
    if (row.kernel >= latest_.size()) latest_.resize(row.kernel + 1);
    latest_[row.kernel] = event;
    const std::pair place(event.device, event.context);
    if (std::find(used_.begin(), used_.end(), place) == used_.end()) used_.push_back(place);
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
  /// Kernels in a green context have only its SMs, by which their grids and rates must be judged.
  void limit_to_green_contexts(Gpu& gpu, std::vector<std::string>& warnings) const {
    if (context_sms_.empty()) return;
    std::set<std::uint32_t> counts;  // 0 is unknown
    for (const auto& [device, context] : used_) {
      if (device != gpu.device) continue;
      const auto found = context_sms_.find(context);
      counts.insert(found == context_sms_.end() ? 0 : found->second != 0 ? found->second : gpu.sms);
    }
    if (counts.empty() || counts == std::set{gpu.sms}) return;
    gpu.sms = counts.size() == 1 ? *counts.begin() : 0;
    if (gpu.sms != 0) return;
    warnings.push_back(
        "Grids and peak rates on GPU " + std::to_string(gpu.device) +
        " are not inspected: its kernels ran in green contexts with different or unknown numbers "
        "of SMs. Create them inside the session, and give each a session of its own.");
  }

  std::vector<KernelEvent> latest_;  ///< by kernel; their names are dead
  std::vector<Gpu> gpus_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> used_;  ///< device and context of kernels
  std::map<std::uint32_t, std::uint32_t> context_sms_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
