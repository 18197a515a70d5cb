// Determines a GPU's peak bandwidth and FLOP rates. See docs/advice.md.
#pragma once

#include <autokernel/detail/analysis/products.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/names/text.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The position in `peak_dtypes`, or `peak_dtype_count`.
constexpr std::size_t peak_index(std::string_view dtype) {
  if (dtype == "fp8e4m3" || dtype == "fp8e5m2") dtype = "fp8";
  if (dtype == "u8") dtype = "i8";
  std::size_t index = 0;
  while (index < peak_dtype_count && peak_dtypes[index] != dtype) ++index;
  return index;
}

/// Rates are per nanosecond, which is GB/s and GFLOP/s. 0 is "unknown".
struct Peaks {
  double bytes_per_ns = 0;  ///< of DRAM
  double flops_by_dtype[peak_dtype_count] = {};

  [[nodiscard]] double flops_per_ns(std::string_view dtype) const {
    const std::size_t index = peak_index(dtype);
    return index < peak_dtype_count ? flops_by_dtype[index] : 0;
  }
};

/// For work that may have run on either GPU: a peak is known only if they agree on it.
inline Peaks common_peaks(Peaks peaks, const Peaks& more) {
  const auto keep = [](double& rate, double other) {
    if (rate < 0.99 * other || other < 0.99 * rate) rate = 0;
  };
  keep(peaks.bytes_per_ns, more.bytes_per_ns);
  for (std::size_t i = 0; i < peak_dtype_count; ++i)
    keep(peaks.flops_by_dtype[i], more.flops_by_dtype[i]);
  return peaks;
}

inline void keep_common(std::optional<Peaks>& common, const Peaks& more) {
  common = common_peaks(common.value_or(more), more);
}

/// 86 for 8.6.
constexpr std::uint64_t compute_capability(const Gpu& gpu) {
  return (std::uint64_t{10} * gpu.compute_major) + gpu.compute_minor;
}

/// Tegra and GB10 have compute capabilities of their own. Thor's was 10.1 before CUDA 13.
constexpr bool is_integrated(std::uint64_t capability) {
  return capability == 32 || capability == 53 || capability == 62 || capability == 72 ||
         capability == 87 || capability == 101 || capability == 110 || capability == 121;
}

/// Summed over the SMs.
inline double sm_cycles_per_ns(const Gpu& gpu) { return 1e-6 * gpu.clock_khz * gpu.sms; }

/// DRAM transfers twice in a cycle. For an integrated GPU, the driver's clock and bus width are
/// often not those of the memory.
inline double computed_bytes_per_ns(const Gpu& gpu) {
  if (gpu.compute_major == 0 || is_integrated(compute_capability(gpu))) return 0;
  return 2e-6 * gpu.memory_clock_khz * gpu.memory_bus_bits / 8;
}

/// Each CUDA core does a multiply-add in a cycle.
inline double computed_fp32_per_ns(const Gpu& gpu) {
  if (gpu.compute_major < 5 || gpu.compute_major > 12) return 0;
  const std::uint64_t capability = compute_capability(gpu);
  const bool has_64_cores = capability == 60 || gpu.compute_major == 7 || capability == 80;
  return 2 * (has_64_cores ? 64 : 128) * sm_cycles_per_ns(gpu);
}

/// A GPU's name, without what drivers and tools vary: brands, letter case and punctuation.
struct GpuName {
  std::string key;      ///< "rtx4090d" for "NVIDIA GeForce RTX 4090 D"
  bool is_mig = false;  ///< a slice of that product, as in "NVIDIA A30 MIG 1g.6gb"
};

/// Parses a list like `Run::gpu`. An empty list gives one empty name.
inline std::vector<GpuName> gpu_names(std::string_view list) {
  std::vector<GpuName> names(1);
  std::string word;
  for (const char c : std::string(list) + ' ') {
    if (detail::names::is_alnum(c) && detail::names::is_ascii(c)) {
      word += detail::names::to_lower(c);
    } else {
      GpuName& name = names.back();
      name.is_mig |= word == "mig";
      if (!name.is_mig && word != "nvidia" && word != "geforce" && word != "tesla" &&
          word != "nvgpu") {
        name.key += word;
      }
      word.clear();
      if (c == ',') names.emplace_back();
    }
  }
  return names;
}

/// The peaks of a profile's GPUs. A profile lists their names, but not which device has which.
class ProfilePeaks {
 public:
  explicit ProfilePeaks(const Profile& profile) : gpus_(profile.gpus) {
    constexpr std::size_t max_names = 16;
    std::vector<GpuName> names = gpu_names(profile.run.gpu);
    if (names.size() > max_names) names.assign(1, {});
    names_ = std::vector<Name>(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) names_[i].is_mig = names[i].is_mig;
    for (std::size_t row = 0; row < std::size(products); ++row) {
      for (const GpuName& listed : gpu_names(products[row].names)) {
        for (std::size_t i = 0; i < names.size(); ++i)
          names_[i].matches[row] |= names[i].key == listed.key;
      }
    }
    NumberByName kinds;
    for (const Gpu& gpu : gpus_)
      number_of(kinds, fmt::format("{} {}", compute_capability(gpu), gpu.sms));
    has_kind_for_each_name_ = kinds.size() >= names.size();
  }

  /// Uses the names alone if the profile has no figures for `device`.
  [[nodiscard]] Peaks of_device(std::uint32_t device) const {
    const Gpu* gpu = find_gpu(gpus_, device);
    return of(gpu != nullptr ? *gpu : Gpu{});
  }

  /// For work whose device is unknown.
  [[nodiscard]] Peaks of_any_device() const {
    std::optional<Peaks> common;
    for (const Gpu& gpu : gpus_) keep_common(common, of(gpu));
    return common ? *common : of(Gpu{});
  }

 private:
  struct Name {
    bool matches[std::size(products)];  ///< for each of `products`
    bool is_mig;
  };

  /// Part of a GPU has its share of the arithmetic. It may have any share of the memory bus, except
  /// on an integrated GPU, which has all of it.
  static Peaks scaled(const Product& product, const Gpu& gpu, bool is_mig) {
    const bool is_whole = !is_mig && (gpu.sms == 0 || gpu.sms == product.sms);
    const double part = is_whole ? 1 : static_cast<double>(gpu.sms) / product.sms;
    Peaks peaks;
    if (is_whole || is_integrated(product.compute_capability))
      peaks.bytes_per_ns = product.gb_per_s;
    for (std::size_t i = 0; i < peak_dtype_count; ++i)
      peaks.flops_by_dtype[i] = 1000 * product.tflops[i] * part;
    return peaks;
  }

  static bool has_clock_of(const Product& product, const Gpu& gpu) {
    const double mhz = 1e-3 * gpu.clock_khz;
    return product.clock_mhz == 0 || gpu.clock_khz == 0 ||
           (mhz > product.clock_mhz - 3 && mhz < product.clock_mhz + 3);
  }

  /// The peaks of `gpu` if it has this name. Uses the products with the same number of SMs, or else
  /// those with more.
  static Peaks listed(const Name& name, const Gpu& gpu) {
    std::optional<Peaks> equal;
    std::optional<Peaks> larger;
    for (std::size_t row = 0; row < std::size(products); ++row) {
      const Product& product = products[row];
      if (!name.matches[row] || product.sms < gpu.sms || !has_clock_of(product, gpu)) continue;
      keep_common(product.sms == gpu.sms ? equal : larger, scaled(product, gpu, name.is_mig));
    }
    return equal.value_or(larger.value_or(Peaks{}));
  }

  static bool is_exactly(const Name& name, const Gpu& gpu) {
    for (std::size_t row = 0; row < std::size(products); ++row) {
      if (name.matches[row] && products[row].sms == gpu.sms &&
          products[row].compute_capability == compute_capability(gpu))
        return true;
    }
    return false;
  }

  [[nodiscard]] Peaks of(const Gpu& gpu) const {
    if (gpu.partitioned) return {};
    std::optional<Peaks> exact;
    std::optional<Peaks> possible;
    for (const Name& name : names_) {
      const bool is_exact = has_kind_for_each_name_ && is_exactly(name, gpu);
      keep_common(is_exact ? exact : possible, listed(name, gpu));
    }
    Peaks peaks = exact.value_or(possible.value_or(Peaks{}));
    if (peaks.bytes_per_ns == 0) peaks.bytes_per_ns = computed_bytes_per_ns(gpu);
    double& fp32 = peaks.flops_by_dtype[peak_index("fp32")];
    if (fp32 == 0) fp32 = computed_fp32_per_ns(gpu);
    return peaks;
  }

  const std::vector<Gpu>& gpus_;
  std::vector<Name> names_;
  /// A kind is a compute capability and a number of SMs. With fewer kinds than names, a GPU that
  /// looks like one product may be another.
  bool has_kind_for_each_name_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
