#include "zoo/picture_networks.hpp"

#include <fmt/format.h>

#include "convoy/layers.hpp"
#include "graph/tensor_data.hpp"
#include "ops/checks.hpp"
#include "zoo/backbone.hpp"

namespace convoy::detail {
namespace {

using namespace nn;

Conv2d conv_for_norm(int64_t channels, int64_t stride = 1) {
  return {channels, 3, {.stride = stride, .padding = 1}, {.bias = false}};
}
Conv2d conv_with_bias(int64_t channels) { return {channels, 3, {.padding = 1}}; }

/// After three colours, these make the eight channels that the fastest kernels take.
Tensor with_noise(const Tensor& x) { return noise_channels(x, 5, {.deviation = 0.25}); }

template <std::derived_from<Module> Painter>
std::unique_ptr<Module> after_any_noise(Painter network, const NetworkOptions& options) {
  if (options.has_noise) return std::make_unique<Sequential>(with_noise, std::move(network));
  return std::make_unique<Painter>(std::move(network));
}

class UNet : public Module {
 public:
  explicit UNet(int64_t outputs) {
    const auto block = [&](std::vector<Module*>& path, std::string_view name, int64_t channels) {
      path.push_back(&add(fmt::format("{}.{}", name, path.size()),
                          Sequential(conv_for_norm(channels), BatchNorm(), relu,
                                     conv_for_norm(channels), BatchNorm(), relu)));
    };
    for (const int64_t channels : {16, 32, 64, 128}) block(down_, "down", channels);
    for (const int64_t channels : {64, 32, 16}) block(up_, "up", channels);
    head_ = &add("head", Conv2d(outputs, 1));
  }

 private:
  Tensor forward(const Tensor& x) override {
    Tensors skips;
    for (Module* block : down_)
      skips.push_back((*block)(skips.empty() ? x : max_pool2d(skips.back(), 2)));
    Tensor y = skips.back();
    for (Module* block : up_) {
      skips.pop_back();
      y = (*block)(concat({rescale(y, 2, {Interpolation::nearest}), skips.back()}));
    }
    return (*head_)(y);
  }

  std::vector<Module*> down_, up_;
  Module* head_;
};

/// Halves the picture until it is a few pixels wide, and then doubles it as often.
class Autoencoder : public Module {
 public:
  Autoencoder(int64_t outputs, const NetworkOptions& options)
      : outputs_(outputs), options_(options) {}

 private:
  void make_layers(Pair size) {
    Sequential encoder, decoder;
    std::vector<int64_t> widths{32};
    do {
      for (const int64_t stride : {2, 1})
        encoder.append(Sequential(conv_for_norm(widths.back(), stride), BatchNorm(), silu));
      for (int64_t& side : size) side = (side + 1) / 2;
      widths.push_back(std::min<int64_t>(2 * widths.back(), 256));
    } while (std::max(size[0], size[1]) > 7);
    widths.pop_back();
    encoder.append(flatten).append(Linear(options_.code));

    decoder.append(Linear(widths.back() * size[0] * size[1]));
    decoder.append(Sequential(layer(unflatten, Shape{-1, size[0], size[1]}), BatchNorm(), silu));
    for (; !widths.empty(); widths.pop_back()) {
      if (options_.has_noise) decoder.append(with_noise);
      decoder.append(Sequential(conv_for_norm(widths.back()), BatchNorm(), silu,
                                layer(rescale, 2, {Interpolation::nearest}),
                                conv_for_norm(widths.back() / 2), BatchNorm(), silu));
    }
    decoder.append(conv_with_bias(outputs_));
    encoder_ = &add("encoder", std::move(encoder));
    decoder_ = &add("decoder", std::move(decoder));
  }

  Tensor forward(const Tensor& x) override {
    require_pictures(type_of(x));
    if (!encoder_) make_layers({x.dim(2), x.dim(3)});
    const Tensor y = (*decoder_)((*encoder_)(x));
    return y.dim(2) == x.dim(2) && y.dim(3) == x.dim(3) ? y : crop2d(y, 0, {x.dim(2), x.dim(3)});
  }

  int64_t outputs_;
  NetworkOptions options_;
  Module *encoder_ = nullptr, *decoder_ = nullptr;
};

}  // namespace

std::unique_ptr<Module> make_espcn(int64_t outputs, const NetworkOptions& options) {
  const int64_t scale = options.scale;
  return after_any_noise(Sequential(Conv2d(64, 5, {.padding = 2}), relu, conv_with_bias(32), relu,
                                    conv_with_bias(scale * scale * outputs),
                                    layer(pixel_shuffle, scale, ChannelOrder::crd)),
                         options);
}

std::unique_ptr<Module> make_edsr(int64_t outputs, const NetworkOptions& options) {
  constexpr int64_t width = 64, blocks = 6;
  Sequential network(conv_with_bias(width));
  for (int64_t i = 0; i < blocks; ++i) {
    Block block(true);
    block.then("conv1", conv_with_bias(width))
        .then("act", layer(leaky_relu, 0.2))
        .then("conv2", conv_with_bias(width));
    network.append(std::move(block));
  }
  network.append(conv_with_bias(options.scale * options.scale * outputs));
  if (options.scale > 1) network.append(layer(pixel_shuffle, options.scale, ChannelOrder::crd));
  return after_any_noise(std::move(network), options);
}

std::unique_ptr<Module> make_unet(int64_t outputs, const NetworkOptions& options) {
  return after_any_noise(UNet(outputs), options);
}

std::unique_ptr<Module> make_autoencoder(int64_t outputs, const NetworkOptions& options) {
  return std::make_unique<Autoencoder>(outputs, options);
}

}  // namespace convoy::detail
