// A least-squares GAN for 28x28 grey pictures, with an optimizer for each of its two networks.
//
//   example_gan /usr/share/datasets/fashion-mnist sheet.png [STEPS]
#include <convoy/convoy.hpp>
#include <iostream>
#include <string>

using namespace convoy;

namespace {

constexpr int64_t batch = 64;
constexpr int64_t latent = 64;

Tensor distance_from(const Tensor& verdicts, double target) {
  return mean(square(verdicts - target));
}

/// Sixty-four pictures from -1 to 1, as one of eight by eight.
Tensor as_sheet(const Tensor& pictures) {
  const Tensor rows = permute(reshape(pictures, {8, 8, 28, 28}), {0, 2, 1, 3});
  return (reshape(rows, {1, 8 * 28, 8 * 28}) + 1) / 2;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    std::cerr << "usage: example_gan DATA SHEET.png [STEPS]\n";
    return 2;
  }
  const int steps = argc == 4 ? std::stoi(argv[3]) : 10'000;
  const Device device = Device::best();
  const Dataset data = read_pictures(argv[1], device).train;

  const ConvTransposeOptions doubling{.stride = 2, .padding = 1};
  nn::Sequential generator(nn::Linear(128 * 7 * 7), nn::layer(unflatten, {128, 7, 7}),
                           nn::BatchNorm(), relu,                                        //
                           nn::ConvTranspose2d(64, 4, doubling), nn::BatchNorm(), relu,  //
                           nn::ConvTranspose2d(1, 4, doubling), convoy::tanh);
  const ConvOptions halving{.stride = 2, .padding = 1};
  nn::Sequential critic(nn::Conv2d(64, 4, halving), nn::layer(leaky_relu, 0.2),  //
                        nn::Conv2d(128, 4, halving), nn::BatchNorm(), nn::layer(leaky_relu, 0.2),
                        nn::Linear(1));
  const optim::Adam rule{.rate = 2e-4, .beta1 = 0.5};
  optim::Optimizer generator_optimizer(generator, rule);
  optim::Optimizer critic_optimizer(critic, rule);

  // Drawing the batch and both updates are one plan, and on a GPU one launch.
  const auto step = compile([&] {
    const Tensor real =
        sample_batch(data.inputs, data.targets, batch).inputs.to(DType::f32) / 127.5 - 1;
    const Tensor fake = generator(randn({batch, latent}, DType::f32, device));
    const Tensor critic_loss =
        distance_from(critic(real), 1) + distance_from(critic(detach(fake)), 0);
    critic_optimizer.minimize(critic_loss);
    const Tensor generator_loss = distance_from(critic(fake), 1);
    generator_optimizer.minimize(generator_loss);
    return Tensors{critic_loss, generator_loss};
  });
  for (int i = 1; i <= steps; ++i) {
    const Tensors losses = step();
    if (i % 1000 != 0 && i != steps) continue;
    std::cout << "step " << i << ": critic " << losses[0].item() << ", generator "
              << losses[1].item() << "\n"
              << std::flush;
  }

  generator.set_training(false);
  write_png(argv[2], as_sheet(generator(randn({64, latent}, DType::f32, device))));
}
