#include "zoo/networks.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "convoy/layers.hpp"
#include "zoo/backbone.hpp"
#include "zoo/named_weights.hpp"
#include "zoo/picture_networks.hpp"

namespace convoy::detail {
namespace {

using namespace nn;

/// A 3x3 convolution that keeps the picture's size, for a batch norm to follow.
Conv2d conv3x3(int64_t channels) { return {channels, 3, {.padding = 1}, {.bias = false}}; }

Sequential mlp(int64_t outputs) {
  return Sequential(flatten, Linear(300), relu, Linear(100), relu, Linear(outputs));
}

Sequential lenet(int64_t outputs) {
  return Sequential(Conv2d(6, 5), relu, MaxPool2d(2),   //
                    Conv2d(16, 5), relu, MaxPool2d(2),  //
                    flatten, Linear(120), relu, Linear(84), relu, Linear(outputs));
}

Sequential small(int64_t outputs) {
  return Sequential(conv3x3(32), BatchNorm(), relu, MaxPool2d(2),  //
                    conv3x3(64), BatchNorm(), relu, MaxPool2d(2),  //
                    flatten, Linear(128), relu, Linear(outputs));
}

/// The shape of the CIFAR-10 speedrun networks.
Sequential speednet(int64_t outputs) {
  Sequential net(Conv2d(24, 2), gelu);
  for (const int64_t channels : {64, 256, 256}) {
    net.append(conv3x3(channels)).append(MaxPool2d(2)).append(BatchNorm()).append(gelu);
    net.append(conv3x3(channels)).append(BatchNorm()).append(gelu);
  }
  net.append(MaxPool2d(3)).append(flatten).append(Linear(outputs, {.bias = false}));
  return net;
}

/// The two-tower network of 2012: grouped convolutions, and response normalization in each tower.
Sequential alexnet(int64_t outputs) {
  const auto normalize = [](const Tensor& x) { return local_response_norm(x, {.partitions = 2}); };
  const auto pool = [](const Tensor& x) { return max_pool2d(x, 3, {.stride = 2}); };
  return Sequential(Conv2d(96, 11, {.stride = 4}), relu, normalize, pool,                //
                    Conv2d(256, 5, {.padding = 2, .groups = 2}), relu, normalize, pool,  //
                    Conv2d(384, 3, {.padding = 1}), relu,                                //
                    Conv2d(384, 3, {.padding = 1, .groups = 2}), relu,                   //
                    Conv2d(256, 3, {.padding = 1, .groups = 2}), relu, pool, flatten,    //
                    Dropout(), Linear(4096), relu, Dropout(), Linear(4096), relu, Linear(outputs));
}

struct NamedNetwork {
  std::string_view name;
  std::unique_ptr<Module> (*make)(int64_t outputs, const NetworkOptions& options);
};

template <auto Build>
std::unique_ptr<Module> on_heap(int64_t outputs, const NetworkOptions& /*options*/) {
  return std::make_unique<Sequential>(Build(outputs));
}

constexpr auto networks = std::to_array<NamedNetwork>({
    {"mlp", on_heap<mlp>},
    {"lenet", on_heap<lenet>},
    {"small", on_heap<small>},
    {"speednet", on_heap<speednet>},
    {"alexnet", on_heap<alexnet>},
    {"espcn", make_espcn},
    {"edsr", make_edsr},
    {"unet", make_unet},
    {"autoencoder", make_autoencoder},
});

}  // namespace

std::vector<std::string_view> network_names() {
  std::vector<std::string_view> names(networks.size());
  std::ranges::transform(networks, names.begin(), &NamedNetwork::name);
  for (const Architecture& backbone : architectures()) names.emplace_back(backbone.name);
  return names;
}

const Architecture* backbone_called(std::string_view name) {
  const NamedWeights* weights = weights_called(name);
  return architecture_called(weights ? weights->architecture() : name);
}

std::unique_ptr<nn::Module> make_named_network(std::string_view name, int64_t outputs,
                                               const NetworkOptions& options) {
  if (const Architecture* backbone = backbone_called(name))
    return std::make_unique<Backbone>(backbone->make(outputs));
  const auto* found = std::ranges::find(networks, name, &NamedNetwork::name);
  if (found == networks.end()) {
    fail<UsageError>("unknown network '{}'{}", name, suggestion(name, network_names()));
  }
  return found->make(outputs, options);
}

}  // namespace convoy::detail
