#include "model/foreign_onnx.hpp"

#include <algorithm>
#include <numeric>

#include "convoy/ops.hpp"
#include "graph/errors.hpp"
#include "graph/limits.hpp"
#include "model/head.hpp"
#include "model/onnx/import.hpp"

namespace convoy::detail {
namespace {

/// Most networks that leave their size free were trained at this one.
constexpr int64_t usual_side = 224;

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

Scaling no_scaling(int64_t channels) {
  return {std::vector(channels, 0.0), std::vector(channels, 1.0)};
}

Task task_suggested_by(const Shape& input, const Shape& result, Ending ending) {
  if (result.size() == 2)
    return result[1] > 1 || ending == Ending::sigmoid ? Task::classify : Task::regress;
  if (ending == Ending::softmax) return Task::segment;
  if (result[1] == input[1]) return result[2] > input[2] ? Task::upscale : Task::translate;
  return result[1] > 1 || ending == Ending::sigmoid ? Task::segment : Task::translate;
}

/// Of two samples. A picture of one pixel becomes a row.
Shape settle_result(Model& model, Device device) {
  const TensorType input = model.input_type(2);
  Shape result = model.network->infer_output(input, device).shape;
  if (result.size() != 2 && result.size() != 4)
    fail("its result, {}, is neither a row nor a picture for each input", to_string(result));
  if (result.size() == 2 || result[2] * result[3] > 1) return result;
  *model.network = Network::record(*model.network, input, device,
                                   [](const Tensor&, const Tensor& y) { return flatten(y); });
  return {result[0], result[1]};
}

void describe_classes(Model& model, int64_t outputs, Warnings& warnings) {
  if (outputs > 1 && ending_of(*model.network) == Ending::sigmoid) {
    warnings.emplace_back(
        "the ONNX file ends in a sigmoid; the classes keep their order, but a softmax scores them");
  }
  drop_ending(*model.network);
  if (outputs == 1) add_zero_logit(*model.network);
  model.names = numbered_classes(std::max<int64_t>(outputs, 2));
  if (model.task != Task::segment) return;
  model.masks.values.resize(model.names.size());
  std::iota(model.masks.values.begin(), model.masks.values.end(), 0);
}

void describe_result(Model& model, const ModelOverrides& overrides, Device device,
                     Warnings& warnings) {
  const Shape input = model.input_type(2).shape;
  const Shape result = settle_result(model, device);
  limits::outputs.require(result[1]);
  model.task = overrides.task.value_or(task_suggested_by(input, result, ending_of(*model.network)));
  if (model.task == Task::regress) model.names = numbered_classes(result[1]);
  if (has_classes(model.task)) {
    describe_classes(model, result[1], warnings);
  } else {
    model.output_scaling = no_scaling(result[1]);
  }
  if (!answers_by_pixel(model.task)) return;
  model.preprocessing.fit.reset();
  if (result.size() == 4) model.picture.scale = std::max<int64_t>(result[2] / input[2], 1);
  if (model.task == Task::segment || result[1] != input[1]) return;
  // A network that gives pictures like its input's most often gives them in the same units.
  ModelOverrides{.input = {.mean = overrides.input.mean, .deviation = overrides.input.deviation}}
      .apply_to(model);
  model.output_scaling = model.preprocessing.scaling;
}

}  // namespace

Model model_of_foreign(onnx::File file, const ModelOverrides& overrides, Device device,
                       Warnings& warnings) {
  Shape input = declared_input(file);
  if (input.size() != 4) fail("its input has {} axes, and pictures have four", input.size());
  if (is_channels_last(input)) put_channels_first(file);
  input = declared_input(file);
  if (input[1] == 0) input[1] = 3;
  constexpr int64_t most_channels = 1 << 12;
  if (input[1] > most_channels) fail("its pictures have {} channels", input[1]);
  const bool is_size_free = input[2] == 0 || input[3] == 0;
  for (const int axis : {2, 3}) {
    if (input[axis] == 0)
      input[axis] = overrides.input.size ? overrides.input.size->at(axis - 2) : usual_side;
  }
  Model model{
      .preprocessing = {input[1], {input[2], input[3]}, Fit::stretch, no_scaling(input[1])}};
  const bool takes_bytes = file.inputs.front().type == onnx::ElementType::u8;
  if (takes_bytes) model.preprocessing.scaling.deviation.assign(input[1], 1.0 / 255);
  model.preprocessing.validate();
  model.network = std::make_shared<Network>(import_whole(file, input, device));
  describe_result(model, overrides, device, warnings);

  const auto warn = [&](bool is_guessed, const std::string& guess) {
    if (is_guessed) warnings.push_back("the ONNX file " + guess);
  };
  warn(!overrides.input.mean && !overrides.input.deviation && !takes_bytes,
       "gives no normalization, so it gets pixels from 0 to 1; give --mean and --deviation");
  warn(is_size_free && !overrides.input.size && model.preprocessing.fit,
       fmt::format("gives no size, so it is {}; give --size", usual_side));
  warn(!overrides.task && answers_by_pixel(model.task),
       fmt::format("gives no task, so it is taken to be {}; give --task", to_string(model.task)));
  warn(file.outputs.size() > 1, "has several outputs, and the first is used");
  return model;
}

Network network_of_foreign(const onnx::File& file, Device device) {
  Shape example = declared_input(file);
  std::replace(example.begin() + 1, example.end(), int64_t{0}, usual_side);
  return import_whole(file, example, device);
}

}  // namespace convoy::detail
