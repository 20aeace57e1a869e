// Exports networks for tests/cli/test_export.py. Beside each NAME.onnx goes NAME.safetensors, with
// inputs x0, x1 and so on, and Convoy's results y0, y1 and so on.
//
//   convoy_export_dump FOLDER
#include <set>

#include "base/errors.hpp"
#include "export/subjects.hpp"
#include "model/safetensors.hpp"
#include "nn/module_state.hpp"
#include "onnx/export/network.hpp"
#include "onnx/writer.hpp"
#include "ops/cases/case.hpp"
#include "ops/registry.hpp"
#include "zoo/networks.hpp"

namespace convoy::test {
namespace {

using namespace detail;

/// Other elements of x, in another shape.
Tensor refilled(const Tensor& x, const Shape& shape) {
  const Array source = Array::of(x);
  size_t next = 0;
  return generate(shape, [&](const Index&) { return source.values[next++ % source.size()]; })
      .to_tensor(x.dtype());
}

/// x, and then inputs with another batch and another picture size, where the file says that it
/// takes them.
Tensors inputs_for(Network& network, const onnx::Port& port, const Tensor& x) {
  const auto is_free = [&](int axis) {
    return axis < x.rank() && std::holds_alternative<std::string>(port.shape->at(axis));
  };
  const auto runs = [&](const Shape& shape) {
    try {
      network.infer_output({x.dtype(), shape}, x.device());
      return true;
    } catch (const ShapeError&) {
      return false;
    }
  };
  Tensors inputs{x};
  if (x.size() == 0) return inputs;
  Shape shape = x.shape();
  if (is_free(0)) {
    shape[0] *= 2;
    inputs.push_back(refilled(x, shape));
  }
  if (is_free(2) && is_free(3)) {
    const Shape odd{x.dim(0), x.dim(1), x.dim(2) + 3, x.dim(3) + 5};
    const Shape doubled{x.dim(0), x.dim(1), x.dim(2) * 2, x.dim(3) * 2};
    inputs.push_back(refilled(x, runs(odd) ? odd : doubled));
  }
  return inputs;
}

/// With nothing around it. The input is like `example`, except that its batch, height and width
/// are free where the network allows that.
onnx::File export_network(Network& network, const TensorType& example) {
  using namespace onnx;
  const TensorType result = network.infer_output(example, device_holding(network));
  GraphBuilder graph;
  graph.publish(input_name, normalized_name);
  exporting::write_network(graph, network, example);
  graph.publish(raw_output_name, output_name);
  const auto is_free = [&](int axis) {
    return exporting::result_when_doubled(network, example, axis).has_value();
  };
  return std::move(graph).finish({input_name, GraphBuilder::element_type(example.dtype),
                                  exporting::input_dimensions(example, is_free)},
                                 {output_name, GraphBuilder::element_type(result.dtype),
                                  std::vector<Dimension>(result.rank(), std::string())});
}

void dump_network(const Path& folder, const std::string& name, Network network, const Tensor& x) {
  network.set_training(false);
  std::filesystem::create_directories(folder);
  const onnx::File exported = export_network(network, {x.dtype(), x.shape()});
  onnx::write_onnx(folder / (name + ".onnx"), exported);

  TensorFile file;
  for (int i = 0; const Tensor& input : inputs_for(network, exported.inputs.front(), x)) {
    file.tensors.push_back({fmt::format("x{}", i), input});
    file.tensors.push_back({fmt::format("y{}", i++), network(input)});
  }
  std::set<std::string_view> operators;
  for (const Network::Node& node : network.nodes()) operators.insert(node.op.name());
  file.metadata["operators"] = fmt::to_string(fmt::join(operators, " "));
  write_safetensors(folder / (name + ".safetensors"), file);
}

Network recorded(const std::function<Tensor(const Tensor&)>& function, const Tensor& x) {
  nn::Function module(function);
  return Network::record(module, {x.dtype(), x.shape()}, x.device());
}

void dump_subjects(const Path& folder, const Subjects& subjects) {
  for (const Subject& subject : subjects) {
    const Tensor x = randn(subject.shape);
    dump_network(folder, subject.name, recorded(subject.run, x), x);
  }
}

/// Each case that a model can hold, as a network of its first input.
void dump_operator_cases(const Path& folder) {
  const Target target{"export", Device::cpu(), DType::f32};
  for (const Case& tested : all_cases()) {
    Tensors operands = to_tensors(tested, draw_inputs(tested, target), target);
    const Tensor first = operands.front();
    const auto run = [&](const Tensor& x) {
      operands.front() = x;
      return tested.run(operands);
    };
    std::optional<Network> network;
    try {
      network.emplace(recorded(run, first));
    } catch (const Error&) {
      continue;  // tests/ops/storage_test.cpp checks why
    }
    dump_network(folder, tested.name, std::move(*network), first);
  }
}

void dump_named_networks(const Path& folder) {
  const std::map<std::string_view, int64_t> sides{{"alexnet", 67}, {"espcn", 12}, {"unet", 16}};
  // The other sizes of these have the same layers.
  const std::set<std::string_view> backbones{
      "resnet18",        "resnet50",     "mobilenetv3_small_100", "mobilenetv4_conv_small",
      "efficientnet_b0", "convnext_atto"};
  for (const std::string_view name : network_names()) {
    if (backbone_called(name) && !backbones.contains(name)) continue;
    const int64_t side = sides.contains(name) ? sides.at(name) : 32;
    const Tensor x = randn({1, 3, side, side});
    const auto module = make_named_network(name, 3);
    Network network = Network::record(*module, {x.dtype(), x.shape()}, x.device());
    // Fresh biases and batch norms do next to nothing, which would hide a mix-up among them.
    for (const auto& [key, tensor] : network.state()) {
      if (tensor.rank() == 1) tensor.assign(tensor + 0.5 * tanh(randn(tensor.shape())));
    }
    dump_network(folder, std::string(name), std::move(network), x);
  }
}

}  // namespace
}  // namespace convoy::test

int main(int argc, char** argv) try {
  using namespace convoy;
  if (argc != 2) detail::fail("usage: convoy_export_dump FOLDER");
  const detail::Path folder = argv[1];
  seed(1);
  test::dump_operator_cases(folder / "operators");
  test::dump_subjects(folder / "rules", test::subjects_for_each_rule());
  test::dump_subjects(folder / "random", test::random_subjects());
  test::dump_named_networks(folder / "networks");
  detail::write_file(folder / "stored_operators",
                     fmt::to_string(fmt::join(detail::stored_op_names(), " ")));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
