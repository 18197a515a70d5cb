#include <autokernel/ops/tensor_meta.hpp>

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <array>
#include <complex>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

using autokernel::DType;
using autokernel::tensor;
using autokernel::TensorMeta;

namespace {

template <class T>
std::string text(const T& value) {
  return fmt::format("{}", value);
}

template <class T>
std::string dtype_of_pointer_to() {
  return text(tensor(static_cast<T*>(nullptr), {1}).dtype());
}

struct block_q4 {};

}  // namespace

TEST_CASE("a tensor formats as its shape and then its dtype") {
  CHECK(text(TensorMeta({2, 3}, DType::bf16)) == "(2,3)bf16");
  CHECK(text(TensorMeta({}, DType::fp32)) == "()fp32");
  CHECK(text(TensorMeta({5}, DType::i64)) == "(5)i64");
  CHECK(text(TensorMeta({0}, DType::u8)) == "(0)u8");
  CHECK(text(TensorMeta()).empty());
}

TEST_CASE("each dtype has its name") {
  const std::vector<DType> all{DType::fp64, DType::fp32,    DType::tf32,    DType::fp16,
                               DType::bf16, DType::fp8e4m3, DType::fp8e5m2, DType::fp4,
                               DType::i64,  DType::i32,     DType::i16,     DType::i8,
                               DType::i4,   DType::u64,     DType::u32,     DType::u16,
                               DType::u8,   DType::boolean, DType::c64,     DType::c128};
  CHECK(fmt::format("{}", fmt::join(all, " ")) ==
        "fp64 fp32 tf32 fp16 bf16 fp8e4m3 fp8e5m2 fp4 i64 i32 i16 i8 i4 u64 u32 u16 u8 bool c64 "
        "c128");
}

TEST_CASE("a custom dtype outlives the string that named it, however long") {
  CHECK(text(TensorMeta({4096}, DType::custom("q4_K"))) == "(4096)q4_K");
  for (std::size_t size = 0; size < 60; ++size) {
    std::string name(size, 'q');
    const DType dtype = DType::custom(name);
    name.assign(size, '-');
    CHECK(text(dtype) == std::string(size, 'q'));
  }
}

TEST_CASE("tensor() takes the dtype from the pointer") {
  const float* data = nullptr;
  const int batch = 2;
  const std::size_t tokens = 128;
  CHECK(text(tensor(data, {batch, tokens, 768U})) == "(2,128,768)fp32");
  CHECK(text(tensor(data, {})) == "()fp32");
  CHECK(dtype_of_pointer_to<double>() == "fp64");
  CHECK(dtype_of_pointer_to<bool>() == "bool");
  CHECK(dtype_of_pointer_to<std::int8_t>() == "i8");
  CHECK(dtype_of_pointer_to<const volatile std::uint16_t>() == "u16");
  CHECK(dtype_of_pointer_to<int>() == "i32");
  CHECK(dtype_of_pointer_to<unsigned long long>() == "u64");
  CHECK(dtype_of_pointer_to<std::byte>() == "u8");
  CHECK(dtype_of_pointer_to<std::complex<float>>() == "c64");
  CHECK(dtype_of_pointer_to<std::complex<double>>() == "c128");
  CHECK(dtype_of_pointer_to<block_q4>() == "block_q4");
}

TEST_CASE("a shape may come from any run of integers") {
  const TensorMeta expected({4, 5}, DType::i8);
  const long plain[] = {4, 5};
  CHECK(TensorMeta(std::vector<int>{4, 5}, DType::i8) == expected);
  CHECK(TensorMeta(std::array<std::size_t, 2>{4, 5}, DType::i8) == expected);
  CHECK(TensorMeta(plain, DType::i8) == expected);
  CHECK(TensorMeta(&plain[0], 2, DType::i8) == expected);
  CHECK(TensorMeta({5, 4}, DType::i8) != expected);
  CHECK(TensorMeta({4, 5}, DType::u8) != expected);
  CHECK(TensorMeta({}, DType()) != TensorMeta());
}

TEST_CASE("the formatters take a width and an alignment, and go into fmt's lists unquoted") {
  const TensorMeta meta({2}, DType::i8);
  CHECK(fmt::format("{:>7}|{:.<6}", meta, DType::fp16) == "  (2)i8|fp16..");
  CHECK(text(std::vector<TensorMeta>{meta, meta}) == "[(2)i8, (2)i8]");
}

TEST_CASE("any shape formats as its extents in decimal") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::int64_t> shape(round % 50 == 0 ? 300 : random() % 12);
    std::string expected = "(";
    for (std::int64_t& extent : shape) {
      extent = static_cast<std::int64_t>(random() >> (random() % 64));
      if (random() % 40 == 0) extent = std::numeric_limits<std::int64_t>::min();
      expected += (expected.size() > 1 ? "," : "") + std::to_string(extent);
    }
    REQUIRE(text(TensorMeta(shape, DType::fp16)) == expected + ")fp16");
  }
}
