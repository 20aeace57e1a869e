// Writes Convoy's results, with all that it takes to repeat them, for tests/peer to compare.
//
//   convoy_peer_dump FOLDER DEVICE FASHION_MNIST
#include "base/errors.hpp"
#include "data/layouts/source.hpp"
#include "data/scaling.hpp"
#include "model/safetensors.hpp"
#include "ops/cases/case.hpp"
#include "zoo/networks.hpp"

namespace convoy::test {
namespace {

using namespace detail;

void dump_cases(const Path& path, Device device) {
  const Target target{"peer", device, DType::f64};
  TensorFile file;
  for (const Case& tested : all_cases()) {
    if (tested.torch.empty()) continue;
    const auto add = [&](const std::string& key, const Tensor& tensor) {
      file.tensors.push_back({tested.name + "/" + key, tensor});
    };
    file.metadata[tested.name] = tested.torch;
    const Arrays inputs = draw_inputs(tested, target);
    const Arrays results = run_case(tested, inputs, target, false);
    add("result", results.front().to_tensor(DType::f64));
    add("upstream", upstream_for(results.front().shape).to_tensor(DType::f64));
    auto gradient = results.begin() + 1;
    for (size_t i = 0; const Tensor& input : to_tensors(tested, inputs, target)) {
      const std::string letter(1, static_cast<char>('a' + i));
      add("input/" + letter, input);
      if (tested.inputs[i++].has_gradient)
        add("gradient/" + letter, (gradient++)->to_tensor(DType::f64));
    }
  }
  write_safetensors(path, file);
}

void dump_networks(const Path& folder, Device device) {
  const std::vector<std::tuple<std::string, Shape, int64_t>> networks{
      {"mlp", {2, 1, 28, 28}, 10},         {"lenet", {2, 1, 28, 28}, 10},
      {"small", {2, 1, 28, 28}, 10},       {"speednet", {2, 3, 32, 32}, 10},
      {"espcn", {2, 3, 16, 16}, 3},        {"unet", {2, 1, 24, 16}, 2},
      {"alexnet", {2, 3, 227, 227}, 1000}, {"resnet18", {4, 3, 64, 64}, 1000},
      {"resnet50", {4, 3, 64, 64}, 1000}};
  for (const auto& [name, shape, outputs] : networks) {
    const auto network = make_named_network(name, outputs);
    const Tensor x = randn(shape, DType::f32, device);
    (*network)(x);  // moves the running statistics off their initial values
    network->set_training(false);
    TensorFile file{{{"x", x}, {"y", (*network)(x)}}};
    for (const auto& [key, tensor] : network->state())
      file.tensors.push_back({"state/" + key, tensor});
    write_safetensors(folder / (name + ".safetensors"), file);
  }
}

void dump_training(const Path& path, Device device, const Samples& samples, DType dtype,
                   int64_t steps) {
  constexpr int64_t batch = 64;
  const auto normalize = Scaling{{0.286}, {0.353}}.normalizer(device);
  const auto network = make_named_network("small", 10);
  optim::Optimizer optimizer(*network, optim::Sgd{.rate = 0.01, .momentum = 0.9});
  const auto step = compile([&](const Tensor& x, const Tensor& labels) {
    Tensor loss = softmax_cross_entropy((*network)(x), labels);
    optimizer.minimize(loss);
    return loss;
  });
  const Tensor pictures = samples.pictures.whole_array().to(device);
  const Tensor all_labels = Tensor::from_values({samples.count()}, samples.labels.indices, device);
  TensorFile file;
  const auto add_state = [&](const std::string& when) {
    for (const auto& [name, tensor] : network->state())
      file.tensors.push_back({when + name, tensor.clone()});
  };

  for (int64_t i = 0; i < steps; ++i) {
    const Tensor x = normalize(slice(pictures, 0, i * batch, (i + 1) * batch)).to(dtype);
    const Tensor labels = slice(all_labels, 0, i * batch, (i + 1) * batch);
    if (i == 0) {
      network->set_training(false);
      (*network)(x);  // makes the weights
      network->set_training(true);
      add_state("before/");
    }
    file.tensors.insert(file.tensors.end(), {{fmt::format("x/{}", i), x},
                                             {fmt::format("labels/{}", i), labels},
                                             {fmt::format("loss/{}", i), step(x, labels)}});
  }
  add_state("after/");
  write_safetensors(path, file);
}

}  // namespace
}  // namespace convoy::test

int main(int argc, char** argv) try {
  using namespace convoy;
  if (argc != 4) detail::fail("usage: convoy_peer_dump FOLDER DEVICE FASHION_MNIST");
  const detail::Path folder = argv[1];
  const Device device = Device::parse(argv[2]);
  const detail::Samples samples = detail::DataSource(argv[3]).load(detail::Part::test, {});
  test::dump_cases(folder / "cases.safetensors", device);
  test::dump_networks(folder, device);
  test::dump_training(folder / "small_f64.safetensors", device, samples, DType::f64, 20);
  test::dump_training(folder / "small_f32.safetensors", device, samples, DType::f32, 3);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
