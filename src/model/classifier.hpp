#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/model.hpp"

namespace convoy::detail {

/// A model's view of one picture.
struct Scores {
  std::span<const float> logits;

  /// The first of equal best classes.
  [[nodiscard]] int64_t best() const;
  [[nodiscard]] double log_sum_exp() const;
  [[nodiscard]] std::vector<double> probabilities() const;
};

/// Runs a model in float32 on every device, so that its answers do not depend on where it runs.
class Classifier {
 public:
  /// The model's network must be on `device`.
  Classifier(const Model& model, Device device);

  /// Takes u8 or u16 pictures of any one size on the CPU, and visits their scores in order.
  void classify(const Tensor& pictures,
                const std::function<void(int64_t, const Scores&)>& visit) const;

  /// How many pictures make a good batch.
  [[nodiscard]] int64_t batch_size() const;

 private:
  Preprocessing preprocessing_;
  Device device_;
  std::function<Tensor(const Tensor&)> logits_of_;
};

}  // namespace convoy::detail
