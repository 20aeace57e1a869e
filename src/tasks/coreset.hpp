#pragma once

#include <span>
#include <vector>

#include "convoy/compile.hpp"

namespace convoy::detail {

/// A few rows that cover any number: each is about the farthest from those chosen before it (Sener
/// and Savarese, 2018). Rows that are covered already are dropped as they come, and the others wait
/// in a pool, so the memory is bounded.
class Coreset {
 public:
  /// It chooses `size` rows of `width` numbers, from about `expected`.
  Coreset(int64_t size, int64_t width, int64_t expected, Device device);

  /// f32[N, width] on the device, of which the first `count` are meant.
  void add(const Tensor& rows, int64_t count);
  /// f32[size, width] on the device. Rows repeat if there were too few different ones.
  Tensor finish();

  /// How far the rows of the last choice were from the nearest chosen one, at most.
  [[nodiscard]] double radius() const;

 private:
  void choose();
  /// Of the pool's rows, by their squared distances from those chosen so far.
  [[nodiscard]] std::vector<int64_t> next_choices(const Tensor& pool,
                                                  std::span<const float> nearest,
                                                  int64_t most) const;

  int64_t size_, width_;
  Device device_;
  /// On the host. It begins with the rows of the last choice.
  Tensor pool_;
  int64_t pooled_ = 0;
  Tensor chosen_;
  float squared_radius_ = 0;
  using OfTwo = Compiled<std::function<Tensor(const Tensor&, const Tensor&)>>;
  OfTwo nearest_, nearest_of_own_, between_;
};

}  // namespace convoy::detail
