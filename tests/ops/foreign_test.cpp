// Tests other libraries' tensor types, using mocks that have the same members.
#include "recording.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <stdexcept>
#include <vector>

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#else
struct DLDataType {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
};
struct DLTensor {
  std::int32_t ndim;
  DLDataType dtype;
  std::int64_t* shape;
};
struct DLManagedTensor {
  DLTensor dl_tensor;
};
#endif

namespace {

enum class ScalarType : std::int8_t { Long = 4, Half = 5, Float = 6, Bool = 11, BFloat16 = 15 };

struct TorchTensor {
  std::vector<std::int64_t> shape;
  ScalarType type = ScalarType::Float;
  bool has_value = true;
  bool ragged = false;

  [[nodiscard]] bool defined() const { return has_value; }
  [[nodiscard]] bool is_nested() const { return ragged; }
  [[nodiscard]] std::int64_t dim() const { return static_cast<std::int64_t>(shape.size()); }
  [[nodiscard]] ScalarType scalar_type() const { return type; }
  [[nodiscard]] const std::vector<std::int64_t>& sizes() const {
    if (ragged || !has_value) throw std::logic_error("no sizes");
    return shape;
  }
};

template <class T, std::size_t Rank>
struct Mdspan {
  using value_type = T;
  using extents_type = void;
  static constexpr std::size_t rank() { return Rank; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return 10 + axis; }
};

}  // namespace

TEST_CASE("at::Tensor works as it is") {
  CHECK(shapes_of(TorchTensor{{2, 3}, ScalarType::BFloat16}) == "[(2,3)bf16]");
  CHECK(shapes_of(TorchTensor{{}}, TorchTensor{{5}, ScalarType::Long}) == "[()fp32,(5)i64]");
  CHECK(shapes_of(std::vector{TorchTensor{{1}, ScalarType::Half},
                              TorchTensor{{2}, ScalarType::Bool}}) == "[[(1)fp16,(2)bool]]");
  CHECK(shapes_of(TorchTensor{{1}, static_cast<ScalarType>(99)}) == "[(1)dtype99]");
}

TEST_CASE("sizes() is not called on an undefined or a nested at::Tensor") {
  CHECK(shapes_of(TorchTensor{{}, ScalarType::Float, /*has_value=*/false}) == "[]");
  CHECK(shapes_of(TorchTensor{{4, 4}, ScalarType::Float, true, /*ragged=*/true}) ==
        "[(-1,-1)fp32]");
}

TEST_CASE("DLTensor works as it is") {
  std::int64_t shape[] = {8, 16};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is never read
  DLManagedTensor managed{};
  DLTensor& tensor = managed.dl_tensor;
  tensor.ndim = 2;
  tensor.shape = shape;
  const auto with = [&](DLDataType dtype) {
    tensor.dtype = dtype;
    return shapes_of(tensor);
  };
  CHECK(with({0, 4, 1}) == "[(8,16)i4]");
  CHECK(with({1, 8, 1}) == "[(8,16)u8]");
  CHECK(with({2, 32, 4}) == "[(8,16)fp32x4]");
  CHECK(with({5, 64, 1}) == "[(8,16)c64]");
  CHECK(with({6, 8, 1}) == "[(8,16)bool]");
  CHECK(with({10, 8, 1}) == "[(8,16)fp8e4m3]");
  CHECK(with({200, 8, 1}) == "[(8,16)dtype200]");
  CHECK(with({4, 16, 1}) == "[(8,16)bf16]");
  CHECK(shapes_of(&tensor, &managed) == "[(8,16)bf16,(8,16)bf16]");
  tensor.shape = nullptr;
  CHECK(shapes_of(tensor) == "[]");
}

TEST_CASE("mdspan works as it is") {
  CHECK(shapes_of(Mdspan<float, 3>{}, Mdspan<int, 0>{}) == "[(10,11,12)fp32,()i32]");
}
