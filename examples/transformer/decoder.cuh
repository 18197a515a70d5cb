// The model. Each op opens a range, so the report can credit kernels to ops and shapes.
#pragma once

#include <autokernel/profile.hpp>

#include "backend.cuh"
#include "kernels.cuh"
#include "matrix.cuh"
#include "problem.hpp"

#include <stdexcept>
#include <vector>

namespace transformer {

/// Declares the open range's FLOPs and its minimum memory traffic, for the roofline.
inline void declare_product(const Matrix& x, const Matrix& weight, int passes_over_output) {
  const double m = x.rows, k = x.columns, n = weight.columns;
  autokernel::declare_work(2 * m * n * k,
                           sizeof(float) * (m * k + k * n + passes_over_output * m * n),
                           autokernel::DType::fp32);
}

// A free function names its range with AK_OP.

inline void linear(Backend& backend, const Matrix& x, const Matrix& weight, const Matrix& out) {
  AK_OP(x, weight);
  declare_product(x, weight, 1);
  backend.gemm(x.rows, weight.columns, x.columns, x.data, weight.data, 0.0f, out.data);
}

inline void add_linear(Backend& backend, const Matrix& x, const Matrix& weight, const Matrix& sum) {
  AK_OP(x, weight);
  declare_product(x, weight, 2);
  backend.gemm(x.rows, weight.columns, x.columns, x.data, weight.data, 1.0f, sum.data);
}

inline void rotary(Backend& backend, const Matrix& qkv, const Sizes& sizes) {
  AK_OP(qkv);
  constexpr int threads = 128;
  const dim3 grid(qkv.rows, blocks_for(sizes.width() / 2, threads));
  backend.launch(rotary_embedding, grid, threads, 0, qkv.data, sizes.max_length, sizes.width(),
                 sizes.head_size);
}

// A class names its range with ScopedOpRange.

struct RmsNorm {
  static constexpr auto signature = "(x)";
  const float* gain;

  void forward(Backend& backend, const Matrix& x, const Matrix& out) const {
    autokernel::ScopedOpRange<RmsNorm> range(x);
    backend.launch(rmsnorm_rows, x.rows, 256, 0, x.data, gain, out.data, x.columns);
  }
};

/// The batch's lengths, and buffers for intermediate results, which all layers share.
struct Workspace {
  Workspace(Backend& backend, const Problem& problem)
      : sizes(problem.sizes),
        lengths(upload(backend, problem.lengths)),
        normed(allocate(backend, sizes.tokens(), sizes.width())),
        qkv(allocate(backend, sizes.tokens(), 3 * sizes.width())),
        scores(allocate(backend, sizes.tokens() * sizes.heads, sizes.max_length)),
        mixed(allocate(backend, sizes.tokens(), sizes.width())),
        gate_up(allocate(backend, sizes.tokens(), 2 * sizes.hidden)),
        hidden(allocate(backend, sizes.tokens(), sizes.hidden)) {}

  Sizes sizes;
  const int* lengths;  ///< in device memory, so no shape shows how much of the batch is padding
  Matrix normed, qkv, scores, mixed, gate_up, hidden;
};

struct Attention {
  static constexpr auto signature = "(x, lengths)";
  RmsNorm norm;
  Matrix qkv_weight, projection;

  /// Adds its result to `x`.
  void forward(Backend& backend, const Matrix& x, const Workspace& work) const {
    const Sizes& sizes = work.sizes;
    autokernel::ScopedOpRange<Attention> range(
        x, autokernel::arg("lengths", autokernel::tensor(work.lengths, {sizes.batch})));
    norm.forward(backend, x, work.normed);
    linear(backend, work.normed, qkv_weight, work.qkv);
    rotary(backend, work.qkv, sizes);

    const auto per_head = [&](int positions_per_block) {
      return dim3(blocks_for(sizes.max_length, positions_per_block), sizes.heads, sizes.batch);
    };
    const dim3 warps(warp_lanes, 8);
    const auto tile_bytes = sizeof(float) * warp_lanes * (sizes.head_size + 1);
    backend.launch(attention_scores, per_head(warp_lanes), warps, tile_bytes, work.qkv.data,
                   work.lengths, work.scores.data, sizes.max_length, sizes.head_size);
    backend.launch(softmax_rows, per_head(warps.y), warps, 0, work.scores.data, work.lengths,
                   sizes.max_length);
    backend.launch(attention_values, per_head(1), sizes.head_size, 0, work.scores.data,
                   work.qkv.data, work.lengths, work.mixed.data);
    add_linear(backend, work.mixed, projection, x);
  }
};

struct GatedMlp {
  static constexpr auto signature = "(x)";
  RmsNorm norm;
  Matrix gate_up_weight, down;

  /// Adds its result to `x`.
  void forward(Backend& backend, const Matrix& x, const Workspace& work) const {
    autokernel::ScopedOpRange<GatedMlp> range(x);
    norm.forward(backend, x, work.normed);
    linear(backend, work.normed, gate_up_weight, work.gate_up);
    backend.launch(swiglu, x.rows, 1024, 0, work.gate_up.data, work.hidden.data, work.sizes.hidden);
    add_linear(backend, work.hidden, down, x);
  }
};

class Decoder {
 public:
  static constexpr auto signature = "(input)";

  /// Only allocates and copies: no kernel runs before forward().
  Decoder(Backend& backend, const Problem& problem)
      : work_(backend, problem),
        residual_(allocate(backend, problem.sizes.tokens(), problem.sizes.width())),
        final_norm_{upload(backend, problem.final_gain)} {
    const Sizes& sizes = problem.sizes;
    if (sizes.max_length > softmax_capacity) {
      throw std::invalid_argument("max_length is more than softmax_rows can hold");
    }
    for (const LayerWeights& weights : problem.layers) {
      layers_.push_back({Attention{RmsNorm{upload(backend, weights.attention_gain)},
                                   upload(backend, weights.qkv, sizes.width()),
                                   upload(backend, weights.projection, sizes.width())},
                         GatedMlp{RmsNorm{upload(backend, weights.mlp_gain)},
                                  upload(backend, weights.gate_up, sizes.width()),
                                  upload(backend, weights.down, sizes.hidden)}});
    }
  }

  void forward(Backend& backend, const Matrix& input, const Matrix& output) const {
    autokernel::ScopedOpRange<Decoder> range(input);
    backend.copy(residual_.data, input.data, input.size());
    for (const Layer& layer : layers_) {
      layer.attention.forward(backend, residual_, work_);
      layer.mlp.forward(backend, residual_, work_);
    }
    final_norm_.forward(backend, residual_, output);
  }

 private:
  struct Layer {
    Attention attention;
    GatedMlp mlp;
  };

  Workspace work_;
  Matrix residual_;
  RmsNorm final_norm_;
  std::vector<Layer> layers_;
};

}  // namespace transformer
