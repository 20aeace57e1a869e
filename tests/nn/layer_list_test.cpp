#include "nn/recipe.hpp"

#include <set>

#include "support/testing.hpp"

namespace convoy::test {
namespace {

struct Listed {
  std::string type;
  std::string keys;
  /// The same as a function of x, f32[2, 3, 4, 6]; or, for a layer with parameters, in C++.
  std::function<Tensor(const Tensor&)> expected;
};

template <class Made>
std::function<Tensor(const Tensor&)> as_function(Made made) {
  return
      [module = std::make_shared<Made>(std::move(made))](const Tensor& x) { return (*module)(x); };
}

#define OF_X(...) [](const Tensor& x) { return __VA_ARGS__; }

std::vector<Listed> listed_layers() {
  using namespace nn;
  return {
      {"linear", "bias = false, weight_dropout = 0.5", as_function(Linear(2, {false, 0.5}))},
      {"conv2d",
       "kernel = [1, 3], channels = 6, groups = 3, stride = 2, dilation = 2, padding = [0, 1, 2, "
       "3], border = 'reflect'",
       as_function(Conv2d(6, {1, 3}, {2, {0, 1, 2, 3}, 2, 3, Border::reflect}))},
      {"conv_transpose2d", "kernel = 3, stride = 3, padding = 1, output_padding = 2",
       as_function(ConvTranspose2d(2, 3, {3, 1, 2}))},
      {"pass_through_conv2d", "kernel = 3, freeze = 1, relu = true",
       as_function(PassThroughConv2d(2, 3, {1, true}))},
      {"locally_connected", "kernel = 3", as_function(LocallyConnected(2, 3))},
      {"position_bias", "", OF_X(x)},
      {"position_affine", "", OF_X(x)},
      {"batch_norm", "epsilon = 0.5", as_function(BatchNorm({0.5}))},
      {"group_norm", "groups = 3", OF_X(group_norm(x, 3))},
      {"instance_norm", "epsilon = 0.5", OF_X(instance_norm(x, {}, {}, 0.5))},
      {"layer_norm", "", OF_X(layer_norm(x, 1))},
      {"local_response_norm", "size = 3, alpha = 1, beta = 0.5, kappa = 3",
       OF_X(local_response_norm(x, {3, 1, 0.5, 3}))},
      {"encoding", "codewords = 3", as_function(Encoding(3))},
      {"center_samples", "", center_samples},
      {"relu", "", relu},
      {"scale", "factor = -0.5", OF_X(x * -0.5)},
      {"leaky_relu", "slope = 0.5", OF_X(leaky_relu(x, 0.5))},
      {"prelu", "", OF_X(leaky_relu(x, 0.25))},
      {"elu", "alpha = 2", OF_X(elu(x, 2))},
      {"gelu", "", gelu},
      {"silu", "", silu},
      {"sigmoid", "", sigmoid},
      {"logistic_output", "", sigmoid},
      {"tanh", "", convoy::tanh},
      {"hardsigmoid", "", hardsigmoid},
      {"hardswish", "", hardswish},
      {"softplus", "", softplus},
      {"abs", "", convoy::abs},
      {"clamp01", "", clamp01},
      {"normal_cdf", "", normal_cdf},
      {"normal_quantile", "", normal_quantile},
      {"softmax", "", OF_X(softmax(x))},
      {"max_pool2d", "kernel = 3, stride = 2, ceil_mode = true",
       OF_X(max_pool2d(x, 3, {2, 0, true}))},
      {"avg_pool2d", "kernel = 2, padding = 1, count_padding = false",
       OF_X(avg_pool2d(x, 2, {0, 1, false, false}))},
      {"adaptive_max_pool2d", "size = 3", OF_X(adaptive_max_pool2d(x, 3))},
      {"adaptive_avg_pool2d", "size = [3, 2]", OF_X(adaptive_avg_pool2d(x, {3, 2}))},
      {"global_max_pool2d", "", global_max_pool2d},
      {"global_avg_pool2d", "", global_avg_pool2d},
      {"pad2d", "padding = [1, 2], border = 'circular'", OF_X(pad2d(x, {1, 2}, Border::circular))},
      {"trim2d", "pixels = 1", OF_X(trim2d(x, 1))},
      {"random_crop2d", "size = 2", OF_X(random_crop2d(x, 2, true))},
      {"blur3x3", "", blur3x3},
      {"median3x3", "", median3x3},
      {"pixel_shuffle", "factor = [1, 3]", OF_X(pixel_shuffle(x, {1, 3}, ChannelOrder::crd))},
      {"pixel_unshuffle", "factor = 2, order = 'dcr'",
       OF_X(pixel_unshuffle(x, 2, ChannelOrder::dcr))},
      {"resize", "size = 3, mode = 'bicubic', antialias = true",
       OF_X(resize(x, 3, {Interpolation::bicubic, true}))},
      {"rescale", "factor = 2, mode = 'nearest'", OF_X(rescale(x, 2, {Interpolation::nearest}))},
      {"tile_channels", "channels = 5", OF_X(tile_channels(x, 5))},
      {"last_channels", "", OF_X(last_channels(x, 2))},
      {"channel_sum", "", OF_X(channel_sum(x, 2))},
      {"channel_mean", "", OF_X(channel_mean(x, 2))},
      {"maxout", "", OF_X(maxout(x, 2))},
      {"zeros", "", OF_X(zeros(x, 2))},
      {"last_channels", "}, {type = 'channel_diff'", OF_X(channel_diff(last_channels(x, 2)))},
      {"coord_channels", "", coord_channels},
      {"append_channels", "channels = 1", OF_X(append_channels(x, 1, 1))},
      {"noise_channels", "channels = 1, deviation = 2, whole_picture = true, fading = true",
       OF_X(noise_channels(x, 1, {2, true}))},
      {"rgb_to_lab", "", rgb_to_lab},
      {"lab_to_rgb", "", lab_to_rgb},
      {"dropout", "probability = 0.25", OF_X(dropout(x, 0.25, true))},
      {"flatten", "", flatten},
      {"unflatten", "shape = [2, -1, 4]", OF_X(reshape(x, {2, 2, 9, 4}))},
      {"add", "with = 'input'", OF_X(x + x)},
      {"relu", "name = 'r'}, {type = 'sub', from = 'input', with = 'r'", OF_X(x - relu(x))},
      {"mul", "with = 'input'", OF_X(x * x)},
      {"concat", "with = 'input'", OF_X(concat({x, x}))},
      {"repeat", "times = 3, layers = [{type = 'add', with = 'input'}]", OF_X(x * 8)},
  };
}

TEST(RecipeLayers, AreTheOperatorsOfTheirNames) {
  const std::vector<std::string_view> names = detail::layer_type_names();
  std::set<std::string, std::less<>> uncovered(names.begin(), names.end());
  const Tensor x = randn({2, 3, 4, 6});
  for (const Listed& layer : listed_layers()) {
    const std::string separator = layer.keys.empty() || layer.keys.starts_with('}') ? "" : ", ";
    const detail::RecipeFile recipe = detail::parse_recipe(
        "layers = [{type = '" + layer.type + "'" + separator + layer.keys + "}]", "test");
    for (const detail::LayerSpec& spec : recipe.layers)
      uncovered.erase(std::get<std::string>(spec.attributes.values.at("type")));
    seed(1);
    const Tensor actual = (*detail::build_layer_list(recipe.layers, 2))(x);
    seed(1);
    EXPECT_CLOSE(actual, layer.expected(x), 1e-6) << layer.type;
  }
  EXPECT_THAT(uncovered, testing::IsEmpty());
}

}  // namespace
}  // namespace convoy::test
