// A layer and a loss of your own. The saved model needs none of this code: the command line runs
// it.
//
//   example_custom_layer /usr/share/datasets/fashion-mnist model.safetensors
//   convoy eval model.safetensors /usr/share/datasets/fashion-mnist
#include <convoy/convoy.hpp>
#include <iostream>

using namespace convoy;

namespace {

/// Squeeze and excitation: the whole picture decides how much each channel counts.
class Excitation : public nn::Module {
 public:
  explicit Excitation(int64_t channels)
      : gates_(add("gates", nn::Sequential(global_avg_pool2d, nn::Conv2d(channels / 4, 1), silu,
                                           nn::Conv2d(channels, 1), sigmoid))) {}

 private:
  Tensor forward(const Tensor& x) override {
    return x * gates_(x) * parameter("gain", {x.dim(1), 1, 1}, nn::Init::constant(2));
  }

  nn::Module& gates_;
};

/// Cross-entropy, with a penalty that keeps the logits small.
Tensor modest_loss(const Tensor& logits, const Tensor& labels) {
  return softmax_cross_entropy(logits, labels) + 1e-3 * mean(square(logits));
}

bool report(const Progress& progress) {
  if (progress.ends_epoch)
    std::cout << "epoch " << progress.epoch << ": loss " << progress.loss << '\n';
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: example_custom_layer DATA MODEL\n";
    return 2;
  }
  const LabelledPictures data = read_pictures(argv[1], Device::best());
  nn::Sequential network(nn::Conv2d(16, 4, {.stride = 2}), nn::layer(leaky_relu, 0.1),
                         Excitation(16), nn::Linear(std::ssize(data.classes)));
  fit(network, data.train, modest_loss, {.epochs = 3, .batch = 32, .callback = report});

  std::cout << "accuracy " << accuracy(predict(network, data.validation), data.validation.targets)
            << '\n';
  save(argv[2], network, data.format, data.classes);
}
