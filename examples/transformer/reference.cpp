// The CPU reference of the decoder.
#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <future>
#include <limits>
#include <numeric>

namespace transformer {
namespace {

using Vector = std::vector<float>;

void add_scaled(float* sum, float scale, const float* values, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) sum[i] += scale * values[i];
}

Vector times(const Vector& x, const Vector& matrix) {
  Vector y(matrix.size() / x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    add_scaled(y.data(), x[i], &matrix[i * y.size()], y.size());
  }
  return y;
}

Vector normalised(Vector x, const Vector& gain) {
  const double squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
  const double rms = std::sqrt(squares / static_cast<double>(x.size()) + norm_epsilon);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(x[i] / rms * gain[i]);
  return x;
}

/// Rotates the query and the key, which are the first two thirds of `qkv`.
void rotate(Vector& qkv, int position, const Sizes& sizes) {
  for (int i = 0; i < 2 * sizes.width(); i += 2) {
    const double depth = static_cast<double>(i % sizes.head_size) / sizes.head_size;
    const auto turned = std::complex<double>(qkv[i], qkv[i + 1]) *
                        std::polar(1.0, position / std::pow(rotary_base, depth));
    qkv[i] = static_cast<float>(turned.real());
    qkv[i + 1] = static_cast<float>(turned.imag());
  }
}

/// The attention of the newest token in `history` over all of them.
Vector attend(const std::vector<Vector>& history, const Sizes& sizes) {
  const int width = sizes.width();
  Vector mixed(width);
  for (int head = 0; head < width; head += sizes.head_size) {
    const float* query = &history.back()[head];
    double total = 0;
    for (const Vector& qkv : history) {
      const double dot =
          std::inner_product(query, query + sizes.head_size, &qkv[width + head], 0.0);
      const double weight = std::exp(dot / std::sqrt(sizes.head_size));
      add_scaled(&mixed[head], static_cast<float>(weight), &qkv[2 * width + head], sizes.head_size);
      total += weight;
    }
    for (int i = 0; i < sizes.head_size; ++i) mixed[head + i] /= static_cast<float>(total);
  }
  return mixed;
}

Vector gated(const Vector& gate_up) {
  Vector y(gate_up.size() / 2);
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] = gate_up[i] / (1 + std::exp(-gate_up[i])) * gate_up[y.size() + i];
  }
  return y;
}

/// One prompt, a token at a time.
Vector decode(const Problem& problem, const Vector& prompt) {
  const Sizes& sizes = problem.sizes;
  const int width = sizes.width();
  Vector output = prompt;

  for (const LayerWeights& layer : problem.layers) {
    std::vector<Vector> history;
    for (int position = 0; position < sizes.max_length; ++position) {
      float* x = &output[position * width];
      history.push_back(times(normalised({x, x + width}, layer.attention_gain), layer.qkv));
      rotate(history.back(), position, sizes);
      add_scaled(x, 1, times(attend(history, sizes), layer.projection).data(), width);

      const Vector hidden = gated(times(normalised({x, x + width}, layer.mlp_gain), layer.gate_up));
      add_scaled(x, 1, times(hidden, layer.down).data(), width);
    }
  }
  for (auto x = output.begin(); x != output.end(); x += width) {
    std::copy_n(normalised({x, x + width}, problem.final_gain).begin(), width, x);
  }
  return output;
}

}  // namespace

Vector reference_output(const Problem& problem) {
  std::vector<std::future<Vector>> jobs(problem.prompts.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    jobs[i] =
        std::async(std::launch::async, [&, i] { return decode(problem, problem.prompts[i]); });
  }
  std::vector<Vector> outputs(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) outputs[i] = jobs[i].get();
  return problem.batch_from(outputs);
}

float relative_error(const Vector& actual, const Vector& expected) {
  float difference = 0, scale = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::isnan(actual[i] - expected[i])) return std::numeric_limits<float>::infinity();
    difference = std::max(difference, std::abs(actual[i] - expected[i]));
    scale = std::max(scale, std::abs(expected[i]));
  }
  return difference / scale;
}

}  // namespace transformer
