// Imports whole ONNX graphs, for the Python tests. One process serves many, since opening a GPU
// takes longer than most of them do. Each line of standard input is a JSON object with the keys
// file, device, mode (run or train) and inputs.
//
// Each input is a serialized TensorProto, and the first is the importer's example. The network is
// saved and loaded again before it runs. Each result goes to INPUT.out as raw row-major bytes.
// Standard output gets a line that describes the network and the results, or has the refusal. With
// `train`, the network is in training mode, and the line has the norm of each parameter's gradient
// for the mean square of the first result.
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "convoy/convoy.hpp"
#include "graph/tensor_data.hpp"
#include "onnx/import/import.hpp"
#include "onnx/read_tensor.hpp"

namespace convoy::test {
namespace {

using namespace detail;
using Json = nlohmann::json;

Tensor read_input(const Path& path, Device device) {
  using onnx::ElementType;
  const std::map<ElementType, DType> dtypes{
      {ElementType::f32, DType::f32}, {ElementType::f64, DType::f64},
      {ElementType::u8, DType::u8},   {ElementType::u16, DType::u16},
      {ElementType::i32, DType::i32}, {ElementType::i64, DType::i64}};
  const onnx::Array array = onnx::importing::TensorReader(".").read(read_file(path)).array;
  return from_row_major_bytes(array.bytes.data(), {dtypes.at(array.type), array.shape}, device);
}

Json write_result(const Path& path, const Tensor& y) {
  std::string bytes(type_of(y).bytes(), '\0');
  to_row_major_bytes(y, bytes.data());
  write_file(path, bytes);
  return {{"dtype", to_string(y.dtype())}, {"shape", y.shape()}};
}

Json describe(const Network& network) {
  Json description{{"parameters", network.trainable()}, {"state", Json::object()}};
  for (const auto& [name, tensor] : network.state()) description["state"][name] = tensor.shape();
  for (const Network::Node& node : network.nodes())
    description["nodes"].push_back({node.op.name(), node.layer});
  return description;
}

Json gradient_norms(nn::Module& network, const Tensor& x) {
  const nn::NamedTensors parameters = network.parameters();
  Tensors tensors;
  for (const nn::NamedTensor& parameter : parameters) tensors.push_back(parameter.tensor);
  const Tensors gradients = grad([&] { return mean(square(network(x))); }, tensors);
  Json norms = Json::object();
  for (size_t i = 0; i < gradients.size(); ++i)
    norms[parameters[i].name] = std::sqrt(sum_squares(gradients[i]).item());
  return norms;
}

Json run_onnx(const Path& path, Device device, bool trains,
              const std::vector<std::string>& inputs) {
  const onnx::File file = onnx::read_onnx(path);
  const Tensor example = read_input(inputs.front(), device);
  Network imported = onnx::import_network(file, {file.inputs.at(0).name, file.outputs.at(0).name},
                                          type_of(example), device);
  const Path saved = inputs.front() + ".safetensors";
  save(saved, imported, example);
  const std::unique_ptr<nn::Module> network = load(saved, device);
  std::filesystem::remove(saved);

  Json report = describe(imported);
  network->set_training(trains);
  if (trains) report["gradients"] = gradient_norms(*network, example);
  for (const std::string& input : inputs) {
    report["results"].push_back(
        write_result(input + ".out", (*network)(read_input(input, device))));
  }
  return report;
}

Json answer(const Json& job) try {
  return run_onnx(job["file"].get<std::string>(),
                  job["device"] == "cuda" ? Device::cuda() : Device::cpu(), job["mode"] == "train",
                  job["inputs"]);
} catch (const std::exception& error) {
  return {{"refusal", error.what()}};
}

}  // namespace
}  // namespace convoy::test

int main() try {
  using nlohmann::json;
  for (std::string line; std::getline(std::cin, line);) {
    const json report = convoy::test::answer(json::parse(line));
    std::cout << report.dump(-1, ' ', false, json::error_handler_t::replace) << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
