// What Deeppipe calls.
#include <chrono>

#include "calls.hpp"
#include "network.hpp"
#include "operations.hpp"

namespace convoy::elixir {

/// A network and its data, which stay on the device between calls. Drawing a batch, the gradients
/// and the update are one planned step.
class Trainer {
 public:
  /// From the layers, the inputs, the targets, the loss, the method, the batch and the device.
  explicit Trainer(const Term& given)
      : device_(Device::parse(given[6].atom())),
        network_(given[0], device_),
        optimizer_(network_.optimizer(given[4].atom())),
        inputs_(standardize(given[1].tensor().to(device_))),
        targets_(given[2].tensor().to(device_)),
        batch_(given[5].integer()),
        step_(compile([this, loss = given[3].atom()] {
          const Batch batch = sample_batch(inputs_, targets_, batch_);
          return optimizer_.minimize(network_.loss(batch.inputs, batch.targets, loss, true))
              .to(DType::f32);
        })) {}

  /// Takes up to so many steps, for about a tenth of a second. Gives their number.
  Term advance(int64_t most) {
    using namespace std::chrono_literals;
    const auto end = std::chrono::steady_clock::now() + 100ms;
    Tensor are_finite = Tensor::full({}, 1, DType::f32, device_);
    int64_t taken = 0;
    do {
      are_finite = are_finite * step_();
    } while (++taken < most && std::chrono::steady_clock::now() < end);
    require_finite(are_finite);
    return taken;
  }

  [[nodiscard]] Term draw() const {
    const Batch batch = sample_batch(inputs_, targets_, batch_);
    return Term::Tuple{batch.inputs, batch.targets};
  }

  Term learnt() { return network_.learnt(optimizer_); }

 private:
  Device device_;
  Network network_;
  optim::Optimizer optimizer_;
  Tensor inputs_;
  Tensor targets_;
  int64_t batch_;
  std::function<Tensor()> step_;
};

namespace {

Term list_of(const Tensors& tensors) { return Term::List(tensors.begin(), tensors.end()); }

Term forward(const Term& given) {
  const Tensors values = Network(given[0]).forward(given[1].tensor(), false);
  return list_of({values.begin() + 1, values.end()});
}

Term gradient(const Term& given) {
  const Network network(given[0]);
  const Tensor x = given[1].tensor();
  const Tensor targets = given[2].tensor();
  return list_of(grad([&] { return network.loss(x, targets, network.usual_loss(), true); },
                      network.weights()));
}

/// Central differences, in float64.
Term numerical_gradient(const Term& given) {
  constexpr double nudge = 1e-6;
  const Network network(given[0], Device::cpu(), DType::f64);
  const Tensor x = given[1].tensor().to(DType::f64);
  const Tensor targets = given[2].tensor().to(DType::f64);
  const auto loss = compile([&] { return network.loss(x, targets, network.usual_loss(), false); });
  Tensors gradients;
  for (const Tensor& weights : network.weights()) {
    std::vector<double> values = weights.to_values<double>();
    std::vector<double> derivatives;
    for (double& value : values) {
      const auto loss_at = [&, kept = value](double offset) {
        value = kept + offset;
        weights.assign(Tensor::from_values(weights.shape(), values));
        value = kept;
        return loss().item();
      };
      derivatives.push_back((loss_at(nudge) - loss_at(-nudge)) / (2 * nudge));
    }
    weights.assign(Tensor::from_values(weights.shape(), values));
    gradients.push_back(Tensor::from_values(weights.shape(), derivatives));
  }
  return list_of(gradients);
}

Term learn(const Term& given) {
  const Network network(given[0]);
  optim::Optimizer optimizer = network.optimizer(given[2].atom());
  require_finite(optimizer.step(Network(given[1]).weights()));
  return network.learnt(optimizer);
}

/// From the layers, the inputs, the labels, the batch and the device.
Term network_accuracy(const Term& given) {
  const Device device = Device::parse(given[4].atom());
  const Network network(given[0], device);
  nn::Function module([&](const Tensor& x) { return network.output(x); });
  const Tensor scores =
      predict(module, {given[1].tensor().to(device), {}, standardize}, given[3].integer());
  return accuracy(scores, labels_for(scores, given[2]));
}

}  // namespace

Calls network_calls() {
  return {
      {"forward", forward},
      {"gradient", gradient},
      {"numerical_gradient", numerical_gradient},
      {"learn", learn},
      {"accuracy", network_accuracy},
      {"start_training",
       [](const Term& given) -> Term { return std::make_shared<Trainer>(given); }},
      {"advance", [](const Term& given) { return given[0].trainer().advance(given[1].integer()); }},
      {"draw", [](const Term& given) { return given[0].trainer().draw(); }},
      {"learnt", [](const Term& given) { return given[0].trainer().learnt(); }}};
}

}  // namespace convoy::elixir
