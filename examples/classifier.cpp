// Trains a classifier, scores it, and saves it for `convoy predict`.
//
//   example_classifier /usr/share/datasets/fashion-mnist model.safetensors
#include <convoy/convoy.hpp>
#include <iostream>

int main(int argc, char** argv) {
  using namespace convoy;
  if (argc != 3) {
    std::cerr << "usage: example_classifier DATA MODEL\n";
    return 2;
  }
  const LabelledPictures data = read_pictures(argv[1], Device::best());

  nn::Sequential network(nn::Conv2d(16, 3), nn::BatchNorm(), relu, nn::MaxPool2d(2),  //
                         nn::Conv2d(32, 3), nn::BatchNorm(), relu, nn::MaxPool2d(2),  //
                         nn::Dropout(0.1), nn::Linear(std::ssize(data.classes)));
  const auto loss = [](const Tensor& logits, const Tensor& labels) {
    return softmax_cross_entropy(logits, labels);
  };
  fit(network, data.train, loss, {.epochs = 3, .batch = 32, .optimizer = optim::AdamW{3e-3}});

  const Tensor logits = predict(network, data.validation);
  std::cout << "accuracy " << accuracy(logits, data.validation.targets) << '\n';
  save(argv[2], network, data.format, data.classes);
}
