#include "nn/recipe.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "convoy/layers.hpp"
#include "ops/spatial.hpp"

namespace convoy {
inline std::vector<std::string_view> names_of(Interpolation) {
  return {"nearest", "bilinear", "bicubic"};
}
}  // namespace convoy

namespace convoy::detail {
namespace {

using namespace nn;
using Layer = std::unique_ptr<Module>;

/// A layer's keys, as its builder asks for them.
class Keys {
 public:
  Keys(AttributeReader& read, int64_t outputs) : read_(&read), outputs_(outputs) {}

  template <class T>
  T get(std::string_view key, T fallback) {
    (*read_)(key, fallback);
    return fallback;
  }
  Pair get(std::string_view key, Pair fallback) {
    (*read_)(key, static_cast<Size2&>(fallback));
    return fallback;
  }
  Pair pair(std::string_view key) {
    const auto [height, width] = read_->required<Size2>(key);
    return {height, width};
  }
  int64_t whole(std::string_view key) { return read_->required<int64_t>(key); }
  double number(std::string_view key) { return read_->required<double>(key); }
  int64_t size(std::string_view key) { return get(key, outputs_); }
  double epsilon() { return get("epsilon", 1e-5); }
  WeightOptions weights() { return {get("bias", true), get("weight_dropout", 0.0)}; }
  ChannelOrder order() { return get("order", ChannelOrder::crd); }

  Padding padding() {
    const auto sides = get("padding", std::vector<int64_t>{0});
    if (sides.size() == 1 || sides.size() == 2) return {sides.front(), sides.back()};
    if (sides.size() == 4) return {sides[0], sides[1], sides[2], sides[3]};
    throw AttributeError("padding",
                         "'padding' takes one number, two, or [top, bottom, left, right]");
  }

 private:
  AttributeReader* read_;
  int64_t outputs_;
};

template <std::derived_from<Module> Made>
Layer own(Made made) {
  return std::make_unique<Made>(std::move(made));
}

Layer read_conv2d(Keys& keys) {
  const ConvOptions options{keys.get("stride", Pair(1)), keys.padding(),
                            keys.get("dilation", Pair(1)), keys.get<int64_t>("groups", 1),
                            keys.get("border", Border::zeros)};
  return own(Conv2d(keys.size("channels"), keys.pair("kernel"), options, keys.weights()));
}

Layer read_conv_transpose2d(Keys& keys) {
  const ConvTransposeOptions options{keys.get("stride", Pair(1)), keys.get("padding", Pair(0)),
                                     keys.get("output_padding", Pair(0)),
                                     keys.get("dilation", Pair(1)), keys.get<int64_t>("groups", 1)};
  return own(ConvTranspose2d(keys.size("channels"), keys.pair("kernel"), options, keys.weights()));
}

Layer read_pass_through_conv2d(Keys& keys) {
  const PassThroughOptions options{keys.get<int64_t>("freeze", 0), keys.get("relu", false)};
  return own(
      PassThroughConv2d(keys.size("channels"), keys.pair("kernel"), options, keys.weights()));
}

PoolOptions read_pool_options(Keys& keys) {
  return {keys.get("stride", Pair(0)), keys.get("padding", Pair(0)), keys.get("ceil_mode", false)};
}

Layer read_avg_pool2d(Keys& keys) {
  PoolOptions options = read_pool_options(keys);
  options.count_padding = keys.get("count_padding", true);
  return own(AvgPool2d(keys.pair("kernel"), options));
}

ResizeOptions read_resize_options(Keys& keys) {
  return {keys.get("mode", Interpolation::bilinear), keys.get("antialias", false)};
}

Layer read_response_norm(Keys& keys) {
  const ResponseNormOptions usual;
  return own(layer(
      local_response_norm,
      {keys.get("size", usual.size), keys.get("alpha", usual.alpha), keys.get("beta", usual.beta),
       keys.get("kappa", usual.kappa), keys.get("partitions", usual.partitions)}));
}

Layer read_noise_channels(Keys& keys) {
  const NoiseOptions options{keys.get("deviation", 1.0), keys.get("whole_picture", false)};
  if (keys.get("fading", false)) return own(FadingNoiseChannels(keys.whole("channels"), options));
  return own(layer(noise_channels, keys.whole("channels"), options));
}

Layer read_scale(Keys& keys) {
  const double factor = keys.number("factor");
  if (!std::isfinite(static_cast<float>(factor)))
    fail<UsageError>("'factor' must be finite in float32, and is {}", factor);
  return own(nn::Function([factor](const Tensor& x) { return x * factor; }));
}

Layer read_append_channels(Keys& keys) {
  return own(Function([count = keys.whole("channels"), value = keys.get("value", 1.0)](
                          const Tensor& x) { return append_channels(x, count, value); }));
}

template <Tensor (*Apply)(const Tensor&)>
Layer without_keys(Keys&) {
  return own(Function(Apply));
}

template <Tensor (*Apply)(const Tensor&, int64_t)>
Layer with_channels(Keys& keys) {
  return own(layer(Apply, keys.size("channels")));
}

template <Tensor (*Apply)(const Tensor&, Pair)>
Layer with_size(Keys& keys) {
  return own(layer(Apply, keys.pair("size")));
}

struct LayerType {
  std::string_view name;
  Layer (*read)(Keys&);
};

constexpr auto layer_types = std::to_array<LayerType>({
    {"linear", [](Keys& keys) { return own(Linear(keys.size("outputs"), keys.weights())); }},
    {"conv2d", read_conv2d},
    {"conv_transpose2d", read_conv_transpose2d},
    {"pass_through_conv2d", read_pass_through_conv2d},
    {"locally_connected",
     [](Keys& keys) {
       return own(LocallyConnected(keys.size("channels"), keys.pair("kernel"), keys.weights()));
     }},
    {"position_bias", [](Keys&) { return own(PositionBias()); }},
    {"position_affine", [](Keys&) { return own(PositionAffine()); }},

    {"batch_norm",
     [](Keys& keys) { return own(BatchNorm({keys.epsilon(), keys.get("momentum", 0.1)})); }},
    {"group_norm",
     [](Keys& keys) { return own(GroupNorm(keys.whole("groups"), {keys.epsilon()})); }},
    {"instance_norm", [](Keys& keys) { return own(InstanceNorm({keys.epsilon()})); }},
    {"layer_norm", [](Keys& keys) { return own(LayerNorm(1, {keys.epsilon()})); }},
    {"local_response_norm", read_response_norm},
    {"encoding", [](Keys& keys) { return own(Encoding(keys.get("codewords", int64_t{32}))); }},
    {"center_samples", without_keys<center_samples>},

    {"scale", read_scale},
    {"relu", without_keys<relu>},
    {"leaky_relu", [](Keys& keys) { return own(layer(leaky_relu, keys.get("slope", 0.01))); }},
    {"prelu", [](Keys&) { return own(Prelu()); }},
    {"elu", [](Keys& keys) { return own(layer(elu, keys.get("alpha", 1.0))); }},
    {"gelu", without_keys<gelu>},
    {"silu", without_keys<silu>},
    {"sigmoid", without_keys<sigmoid>},
    {"logistic_output", without_keys<logistic_output>},
    {"tanh", without_keys<tanh>},
    {"hardsigmoid", without_keys<hardsigmoid>},
    {"hardswish", without_keys<hardswish>},
    {"softplus", without_keys<softplus>},
    {"abs", without_keys<abs>},
    {"clamp01", without_keys<clamp01>},
    {"normal_cdf", without_keys<normal_cdf>},
    {"normal_quantile", without_keys<normal_quantile>},
    {"softmax", [](Keys&) { return own(layer(softmax, 1)); }},

    {"max_pool2d",
     [](Keys& keys) { return own(MaxPool2d(keys.pair("kernel"), read_pool_options(keys))); }},
    {"avg_pool2d", read_avg_pool2d},
    {"adaptive_max_pool2d", with_size<adaptive_max_pool2d>},
    {"adaptive_avg_pool2d", with_size<adaptive_avg_pool2d>},
    {"global_max_pool2d", without_keys<global_max_pool2d>},
    {"global_avg_pool2d", without_keys<global_avg_pool2d>},
    {"pad2d",
     [](Keys& keys) {
       return own(layer(pad2d, keys.padding(), keys.get("border", Border::zeros)));
     }},
    {"trim2d", [](Keys& keys) { return own(layer(trim2d, keys.whole("pixels"))); }},
    {"random_crop2d", [](Keys& keys) { return own(RandomCrop2d(keys.pair("size"))); }},
    {"blur3x3", without_keys<blur3x3>},
    {"median3x3", without_keys<median3x3>},
    {"pixel_shuffle",
     [](Keys& keys) { return own(layer(pixel_shuffle, keys.pair("factor"), keys.order())); }},
    {"pixel_unshuffle",
     [](Keys& keys) { return own(layer(pixel_unshuffle, keys.pair("factor"), keys.order())); }},
    {"resize",
     [](Keys& keys) { return own(layer(resize, keys.pair("size"), read_resize_options(keys))); }},
    {"rescale",
     [](Keys& keys) {
       return own(layer(rescale, keys.number("factor"), read_resize_options(keys)));
     }},

    {"tile_channels", with_channels<tile_channels>},
    {"last_channels", with_channels<last_channels>},
    {"channel_sum", with_channels<channel_sum>},
    {"channel_mean", with_channels<channel_mean>},
    {"maxout", with_channels<maxout>},
    {"zeros", with_channels<zeros>},
    {"channel_diff", without_keys<channel_diff>},
    {"coord_channels", without_keys<coord_channels>},
    {"append_channels", read_append_channels},
    {"noise_channels", read_noise_channels},
    {"rgb_to_lab", without_keys<rgb_to_lab>},
    {"lab_to_rgb", without_keys<lab_to_rgb>},

    {"dropout", [](Keys& keys) { return own(Dropout(keys.get("probability", 0.5))); }},
    {"flatten", without_keys<flatten>},
    {"unflatten",
     [](Keys& keys) { return own(layer(unflatten, keys.get("shape", Shape{-1, 1, 1}))); }},
});

struct JoinType {
  std::string_view name;
  JoinFunction join;
};

constexpr auto join_types = std::to_array<JoinType>({
    {"add", [](const Tensor& a, const Tensor& b) { return a + b; }},
    {"sub", [](const Tensor& a, const Tensor& b) { return a - b; }},
    {"mul", [](const Tensor& a, const Tensor& b) { return a * b; }},
    {"concat", [](const Tensor& a, const Tensor& b) { return concat({a, b}); }},
});

}  // namespace

std::vector<std::string_view> layer_type_names() {
  std::vector<std::string_view> names{"repeat"};
  for (const LayerType& known : layer_types) names.push_back(known.name);
  for (const JoinType& known : join_types) names.push_back(known.name);
  return names;
}

std::unique_ptr<nn::Module> read_layer(std::string_view type, AttributeReader& read,
                                       int64_t outputs) {
  const auto* found = std::ranges::find(layer_types, type, &LayerType::name);
  if (found == layer_types.end()) {
    throw AttributeError("type", fmt::format("unknown layer type '{}'{}", type,
                                             suggestion(type, layer_type_names())));
  }
  Keys keys(read, outputs);
  return found->read(keys);
}

JoinFunction join_of(std::string_view type) {
  const auto* found = std::ranges::find(join_types, type, &JoinType::name);
  return found == join_types.end() ? nullptr : found->join;
}

}  // namespace convoy::detail
