// The arguments of one call of a PyTorch op, whether it was observed live or read from a trace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace pytorch {

struct DType {
  std::string_view name;  ///< empty if unknown
  double bytes = 0;       ///< of an element; 0 if unknown
};

/// By c10::ScalarType, which only ever grows at its end.
inline constexpr DType dtypes[] = {
    {"u8", 1},          {"i8", 1},          {"i16", 2},      {"i32", 4},     {"i64", 8},
    {"fp16", 2},        {"fp32", 4},        {"fp64", 8},     {"c32", 4},     {"c64", 8},
    {"c128", 16},       {"bool", 1},        {"qint8", 1},    {"quint8", 1},  {"qint32", 4},
    {"bf16", 2},        {"quint4x2", 1},    {"quint2x4", 1}, {"bits1x8", 1}, {"bits2x4", 1},
    {"bits4x2", 1},     {"bits8", 1},       {"bits16", 2},   {"fp8e5m2", 1}, {"fp8e4m3", 1},
    {"fp8e5m2fnuz", 1}, {"fp8e4m3fnuz", 1}, {"u16", 2},      {"u32", 4},     {"u64", 8}};

/// Its vectors keep their memory when it is cleared, so that describing an op allocates nothing.
class OpCall {
 public:
  static constexpr std::size_t max_rank = 64;

  enum class Kind : std::uint8_t { other, tensor, tensors, integer, real, boolean, integers };

  /// Its tensors or its numbers are the `count` from `first` on. A `real` has no value.
  struct Argument {
    Kind kind = Kind::other;
    std::size_t first = 0;
    std::size_t count = 0;
  };

  struct Tensor {
    DType dtype;
    std::size_t first = 0;  ///< of its sizes, among the numbers
    std::size_t rank = 0;
    double elements = 1;
    double stored = 1;      ///< the elements in memory: an axis with a stride of 0 has only one
    bool has_shape = true;  ///< false for a nested or sparse tensor

    [[nodiscard]] double bytes() const { return stored * dtype.bytes; }
  };

  void clear() {
    arguments_.clear();
    tensors_.clear();
    numbers_.clear();
  }

  /// Starts the next argument, to which the two functions below then add.
  void add_argument(Kind kind) {
    arguments_.push_back({kind, has_tensors(kind) ? tensors_.size() : numbers_.size(), 0});
  }

  void add_number(std::int64_t number) {
    numbers_.push_back(number);
    ++arguments_.back().count;
  }

  /// `sizes` is null if the shape is unknown, and `strides` may be null.
  void add_tensor(DType dtype, std::size_t rank, const std::int64_t* sizes,
                  const std::int64_t* strides) {
    Tensor& tensor = tensors_.emplace_back(Tensor{dtype, numbers_.size()});
    ++arguments_.back().count;
    tensor.has_shape = sizes != nullptr && rank <= max_rank;
    for (; tensor.has_shape && tensor.rank < rank; ++tensor.rank) {
      const std::int64_t size = numbers_.emplace_back(sizes[tensor.rank]);
      tensor.elements *= static_cast<double>(size);
      if (strides == nullptr || strides[tensor.rank] != 0 || size == 0)
        tensor.stored *= static_cast<double>(size);
    }
  }

  static constexpr bool has_tensors(Kind kind) {
    return kind == Kind::tensor || kind == Kind::tensors;
  }

  [[nodiscard]] const std::vector<Argument>& arguments() const { return arguments_; }
  [[nodiscard]] const std::vector<Tensor>& tensors() const { return tensors_; }

  /// Of kind `other` if the call has no such argument.
  [[nodiscard]] Argument operator[](std::size_t position) const {
    return position < arguments_.size() ? arguments_[position] : Argument{};
  }

  /// Null unless that argument is one tensor.
  [[nodiscard]] const Tensor* tensor(std::size_t position) const {
    const Argument argument = (*this)[position];
    return argument.kind == Kind::tensor && argument.count == 1 ? &tensors_[argument.first]
                                                                : nullptr;
  }

  [[nodiscard]] std::int64_t size(const Tensor& tensor, std::size_t axis) const {
    return numbers_[tensor.first + axis];
  }

  [[nodiscard]] std::int64_t number(const Argument& argument, std::size_t index) const {
    return numbers_[argument.first + index];
  }

 private:
  std::vector<Argument> arguments_;
  std::vector<Tensor> tensors_;
  std::vector<std::int64_t> numbers_;
};

}  // namespace pytorch
