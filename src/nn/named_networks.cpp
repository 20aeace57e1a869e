#include "nn/named_networks.hpp"

#include <algorithm>

#include "convoy/layers.hpp"
#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

using namespace nn;

/// A 3x3 convolution that keeps the picture's size, for a batch norm to follow.
Conv2d conv3x3(int64_t channels) { return {channels, 3, {.padding = 1}, Bias::none}; }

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
  net.append(MaxPool2d(3)).append(flatten).append(Linear(outputs, Bias::none));
  return net;
}

struct NamedNetwork {
  std::string_view name;
  std::unique_ptr<Module> (*make)(int64_t outputs);
};

template <auto Build>
std::unique_ptr<Module> on_heap(int64_t outputs) {
  return std::make_unique<decltype(Build(outputs))>(Build(outputs));
}

constexpr auto networks = std::to_array<NamedNetwork>({
    {"mlp", on_heap<mlp>},
    {"lenet", on_heap<lenet>},
    {"small", on_heap<small>},
    {"speednet", on_heap<speednet>},
});

}  // namespace

std::vector<std::string_view> network_names() {
  std::vector<std::string_view> names(networks.size());
  std::ranges::transform(networks, names.begin(), &NamedNetwork::name);
  return names;
}

std::unique_ptr<nn::Module> make_named_network(std::string_view name, int64_t outputs) {
  const auto* found = std::ranges::find(networks, name, &NamedNetwork::name);
  if (found == networks.end()) {
    fail<UsageError>("unknown network '{}'{}", name, suggestion(name, network_names()));
  }
  return found->make(outputs);
}

}  // namespace convoy::detail
