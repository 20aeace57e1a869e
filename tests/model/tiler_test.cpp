#include "model/tiler.hpp"

#include "graph/generator.hpp"
#include "nn/recipe.hpp"
#include "support/testing.hpp"
#include "tasks/picture_task.hpp"
#include "zoo/networks.hpp"

namespace convoy::test {
namespace {

using namespace detail;

class Tiles : public OnEachDevice {
 protected:
  static Network record(nn::Module& module, const Network::Finish& finish = {}) {
    const SeedScope seeded(3);
    Network network = Network::record(module, {DType::f32, {1, 2, 24, 24}}, device(), finish);
    network.set_training(false);
    return network;
  }
  static Network of_layers(const std::string& layers) {
    return record(*build_layer_list(parse_recipe("layers = [" + layers + "]", "").layers, 2));
  }

  /// Returns how many pieces it took.
  static int paint(Network& network, const Tensor& picture, const Tensor& result, int64_t side) {
    const auto map = [&](const Tensor& x) { return network(x); };
    Tiler tiler(map, footprint_of(network), result.dim(2) / picture.dim(2), device(), false, 0,
                side);
    int pieces = 0;
    int64_t covered = 0;
    tiler.run({picture}, [&](const Tiler::Piece& piece) {
      paste(result, piece.values, piece.corner);
      covered += piece.values.size();
      ++pieces;
    });
    EXPECT_EQ(covered, result.size());
    return pieces;
  }

  static void expect_no_seam(Network network, Size2 size, int64_t scale = 1) {
    const Tensor picture = wavy({1, 2, size[0], size[1]}).to(Device::cpu());
    const Shape shape{1, 2, size[0] * scale, size[1] * scale};
    const Tensor whole = Tensor::full(shape, NAN);
    const Tensor tiled = Tensor::full(shape, NAN);
    EXPECT_EQ(paint(network, picture, whole, 1 << 20), 1);
    EXPECT_GT(paint(network, picture, tiled, 1), 2);
    EXPECT_TRUE(allclose(tiled, whole, 1e-5, 2e-6));
  }
};

TEST_P(Tiles, LeaveNoSeamInAnUpscaler) {
  const auto on_bicubic = [](const Tensor& x, const Tensor& y) { return enlarge(x, 3) + y; };
  expect_no_seam(record(*make_named_network("espcn", 2, {.scale = 3}), on_bicubic), {67, 45}, 3);
}

TEST_P(Tiles, LeaveNoSeamInAUNet) {
  expect_no_seam(record(*make_named_network("unet", 2)), {13, 901});
}

TEST_P(Tiles, LeaveNoSeamWhateverTheLayers) {
  for (
      const char* layers :
      {R"({type="conv2d", kernel=3, dilation=3, padding=3}, {type="softmax"})",
       R"({type="conv2d", kernel=[5, 1], padding=[2, 0], weight_dropout=0.5})",
       R"({type="conv2d", kernel=4, padding=[0, 3, 3, 0], border="reflect"})",
       R"({type="conv2d", kernel=3, stride=3}, {type="conv_transpose2d", kernel=5, stride=3, padding=1})",
       R"({type="avg_pool2d", kernel=3, stride=2, padding=1}, {type="rescale", factor=2, mode="bicubic"})",
       R"({type="rescale", factor=0.25, mode="bicubic", antialias=true}, {type="rescale", factor=4})",
       R"({type="pixel_unshuffle", factor=2}, {type="conv2d", kernel=3, padding=1, channels=8},
              {type="pixel_shuffle", factor=2}, {type="add", with="input"})"}) {
    SCOPED_TRACE(layers);
    expect_no_seam(of_layers(layers), {251, 37});
  }
}

TEST_P(Tiles, LeaveNoSeamInNoiseAtAnyStride) {
  expect_no_seam(record(*make_named_network("edsr", 2, {.scale = 2, .has_noise = true})), {23, 201},
                 2);
  expect_no_seam(
      of_layers(R"({type="pixel_unshuffle", factor=4}, {type="noise_channels", channels=2},
      {type="noise_channels", channels=1, whole_picture=true}, {type="rescale", factor=8, mode="nearest"},
      {type="noise_channels", channels=1}, {type="conv2d", kernel=3, padding=1})"),
      {252, 132}, 2);
}

TEST_P(Tiles, LargeResultsStayAsTheyAreWhileLaterOnesArrive) {
  const Tiler tiler([](const Tensor& x) { return x + 1; }, {}, 1, device(), false, 0, 1024);
  std::map<int, Tensor> kept;
  for (int level = 0; level < 20; ++level) {
    tiler.run({Tensor::full({1, 1, 600, 600}, level)}, [&](const Tiler::Piece& piece) {
      if (level % 3 == 1) kept[level] = piece.values;
    });
  }
  for (const auto& [level, values] : kept) EXPECT_EQ(max_abs(values - level - 1).item(), 0);
}

TEST_P(Tiles, ANetworkThatSeesTheWholePictureRunsUntiled) {
  for (const char* layers : {R"({type="instance_norm"})", R"({type="blur3x3"})",
                             R"({type="global_avg_pool2d"}, {type="mul", with="input"})",
                             R"({type="coord_channels"}, {type="conv2d", kernel=1})",
                             R"({type="conv2d", kernel=3, padding=1, border="circular"})"}) {
    Network network = of_layers(layers);
    const Tensor picture = wavy({1, 2, 90, 70}).to(Device::cpu());
    EXPECT_EQ(paint(network, picture, picture.clone(), 1), 1) << layers;
  }
}

TEST_P(Tiles, ASizeThatTheNetworkTakesIsNotPadded) {
  Network network = of_layers(R"({type="conv2d", kernel=3, stride=2, padding=1},
      {type="conv_transpose2d", kernel=3, stride=2, padding=1})");
  const Tensor picture = wavy({1, 2, 91, 37}).to(Device::cpu());
  const Tensor tiled = Tensor::full(picture.shape(), NAN);
  EXPECT_GT(paint(network, picture, tiled, 1), 2);
  EXPECT_TRUE(allclose(tiled, network(picture.to(device())).to(Device::cpu()), 1e-5, 2e-6));
}

RUN_ON_EACH_DEVICE(Tiles);

}  // namespace
}  // namespace convoy::test
