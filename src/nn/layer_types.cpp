#include "nn/layer_types.hpp"

#include <algorithm>

#include "convoy/layers.hpp"
#include "graph/errors.hpp"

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
    (*read_)(key, static_cast<std::array<int64_t, 2>&>(fallback));
    return fallback;
  }
  Pair pair(std::string_view key) {
    const auto [height, width] = read_->required<std::array<int64_t, 2>>(key);
    return {height, width};
  }
  int64_t size(std::string_view key) { return get(key, outputs_); }
  Bias bias() { return get("bias", true) ? Bias::learned : Bias::none; }

 private:
  AttributeReader* read_;
  int64_t outputs_;
};

Layer read_conv2d(Keys& keys) {
  const ConvOptions options{keys.get("stride", Pair(1)), keys.get("padding", Pair(0)),
                            keys.get("dilation", Pair(1)), keys.get<int64_t>("groups", 1)};
  return std::make_unique<Conv2d>(keys.size("channels"), keys.pair("kernel"), options, keys.bias());
}

Layer read_linear(Keys& keys) {
  return std::make_unique<Linear>(keys.size("outputs"), keys.bias());
}

Layer read_batch_norm(Keys& keys) {
  const BatchNormOptions defaults;
  return std::make_unique<BatchNorm>(BatchNormOptions{keys.get("epsilon", defaults.epsilon),
                                                      keys.get("momentum", defaults.momentum)});
}

PoolOptions read_pool_options(Keys& keys) {
  return {keys.get("stride", Pair(0)), keys.get("padding", Pair(0)), keys.get("ceil_mode", false)};
}

Layer read_max_pool2d(Keys& keys) {
  return std::make_unique<MaxPool2d>(keys.pair("kernel"), read_pool_options(keys));
}

template <Tensor (*Apply)(const Tensor&)>
Layer without_keys(Keys&) {
  return std::make_unique<Function>(Apply);
}

struct LayerType {
  std::string_view name;
  Layer (*read)(Keys&);
};

constexpr auto layer_types = std::to_array<LayerType>({
    {"batch_norm", read_batch_norm},
    {"conv2d", read_conv2d},
    {"flatten", without_keys<flatten>},
    {"gelu", without_keys<gelu>},
    {"linear", read_linear},
    {"max_pool2d", read_max_pool2d},
    {"relu", without_keys<relu>},
});

struct JoinType {
  std::string_view name;
  JoinFunction join;
};

constexpr auto join_types = std::to_array<JoinType>({
    {"add", [](const Tensor& a, const Tensor& b) { return a + b; }},
    {"mul", [](const Tensor& a, const Tensor& b) { return a * b; }},
});

}  // namespace

std::unique_ptr<nn::Module> read_layer(std::string_view type, AttributeReader& read,
                                       int64_t outputs) {
  const auto* found = std::ranges::find(layer_types, type, &LayerType::name);
  if (found == layer_types.end()) {
    std::vector<std::string_view> names{"repeat"};
    for (const LayerType& known : layer_types) names.push_back(known.name);
    for (const JoinType& known : join_types) names.push_back(known.name);
    throw AttributeError("type",
                         fmt::format("unknown layer type '{}'{}", type, suggestion(type, names)));
  }
  Keys keys(read, outputs);
  return found->read(keys);
}

JoinFunction join_of(std::string_view type) {
  const auto* found = std::ranges::find(join_types, type, &JoinType::name);
  return found == join_types.end() ? nullptr : found->join;
}

}  // namespace convoy::detail
