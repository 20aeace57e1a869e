// Random operators. Those that a network stores expand into those that read the trace's clock.
// An element's draw is keyed by its row-major index, and a mask's by where it is stored.
// `first` is the index of the first element in the batch of all ranks.
#pragma once

#include "convoy/ops/random.hpp"
#include "graph/op.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

/// Standard normal values or, for i64, whole numbers from 0 to below `limit`.
struct RandomFill {
  static constexpr std::string_view name = "random_fill";
  DType dtype = DType::f32;
  Shape shape;
  int64_t limit = 0;
  int64_t stream = 0;
  int64_t first = 0;

  void attributes(auto& visit) {
    visit("dtype", dtype);
    visit("shape", shape);
    visit("limit", limit);
    visit("stream", stream);
    visit("first", first);
  }
  [[nodiscard]] TensorType infer(const TensorType& clock) const;
};

/// One f32 of the distribution Beta(alpha, alpha), for an alpha above 0 and at most 1.
struct RandomShare {
  static constexpr std::string_view name = "random_share";
  double alpha = 1;
  int64_t stream = 0;

  void attributes(auto& visit) {
    visit("alpha", alpha);
    visit("stream", stream);
  }
  [[nodiscard]] TensorType infer(const TensorType& clock) const;
};

/// x times a dropout mask. The backward pass draws the same mask again, so none is stored.
struct RandomMask {
  static constexpr std::string_view name = "random_mask";
  double probability = 0;
  int64_t stream = 0;
  int64_t first = 0;

  void attributes(auto& visit) {
    visit("probability", probability);
    visit("stream", stream);
    visit("first", first);
  }
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& /*clock*/) const {
    return x;
  }
  void gradient(Backward& back, const Tensor& x, const Tensor& clock, const Tensor& dy) const;
};

/// Lays pictures of `size` over x at a random offset, and copies what lies beneath. A smaller size
/// crops x, and a larger one puts x back among zeros, which is the gradient of that.
struct RandomWindow {
  static constexpr std::string_view name = "random_window";
  Size2 size{1, 1};
  int64_t stream = 0;

  void attributes(auto& visit) {
    visit("size", size);
    visit("stream", stream);
  }
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& /*clock*/) const {
    return {x.dtype, {x.dim(0), x.dim(1), size[0], size[1]}};
  }
  void gradient(Backward& back, const Tensor& x, const Tensor& clock, const Tensor& dy) const;
};

/// Standard normal pictures, whose values follow from where their pixels lie in a larger one. The
/// operand is i64[N, 3]: each sample's seed, and its top and left before `up` and `down` scale
/// those.
struct PlacedNoise {
  static constexpr std::string_view name = "placed_noise";
  DType dtype = DType::f32;
  int64_t channels = 1;
  Size2 size{1, 1}, up{1, 1}, down{1, 1};
  int64_t stream = 0;

  void attributes(auto& visit) {
    visit("dtype", dtype);
    visit("channels", channels);
    visit("size", size);
    visit("up", up);
    visit("down", down);
    visit("stream", stream);
  }
  [[nodiscard]] TensorType infer(const TensorType& places) const;
};

using RandomOps = OpList<RandomFill, RandomShare, RandomMask, RandomWindow, PlacedNoise>;

/// While it lives, the noise channels that this thread traces are PlacedNoise. So tiles of one
/// picture agree where they overlap. `size` is that of the tiles.
class NoisePlaces {
 public:
  NoisePlaces(Tensor places, Size2 size);
  ~NoisePlaces();
  NoisePlaces(const NoisePlaces&) = delete;
  NoisePlaces& operator=(const NoisePlaces&) = delete;

  /// Undefined outside any such scope, and for a shape that is not a picture for each tile.
  static Tensor draw(DType dtype, const Shape& shape, bool whole_picture);

 private:
  Tensor places_;
  Size2 size_;
  const NoisePlaces* outer_;
};

struct Dropout {
  static constexpr std::string_view name = "dropout";
  double probability = 0.5;
  /// Whether it masks in evaluation too.
  bool always = false;

  void attributes(auto& visit) {
    visit("probability", probability);
    visit("always", always);
  }
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

struct RandomCrop {
  static constexpr std::string_view name = "random_crop2d";
  Size2 size{1, 1};

  void attributes(auto& visit) { visit("size", size); }
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

/// Operands: x and, for noise that fades, the count of rounds.
struct NoiseChannels : NoiseOptions {
  static constexpr std::string_view name = "noise_channels";
  int64_t count = 1;

  void attributes(auto& visit) {
    visit("deviation", deviation);
    visit("whole_picture", whole_picture);
    visit("count", count);
  }
  [[nodiscard]] TensorType infer(TypeSpan operands) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

}  // namespace convoy::detail
