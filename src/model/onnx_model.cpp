#include "model/onnx_model.hpp"

#include <algorithm>
#include <numeric>

#include "graph/errors.hpp"
#include "model/model_file.hpp"
#include "model/onnx/import.hpp"

namespace convoy::detail {
namespace {

/// Most networks that leave their size free were trained at this one.
constexpr int64_t usual_side = 224;

/// Other tools may keep the metadata and rename the tensors.
bool is_own_export(const onnx::File& file) {
  const auto defines = [&](std::string_view name) {
    return std::ranges::any_of(file.nodes, [&](const onnx::Node& node) {
      return std::ranges::count(node.outputs, name) > 0;
    });
  };
  return file.metadata.contains("convoy.version") && defines(onnx::normalized_name) &&
         defines(onnx::raw_output_name);
}

Model model_of_own_export(const onnx::File& file, Device device) {
  Model model = model_described_by(file.metadata);
  model.network = std::make_shared<Network>(onnx::import_network(
      file, {onnx::normalized_name, onnx::raw_output_name}, model.input_type(2), device));
  return model;
}

/// With 0 for each free size.
Shape declared_input(const onnx::File& file) {
  if (file.inputs.size() != 1 || file.outputs.empty()) {
    fail("a model takes one input and gives a result, and this graph has {} and {}",
         counted(std::ssize(file.inputs), "input"), counted(std::ssize(file.outputs), "output"));
  }
  const onnx::Port& input = file.inputs.front();
  if (!input.shape || input.shape->empty()) fail("its input, '{}', has no shape", input.name);
  Shape shape;
  for (const onnx::Dimension& dimension : *input.shape) {
    const auto* size = std::get_if<int64_t>(&dimension);
    shape.push_back(size ? std::max<int64_t>(*size, 0) : 0);
  }
  return shape;
}

Network import_whole(const onnx::File& file, Shape example, Device device) {
  if (example[0] == 0) example[0] = 2;
  return onnx::import_network(file, {file.inputs.front().name, file.outputs.front().name},
                              {DType::f32, example}, device);
}

bool is_channels_last(const Shape& input) {
  const auto may_be_channels = [](int64_t size) { return size >= 1 && size <= 4; };
  return may_be_channels(input[3]) && !may_be_channels(input[1]);
}

/// Has a graph in Keras's order of axes take, and give, pictures in Convoy's.
void put_channels_first(onnx::File& file) {
  const auto transpose = [](std::string from, std::string to, std::vector<int64_t> order) {
    return onnx::Node{
        "Transpose", {std::move(from)}, {std::move(to)}, {{"perm", std::move(order)}}};
  };
  std::string& first = file.inputs.front().name;
  file.nodes.insert(file.nodes.begin(), transpose(first + "/nchw", first, {0, 2, 3, 1}));
  first += "/nchw";
  std::vector<onnx::Dimension>& declared = *file.inputs.front().shape;
  std::rotate(declared.begin() + 1, declared.begin() + 3, declared.end());
  onnx::Port& last = file.outputs.front();
  if (!last.shape || last.shape->size() != 4) return;
  file.nodes.push_back(transpose(last.name, last.name + "/nchw", {0, 3, 1, 2}));
  last = {last.name + "/nchw", last.type};
}

Task task_suggested_by(const Shape& input, const Shape& result) {
  if (result.size() == 2) return result[1] > 1 ? Task::classify : Task::regress;
  if (result[1] == input[1]) return result[2] > input[2] ? Task::upscale : Task::translate;
  return result[1] > 1 ? Task::segment : Task::translate;
}

Scaling no_scaling(int64_t channels) {
  return {std::vector(channels, 0.0), std::vector(channels, 1.0)};
}

void describe_result(Model& model, const std::optional<Task>& stated, Device device) {
  const TensorType input = model.input_type(2);
  const Shape result = model.network->infer_output(input, device).shape;
  if (result.size() != 2 && result.size() != 4)
    fail("its result, {}, is neither a row nor a picture for each input", to_string(result));
  model.task = stated.value_or(task_suggested_by(input.shape, result));
  const int64_t outputs = result[1];
  if (has_classes(model.task) || model.task == Task::regress)
    model.names = numbered_classes(outputs);
  if (has_classes(model.task)) {
    model.network->expose_logits();
  } else {
    model.output_scaling = no_scaling(outputs);
  }
  if (model.task == Task::segment) {
    model.masks.values.resize(outputs);
    std::iota(model.masks.values.begin(), model.masks.values.end(), 0);
  }
  if (!answers_by_pixel(model.task)) return;
  model.preprocessing.fit.reset();
  if (result.size() == 4) model.picture.scale = std::max<int64_t>(result[2] / input.dim(2), 1);
}

Model model_of_foreign(onnx::File file, const ModelOverrides& overrides, Device device,
                       Warnings& warnings) {
  Shape input = declared_input(file);
  if (input.size() != 4) fail("its input has {} axes, and pictures have four", input.size());
  if (is_channels_last(input)) put_channels_first(file);
  input = declared_input(file);
  if (input[1] == 0) input[1] = 3;
  const bool is_size_free = input[2] == 0 || input[3] == 0;
  for (const int axis : {2, 3}) {
    if (input[axis] == 0) input[axis] = overrides.size ? overrides.size->at(axis - 2) : usual_side;
  }
  Model model{
      .preprocessing = {.channels = input[1], .size = {input[2], input[3]}, .fit = Fit::stretch}};
  constexpr int64_t most_channels = 1 << 12;
  if (input[1] > most_channels) fail("its pictures have {} channels", input[1]);
  model.preprocessing.scaling = no_scaling(input[1]);
  model.preprocessing.validate();
  model.network = std::make_shared<Network>(import_whole(file, input, device));
  describe_result(model, overrides.task, device);

  if (!overrides.mean && !overrides.deviation) {
    warnings.emplace_back(
        "the ONNX file does not say how its pictures are normalized, so it gets pixels from 0 to "
        "1; "
        "give --mean and --deviation");
  }
  if (is_size_free && !overrides.size && model.preprocessing.fit)
    warnings.push_back(
        fmt::format("the ONNX file gives no size, so it is {}; give --size", usual_side));
  if (!overrides.task && answers_by_pixel(model.task)) {
    warnings.push_back(fmt::format(
        "the ONNX file's task is taken to be {}; give --task for another", to_string(model.task)));
  }
  return model;
}

/// Reads a file and interprets it, with its name in any error.
auto interpret_onnx(const Path& path, const auto& read) {
  onnx::File file = onnx::read_onnx(path);
  try {
    return read(std::move(file));
  } catch (const Error& error) {
    fail("cannot use {}: {}", path.string(), error.what());
  }
}

}  // namespace

Model load_onnx_model(const Path& path, const ModelOverrides& overrides, Device device,
                      Warnings& warnings) {
  return interpret_onnx(path, [&](onnx::File file) {
    Model model = is_own_export(file)
                      ? model_of_own_export(file, device)
                      : model_of_foreign(std::move(file), overrides, device, warnings);
    model.network->set_training(false);
    return model;
  });
}

Network load_onnx_network(const Path& path, Device device) {
  Network network = interpret_onnx(path, [&](const onnx::File& file) {
    if (is_own_export(file)) return std::move(*model_of_own_export(file, device).network);
    Shape example = declared_input(file);
    std::replace(example.begin() + 1, example.end(), int64_t{0}, usual_side);
    return import_whole(file, example, device);
  });
  network.set_training(false);
  return network;
}

}  // namespace convoy::detail
