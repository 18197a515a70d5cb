// Peaks by product: see docs/advice.md. GPUs have the names and figures that drivers report.
#include <autokernel/detail/analysis/peaks.hpp>

#include "scene.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace {

using namespace scene;

Gpu reported(std::uint32_t capability, std::uint32_t sms, std::uint32_t mhz = 0,
             std::uint32_t memory_mhz = 0, std::uint32_t bus_bits = 0) {
  return {0, capability / 10, capability % 10,   sms,     0, 0, 0,
          0, 1000 * mhz,      1000 * memory_mhz, bus_bits};
}

Peaks peaks_of(const std::string& names, std::vector<Gpu> gpus = {}, std::uint32_t device = 0) {
  Profile profile;
  profile.run.gpu = names;
  profile.gpus = std::move(gpus);
  for (std::uint32_t i = 0; i < profile.gpus.size(); ++i) profile.gpus[i].device = i;
  return ProfilePeaks(profile).of_device(device);
}

double tflops(const Peaks& peaks, const char* dtype) { return peaks.flops_per_ns(dtype) / 1000; }

doctest::Approx rate(double value) { return doctest::Approx(value).epsilon(0.005).scale(0); }

TEST_CASE("a listed GPU has the peaks of its data sheet, with its figures or by its name alone") {
  struct Sheet {
    const char* name;
    Gpu gpu;
    double gb_per_s, fp32, fp16;
  };
  const Sheet sheets[] = {
      {"Tesla V100-SXM2-16GB", reported(70, 80, 1530, 877, 4096), 900, 15.7, 125},
      {"Tesla T4", reported(75, 40, 1590, 5001, 256), 320, 8.1, 65},
      {"NVIDIA A100-SXM4-80GB", reported(80, 108, 1410, 1593, 5120), 2039, 19.5, 312},
      {"A100-PCIE-40GB", reported(80, 108), 1555, 19.5, 312},
      {"NVIDIA A10", reported(86, 72), 600, 31.2, 125},
      {"NVIDIA L4", reported(89, 58), 300, 30.3, 121},
      {"NVIDIA L40", reported(89, 142), 864, 90.5, 181},
      {"NVIDIA L40S", reported(89, 142), 864, 91.6, 362},
      {"NVIDIA H100 80GB HBM3", reported(90, 132, 1980, 2619, 5120), 3350, 67, 989},
      {"NVIDIA H100 PCIe", reported(90, 114), 2000, 51, 756},
      {"NVIDIA H200", reported(90, 132, 1980, 3201, 6016), 4800, 67, 989},
      {"NVIDIA H20", reported(90, 78, 1980), 4000, 44, 148},
      {"NVIDIA B200", reported(100, 148), 7700, 75, 2250},
      {"GeForce RTX 3090", reported(86, 82, 1695, 9751, 384), 936, 35.6, 71},
      {"NVIDIA GeForce RTX 3090 Ti", reported(86, 84), 1008, 40, 80},
      {"NVIDIA GeForce RTX 4090", reported(89, 128, 2520, 10'501, 384), 1008, 82.6, 165.2},
      {"NVIDIA GeForce RTX 4090 D", reported(89, 114), 1008, 73.5, 147},
      {"NVIDIA GeForce RTX 5090", reported(120, 170), 1792, 104.8, 209.5},
      {"NVIDIA RTX A6000", reported(86, 84), 768, 38.7, 154.8},
      {"NVIDIA Thor", reported(110, 20, 1049), 273, 8.064, 517 / 2.0},
  };
  for (const Sheet& sheet : sheets) {
    CAPTURE(std::string(sheet.name));
    for (const Peaks& peaks : {peaks_of(sheet.name, {sheet.gpu}), peaks_of(sheet.name)}) {
      CHECK(peaks.bytes_per_ns == rate(sheet.gb_per_s));
      CHECK(tflops(peaks, "fp32") == rate(sheet.fp32));
      CHECK(tflops(peaks, "fp16") == rate(sheet.fp16));
    }
  }
  const Peaks ada = peaks_of("NVIDIA GeForce RTX 4090");
  CHECK(tflops(ada, "tf32") == rate(82.6));
  CHECK(tflops(ada, "bf16") == rate(165.2));
  CHECK(tflops(ada, "fp8e5m2") == rate(330.3));
  CHECK(tflops(ada, "u8") == rate(660.6));
  CHECK(tflops(ada, "q4_K") == 0);
  CHECK(tflops(peaks_of("Tesla T4"), "bf16") == 0);
}

TEST_CASE("each product is found by each of its names, whatever their case and spacing") {
  std::mt19937 random(13);  // NOLINT(cert-msc*, bugprone-random-generator-seed): repeatable
  std::set<std::tuple<std::string, std::uint32_t, std::uint32_t>> seen;
  for (const Product& product : products) {
    CAPTURE(std::string(product.names));
    const Gpu figures = reported(product.compute_capability, product.sms, product.clock_mhz);
    for (const GpuName& listed : gpu_names(product.names)) {
      CHECK(seen.emplace(listed.key, product.sms, product.clock_mhz).second);
      std::string name = "NVIDIA ";
      for (const char c : listed.key) {
        name += c >= 'a' && random() % 2 == 0 ? static_cast<char>(c - 'a' + 'A') : c;
        if (random() % 4 == 0) name += random() % 2 == 0 ? ' ' : '-';
      }
      const Peaks peaks = peaks_of(name, {figures});
      CHECK(peaks.bytes_per_ns == product.gb_per_s);
      CHECK(peaks.flops_per_ns("fp16") == 1000 * product.tflops[peak_index("fp16")]);
      CHECK(peaks_of(name + " Laptop GPU", {figures}).flops_per_ns("fp16") == 0);
    }
  }
}

TEST_CASE("an unlisted discrete GPU has its computed bandwidth and fp32 peak, and no other") {
  for (const char* name : {"NVIDIA GeForce RTX 4090 Laptop GPU", "NVIDIA L400", "NVIDIA L4", ""}) {
    const Peaks peaks = peaks_of(name, {reported(89, 76, 2040, 9001, 256)});  // an L4 has 58 SMs
    CHECK(peaks.bytes_per_ns == rate(2 * 9.001 * 32));
    CHECK(peaks.flops_per_ns("fp32") == rate(76 * 256 * 2.04));
    for (const char* dtype : {"fp64", "tf32", "fp16", "bf16", "fp8e4m3", "i8"})
      CHECK(peaks.flops_per_ns(dtype) == 0);
  }
  CHECK(tflops(peaks_of("Tesla P100-SXM2-16GB", {reported(60, 56, 1480)}), "fp32") == rate(10.6));
  CHECK(tflops(peaks_of("Quadro RTX 5000", {reported(75, 48, 1815)}), "fp32") == rate(11.15));
}

TEST_CASE("an integrated GPU's bandwidth never comes from the driver's clock and bus width") {
  const Peaks spark = peaks_of("NVIDIA GB10", {reported(121, 48, 2418, 8533, 256)});
  CHECK(spark.bytes_per_ns == 273);
  CHECK(spark.flops_per_ns("fp32") == rate(48 * 256 * 2.418));
  for (const std::uint32_t capability : {53U, 62U, 72U, 87U, 101U, 110U, 121U, 0U})
    CHECK(peaks_of("NVIDIA N1", {reported(capability, 8, 1000, 1000, 256)}).bytes_per_ns == 0);
}

TEST_CASE("Orin modules are distinguished by their clocks, in any power mode") {
  const Peaks agx = peaks_of("Orin", {reported(87, 16, 1300, 1300, 128)});
  CHECK(agx.bytes_per_ns == rate(204.8));
  CHECK(tflops(agx, "i8") == rate(85));
  const Peaks half = peaks_of("Orin", {reported(87, 8, 1300, 612, 256)});
  CHECK(half.bytes_per_ns == rate(204.8));
  CHECK(tflops(half, "i8") == rate(42.5));
  CHECK(peaks_of("Orin", {reported(87, 4, 918, 612, 256)}).bytes_per_ns == rate(102.4));
  CHECK(peaks_of("Orin (nvgpu)", {reported(87, 8, 1020, 612, 128)}).bytes_per_ns == 102);
  CHECK(peaks_of("Orin", {reported(87, 4, 1020, 612, 128)}).bytes_per_ns == 0);  // 4 or 8 GB
  CHECK(peaks_of("Orin", {reported(87, 16, 1100, 1100, 256)}).bytes_per_ns == 0);
  // PyTorch traces have no clocks.
  CHECK(peaks_of("Orin", {reported(87, 16)}).bytes_per_ns == rate(204.8));
  CHECK(peaks_of("Orin", {reported(87, 8)}).bytes_per_ns == 0);
  CHECK(peaks_of("Orin").bytes_per_ns == 0);
}

TEST_CASE("part of a GPU has its SMs' share of the FLOPs, and the bandwidth of its own bus") {
  for (const char* name : {"NVIDIA A100 80GB PCIe MIG 1g.10gb", "NVIDIA A100 80GB PCIe"}) {
    const Peaks slice = peaks_of(name, {reported(80, 14, 1410, 1512, 640)});
    CHECK(slice.bytes_per_ns == rate(1935.0 / 8));
    CHECK(slice.flops_per_ns("bf16") == rate(14 * 2048 * 1.41));
    CHECK(peaks_of(name, {reported(80, 14)}).bytes_per_ns == 0);
  }
  const Peaks unsized = peaks_of("NVIDIA A100 80GB PCIe MIG 1g.10gb");
  CHECK(unsized.bytes_per_ns == 0);
  CHECK(unsized.flops_per_ns("bf16") == 0);
}

TEST_CASE("green contexts of mixed or unknown size have no peaks, unlike a GPU of unknown size") {
  Gpu gpu = reported(90, 0, 1980, 3201, 6016);
  CHECK(tflops(peaks_of("NVIDIA H200", {gpu}), "bf16") == rate(989));
  gpu.partitioned = true;
  const Peaks green = peaks_of("NVIDIA H200", {gpu});
  CHECK(green.flops_per_ns("bf16") == 0);
  CHECK(green.bytes_per_ns == 0);
}

TEST_CASE("a name that covers several products gets only the peaks that the figures determine") {
  const char* const name = "NVIDIA GeForce RTX 3080";
  CHECK(peaks_of(name, {reported(86, 68)}).bytes_per_ns == 760);
  CHECK(peaks_of(name, {reported(86, 70)}).bytes_per_ns == 912);
  CHECK(peaks_of(name).bytes_per_ns == 0);
  CHECK(peaks_of("NVIDIA GeForce RTX 3060", {reported(86, 28, 1777, 7501, 128)}).bytes_per_ns ==
        rate(240));
}

TEST_CASE("of several GPUs each has its own peaks, or those that all its possible names share") {
  const std::vector<Gpu> unlike = {reported(89, 128), reported(86, 82), reported(89, 76)};
  const char* const names = "GeForce RTX 3090, GeForce RTX 4090, GeForce RTX 4090 Laptop GPU";
  CHECK(tflops(peaks_of(names, unlike, 0), "bf16") == rate(165.2));
  CHECK(tflops(peaks_of(names, unlike, 1), "bf16") == rate(71));
  CHECK(tflops(peaks_of(names, unlike, 2), "bf16") == 0);

  const std::vector<Gpu> alike = {reported(89, 76), reported(89, 76)};
  CHECK(tflops(peaks_of("GeForce RTX 4080, GeForce RTX 4090 Laptop GPU", alike), "bf16") == 0);

  const Peaks merged = peaks_of("NVIDIA H100 80GB HBM3, NVIDIA H200", {reported(90, 132, 1980)});
  CHECK(tflops(merged, "bf16") == rate(989));
  CHECK(merged.bytes_per_ns == 0);
}

TEST_CASE("a kernel or an op that ran on different GPUs has only the peaks that they share") {
  Scene scene;
  scene.profile.run.gpu = "NVIDIA GeForce RTX 4090, NVIDIA GeForce RTX 3090 Ti";
  scene.profile.gpus = {reported(89, 128), reported(86, 84)};
  scene.profile.gpus[1].device = 1;
  scene.profile.ops[0].work = Work{1e9, 1e6, "bf16"};
  CHECK(scene.roofline().at(0).peak_flops_per_ns == rate(165'200));

  scene.kernel().splits.push_back(scene.kernel().splits[0]);
  scene.kernel().splits[1].device = 1;
  for (const bool is_one_kernel : {true, false}) {
    scene.profile.ops[0].inclusive_ns = is_one_kernel ? 2'000'000 : 9'000'000;
    const RooflinePoint point = scene.roofline().at(0);
    CHECK((point.kernel != nullptr) == is_one_kernel);
    CHECK(point.peak_flops_per_ns == 0);
    CHECK(point.peak_bytes_per_ns == 1008);
  }
}

}  // namespace
