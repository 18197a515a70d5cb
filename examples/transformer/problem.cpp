// Generates the decoder's random weights and input.
#include "problem.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>

namespace transformer {

Problem::Problem(const Sizes& problem_sizes) : sizes(problem_sizes) {
  std::mt19937 engine(576);
  const auto uniform = [&](int count, float low, float high) {
    std::uniform_real_distribution<float> distribution(low, high);
    std::vector<float> values(count);
    for (float& value : values) value = distribution(engine);
    return values;
  };
  const int width = sizes.width();
  const auto gain = [&] { return uniform(width, 0.5f, 1.5f); };
  const auto matrix = [&](int inputs, int outputs) {
    const float limit = std::sqrt(3.0f / static_cast<float>(inputs));  // keeps the variance
    return uniform(inputs * outputs, -limit, limit);
  };

  layers.resize(sizes.layers);
  for (LayerWeights& layer : layers) {
    layer.attention_gain = gain();
    layer.qkv = matrix(width, 3 * width);
    layer.projection = matrix(width, width);
    layer.mlp_gain = gain();
    layer.gate_up = matrix(width, 2 * sizes.hidden);
    layer.down = matrix(sizes.hidden, width);
  }
  final_gain = gain();

  prompts.resize(3);
  for (auto& prompt : prompts) prompt = uniform(sizes.max_length * width, -1.0f, 1.0f);

  // The profile's counts depend on the lengths, so avoid distributions, which vary between
  // libraries.
  engine.seed(200);
  lengths.resize(sizes.batch);
  for (int& length : lengths) length = 1 + static_cast<int>(engine() % sizes.max_length);
  lengths.front() = sizes.max_length;
}

std::vector<float> Problem::batch_from(const std::vector<std::vector<float>>& per_prompt) const {
  const std::size_t width = sizes.width();
  std::vector<float> batch(sizes.tokens() * width);
  for (std::size_t sequence = 0; sequence < lengths.size(); ++sequence) {
    std::copy_n(per_prompt[sequence % per_prompt.size()].data(), lengths[sequence] * width,
                &batch[sequence * sizes.max_length * width]);
  }
  return batch;
}

}  // namespace transformer
