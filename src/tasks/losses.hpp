// What a run minimizes, and the losses that tasks share. Those that are operators of the library
// are in include/convoy/ops/losses.hpp.
#pragma once

#include "convoy/optim.hpp"
#include "model/model.hpp"

namespace convoy::detail {

using LossFunction = std::function<Tensor(const Tensor& output, const Tensor& targets)>;

struct NamedLoss {
  std::string name;
  Tensor value;
  /// The auxiliary network that it trains. By default it trains the model's own.
  std::string learner = {};
  /// Whether it trains the model as well as that network.
  bool is_shared = false;
  /// The share of the run after which it counts.
  double start = 0;
};

/// A network that trains beside the model, such as a critic. A checkpoint keeps it, and the
/// finished model does not.
struct Auxiliary {
  std::string name;
  std::shared_ptr<nn::Module> network;
  /// Its rate is the peak of the run's schedule.
  optim::Rule optimizer;
};

/// In each step the model learns from the sum of its losses, and then each auxiliary from its own.
struct Objective {
  /// Called inside the step's trace. It gives at least one loss for each network.
  std::function<std::vector<NamedLoss>(const Batch&)> losses;
  std::vector<Auxiliary> auxiliaries = {};
  /// Those of the model's parameters that learn at a multiple of its rate.
  std::vector<std::pair<Tensor, double>> rate_factors = {};
};

/// The run's optimizer, at that rate.
optim::Rule rule_of(const Settings& settings, double rate);

/// A head on one of the network's inner values. Its loss trains the network too.
struct SideHead {
  Auxiliary head;
  std::string value;
  LossFunction loss;
};

/// What comes before the losses in a step. The model must outlast it.
class TrainingPass {
 public:
  TrainingPass(const Model& model, const Settings& settings, const Samples& train, Device device,
               std::shared_ptr<const TargetMotion> motion = std::make_shared<TargetMotion>());

  [[nodiscard]] Batch augment(const Batch& batch) const;
  /// From framed pictures or encoded rows to the network's output.
  [[nodiscard]] Tensor forward(const Tensor& inputs) const;
  /// The objective that has this loss of the output and the targets, and those of the heads.
  [[nodiscard]] Objective minimizing(LossFunction loss,
                                     const std::vector<SideHead>& sides = {}) const;

 private:
  [[nodiscard]] Tensor prepared(const Tensor& inputs) const;

  const Model* model_;
  Augmentation augmentation_;
  std::shared_ptr<const TargetMotion> motion_;
  TensorFunction normalize_;
  Tensor lighting_axes_;
};

/// Whether each label is each class, as 0 or 1. The labels have a second axis of one.
Tensor one_hot(const Tensor& labels, int64_t classes);

/// Binary cross-entropy against targets of 0 and 1, which smoothing draws towards `centre`. It is
/// the sum over a sample's logits.
Tensor smoothed_bce(const Tensor& logits, const Tensor& targets, double smoothing, double centre);

/// Cross-entropy over the pixels of masks. With `pixels` of each class, rare ones weigh more.
LossFunction pixel_cross_entropy(double smoothing, const std::vector<int64_t>& pixels,
                                 Device device);

/// One minus the classes' mean soft Dice coefficient, over all of a batch's pixels that count. A
/// class weighs the same however small it is.
Tensor dice_loss(const Tensor& logits, const Tensor& masks);

}  // namespace convoy::detail
