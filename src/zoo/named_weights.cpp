#include "zoo/named_weights.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

constexpr auto published = std::to_array<NamedWeights>({
    {"resnet18.a1_in1k", 46'807'446,
     "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612", 0.95},
    {"resnet34.a1_in1k", 87'278'522,
     "829a220f9529d2b1ffdc8719d3273463001e0daf411eaf1916865d9db62c0ed2", 0.95},
    {"resnet50.a1_in1k", 102'469'840,
     "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb", 0.95},
    {"mobilenetv3_small_100.lamb_in1k", 10'241'912,
     "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697", 0.875},
    {"mobilenetv3_large_100.ra_in1k", 22'058'321,
     "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85", 0.875},
    {"mobilenetv4_conv_small.e2400_r224_in1k", 15'223'016,
     "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4", 0.875},
    {"efficientnet_b0.ra_in1k", 21'355'344,
     "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd", 0.875},
    {"convnext_atto.d2_in1k", 14'794'436,
     "0f70bc49f1896c8c15af857d2d1d418abfaf097a62b4e29a35e6e65b752f5953", 0.875},
    {"convnext_tiny.fb_in22k_ft_in1k", 114'374'272,
     "77b619e187de71bce58721689da0c009e84cc20677293d7d43105307e34d868a", 0.875},
});

}  // namespace

std::span<const NamedWeights> named_weights() { return published; }

const NamedWeights* weights_called(std::string_view name) {
  const auto* found = std::ranges::find(published, name, &NamedWeights::name);
  return found == published.end() ? nullptr : found;
}

std::string explain_unknown_weights(std::string_view name) {
  std::vector<std::string_view> names(published.size());
  std::ranges::transform(published, names.begin(), &NamedWeights::name);
  const auto* of_network = std::ranges::find(published, name, &NamedWeights::architecture);
  return fmt::format("'{}' is neither the name of pretrained weights nor a file{}", name,
                     suggestion(of_network == published.end() ? name : of_network->name, names));
}

}  // namespace convoy::detail
