// The example's tensor type, and the tensor_traits that give autokernel its shape.
#pragma once

#include <autokernel/profile.hpp>

#include "backend.cuh"

#include <cstddef>
#include <vector>

namespace transformer {

/// A row-major view of memory that the backend owns.
struct Matrix {
  float* data;
  int rows;
  int columns;

  std::size_t size() const { return static_cast<std::size_t>(rows) * columns; }
};

inline Matrix allocate(Backend& backend, int rows, int columns) {
  return {backend.allocate<float>(static_cast<std::size_t>(rows) * columns), rows, columns};
}

template <class T>
T* upload(Backend& backend, const std::vector<T>& values) {
  T* data = backend.allocate<T>(values.size());
  backend.copy(data, values.data(), values.size());
  backend.wait();
  return data;
}

inline Matrix upload(Backend& backend, const std::vector<float>& values, int rows) {
  return {upload(backend, values), rows, static_cast<int>(values.size() / rows)};
}

inline std::vector<float> download(Backend& backend, const Matrix& matrix) {
  std::vector<float> values(matrix.size());
  backend.copy(values.data(), matrix.data, values.size());
  backend.wait();
  return values;
}

}  // namespace transformer

template <>
struct autokernel::tensor_traits<transformer::Matrix> {
  static TensorMeta meta(const transformer::Matrix& matrix) {
    return TensorMeta({matrix.rows, matrix.columns}, DType::fp32);
  }
};
