// The decoder's sizes, weights and input, all in host memory.
#pragma once

#include <vector>

namespace transformer {

/// Few of these are powers of two, on purpose, so that the kernels waste lanes.
struct Sizes {
  int layers = 3;
  int batch = 96;
  int max_length = 200;  ///< every sequence is padded to this
  int heads = 9;
  int head_size = 64;  ///< even
  int hidden = 1408;

  int width() const { return heads * head_size; }
  int tokens() const { return batch * max_length; }
};

inline constexpr float norm_epsilon = 1e-5f;
inline constexpr float rotary_base = 10000.0f;

/// Matrices are row-major, inputs by outputs.
struct LayerWeights {
  std::vector<float> attention_gain;  ///< width
  std::vector<float> qkv;             ///< width x 3 width
  std::vector<float> projection;      ///< width x width
  std::vector<float> mlp_gain;        ///< width
  std::vector<float> gate_up;         ///< width x 2 hidden
  std::vector<float> down;            ///< hidden x width
};

/// Each sequence is a prefix of one of a few prompts. A token sees only those before it, so the
/// CPU can check the whole batch by decoding each prompt once.
struct Problem {
  /// Random, and the same in every run.
  explicit Problem(const Sizes& problem_sizes);

  /// Cuts one (max_length x width) matrix per prompt into a batch, padded with zeros.
  std::vector<float> batch_from(const std::vector<std::vector<float>>& per_prompt) const;

  Sizes sizes;
  std::vector<LayerWeights> layers;
  std::vector<float> final_gain;
  std::vector<std::vector<float>> prompts;
  std::vector<int> lengths;  ///< of each sequence
};

}  // namespace transformer
