// Random changes to a batch inside the training step, and how each kind of target follows them.
#pragma once

#include "convoy/ops/random.hpp"
#include "ops/augment.hpp"

namespace convoy::detail {

/// docs/recipes.md explains each, under `augment`.
struct Augmentation {
  bool flip = false;
  int64_t shift = 0;
  double crop = 1;
  double colour = 0;
  int64_t cutout = 0;
  double lighting = 0;
  double mixup = 0;
  double rotate = 0;
  std::array<double, 2> zoom{1, 1};

  [[nodiscard]] bool zooms() const { return zoom[0] != 1 || zoom[1] != 1; }
  friend bool operator==(const Augmentation&, const Augmentation&) = default;
};

/// How targets follow a change to their pictures. Labels, tags and numbers stay as they are.
class TargetMotion {
 public:
  virtual ~TargetMotion() = default;
  [[nodiscard]] virtual Tensor follow(const ResizedCrop&, const Tensor& targets) const {
    return targets;
  }
  [[nodiscard]] virtual Tensor follow(const ZoomAndRotate&, const Tensor& targets) const {
    return targets;
  }
  [[nodiscard]] virtual Tensor follow(const ShiftAndFlip&, const Tensor& targets) const {
    return targets;
  }
  [[nodiscard]] virtual Tensor follow(const JitterColours&, const Tensor& targets) const {
    return targets;
  }
};

/// For targets that are pictures or masks.
class PixelMotion final : public TargetMotion {
 public:
  enum class Kind : uint8_t {
    masks,     ///< Their values cannot be blended.
    pictures,  ///< They move with the inputs.
    copies,    ///< They also take the inputs' changes of colour.
  };
  explicit PixelMotion(Kind kind) : kind_(kind) {}

  [[nodiscard]] Tensor follow(const ResizedCrop& crop, const Tensor& targets) const override;
  [[nodiscard]] Tensor follow(const ZoomAndRotate& warp, const Tensor& targets) const override;
  [[nodiscard]] Tensor follow(const ShiftAndFlip& move, const Tensor& targets) const override;
  [[nodiscard]] Tensor follow(const JitterColours& jitter, const Tensor& targets) const override;

 private:
  Kind kind_;
};

/// Applies those that work on pixels before they are normalized. A change of contrast leaves the
/// level `pivot` alone.
Batch augmented(Batch batch, const Augmentation& augment, const TargetMotion& motion, double pivot);

/// Gives each sample's red, green and blue a random order, and makes half of them negatives. Any
/// targets are pictures, and change alike. Both come out as f32, in which white is `peak`.
Batch recoloured(const Batch& batch, double peak);

/// Exchanges the rows and columns of half of the samples, which must be square. Any targets are
/// pictures, and change alike. Both come out as f32.
Batch transposed_by_chance(const Batch& batch);

// These take normalized pictures.

/// The square gets the mean colour.
Tensor with_cutout(const Tensor& pictures, const Augmentation& augment);

/// Adds a colour to each picture: the sum of the rows of `axes` [C, C], each times a normal draw.
Tensor with_lighting(const Tensor& pictures, const Tensor& axes);

/// Blends each sample of a batch with its neighbour, by one random share (Zhang et al., 2018).
class Mixup {
 public:
  /// Inside the step's trace. `batch` gives the samples' count and device.
  Mixup(double alpha, const Tensor& batch);

  /// The samples, each in its neighbour's place.
  [[nodiscard]] Tensor swapped(const Tensor& samples) const;
  [[nodiscard]] Tensor blend(const Tensor& own, const Tensor& others) const;

 private:
  Tensor share_, neighbours_;
};

}  // namespace convoy::detail
