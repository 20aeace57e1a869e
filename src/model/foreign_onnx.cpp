#include "model/foreign_onnx.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "nn/analysis/head.hpp"
#include "nn/analysis/result_kind.hpp"
#include "nn/analysis/sample_mixing.hpp"
#include "onnx/elements.hpp"
#include "onnx/import/graph.hpp"
#include "onnx/import/import.hpp"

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

/// Integers are the pixels' own levels.
void scale_for_integers(Scaling& scaling, onnx::ElementType type) {
  const double white = type == onnx::ElementType::u16 ? 65535 : 255;
  std::ranges::fill(scaling.deviation, 1 / white);
  if (type == onnx::ElementType::i8) std::ranges::fill(scaling.mean, 128 / white);
}

/// A result in 16-bit floats keeps its digits, so that the operator before the cast shows what it
/// is.
void skip_last_rounding(onnx::File& file) {
  onnx::Port& result = file.outputs.front();
  if (result.type != onnx::ElementType::f16 && result.type != onnx::ElementType::bf16) return;
  for (onnx::Node& node : file.nodes) {
    if (node.op == "Cast" && node.outputs == std::vector{result.name})
      node.attributes["to"] = static_cast<int64_t>(onnx::ElementType::f32);
  }
}

/// Such a node normalizes by its batch, and a model's answers use the running statistics. One that
/// standardizes a weight is computed as it stands.
void refuse_batch_norm_in_training(const onnx::File& file) {
  std::set<std::string_view> weights;
  for (const auto& entry : file.initializers) weights.insert(entry.first);
  for (const onnx::Node& node : file.nodes) {
    const bool has_weight = !node.inputs.empty() && weights.contains(node.inputs.front());
    if (node.op == "Constant" || (has_weight && (node.op == "Identity" || node.op == "Reshape")))
      weights.insert(node.outputs.begin(), node.outputs.end());
    if (node.op != "BatchNormalization") continue;
    const auto mode = node.attributes.find("training_mode");
    const auto* trains =
        mode == node.attributes.end() ? nullptr : std::get_if<int64_t>(&mode->second);
    if (trains ? *trains != 0 && !has_weight : node.outputs.size() > 1) {
      fail("{} is in training mode; export the network in evaluation mode",
           onnx::importing::node_label(node));
    }
  }
}

/// A picture's answer must not depend on which others it is predicted with.
void keep_samples_apart(Model& model, int64_t declared_batch, Device device) {
  if (declared_batch == 0)
    onnx::isolate_samples_that_could_mix(*model.network, model.input_type(1), device);
  if (declared_batch <= 1) return;
  const Graph graph = model.network->graph_for(model.input_type(declared_batch), device);
  if (keeps_samples_apart(graph, {graph.inputs().front()})) return;
  fail("the pictures in its batch of {} could mix; export it with a batch of 1", declared_batch);
}

void append(Model& model, Device device, const TensorFunction& last) {
  Network& network = *model.network;
  const std::string layer = network.nodes().empty() ? "" : network.nodes().back().layer;
  network =
      Network::record(network, model.input_type(1), device, [&](const Tensor&, const Tensor& y) {
        const LayerScope scope(layer);
        return last(y);
      });
}

/// Of two samples. A picture of one pixel becomes a row.
Shape settle_result(Model& model, Device device) {
  const TensorType result = model.network->infer_output(model.input_type(2), device);
  if (!is_float(result.dtype))
    fail("its result, {}, is integers; export it so that it ends in scores or numbers", result);
  if ((result.rank() != 2 && result.rank() != 4) || result.dim(0) != 2) {
    fail("its result, {}, is neither a row nor a picture for each input", to_string(result.shape));
  }
  if (result.dtype != DType::f32)
    append(model, device, [](const Tensor& y) { return y.to(DType::f32); });
  if (result.rank() == 2 || result.dim(2) * result.dim(3) > 1) return result.shape;
  append(model, device, [](const Tensor& y) { return flatten(y); });
  return {result.dim(0), result.dim(1)};
}

/// The result's name may settle what the operators leave open.
ResultKind kind_of_result(const Model& model, const std::string& name, Device device) {
  const ResultKind kind = result_kind_of(model.network->graph_for(model.input_type(1), device));
  const auto says = [lower = lower_case(name)](std::string_view word) {
    return lower.find(word) != std::string::npos;
  };
  if (says("logit")) return kind == ResultKind::numbers ? ResultKind::logits : kind;
  constexpr std::array no_classes{"embed", "feat",  "descriptor", "latent",  "regress",
                                  "box",   "coord", "landmark",   "keypoint"};
  const bool has_no_classes = std::ranges::any_of(no_classes, says);
  return has_no_classes && kind == ResultKind::logits ? ResultKind::numbers : kind;
}

/// What is not plainly the scores of classes is given as it is, by a task that has no classes.
Task task_suggested_by(const Shape& input, const Shape& result, ResultKind kind,
                       FinalActivation activation) {
  const bool has_scores = result[1] == 1
                              ? activation == FinalActivation::sigmoid
                              : kind == ResultKind::logits || kind == ResultKind::distribution;
  if (result.size() == 2) return has_scores ? Task::classify : Task::regress;
  const bool is_like_input = result[1] == input[1];
  const bool is_normalized =
      kind == ResultKind::distribution || activation == FinalActivation::softmax;
  if (has_scores && (is_normalized || !is_like_input)) return Task::segment;
  return is_like_input && result[2] > input[2] ? Task::upscale : Task::translate;
}

Tensor finite_log(const Tensor& probabilities) {
  return log(clamp(probabilities, std::numeric_limits<float>::min(), INFINITY));
}

/// Has the network give the logits whose softmax is the file's probabilities.
void end_in_logits(Model& model, int64_t outputs, ResultKind kind, Device device) {
  const FinalActivation activation = final_activation_of(*model.network);
  const bool is_over_classes = kind == ResultKind::distribution || kind == ResultKind::logits;
  if (activation == FinalActivation::sigmoid ||
      (activation == FinalActivation::softmax && is_over_classes)) {
    drop_final_activation(*model.network);
  } else if (kind == ResultKind::distribution || kind == ResultKind::probabilities) {
    append(model, device, [&](const Tensor& p) {
      return outputs > 1 ? finite_log(p) : finite_log(p) - finite_log(1 - p);
    });
  }
  // The softmax of 0 and z is the sigmoid of z.
  if (outputs == 1)
    append(model, device, [](const Tensor& z) { return concat({full_like(z, 0), z}); });
}

void number_classes(Model& model, int64_t outputs) {
  model.names = numbered_classes(std::max<int64_t>(outputs, 2));
  if (model.task != Task::segment) return;
  model.masks.values.resize(model.names.size());
  std::iota(model.masks.values.begin(), model.masks.values.end(), 0);
}

void describe_result(Model& model, const std::string& name, const ModelOverrides& overrides,
                     Device device) {
  const Shape input = model.input_type(2).shape;
  const Shape result = settle_result(model, device);
  limits::outputs.require(result[1]);
  const ResultKind kind = kind_of_result(model, name, device);
  model.task = overrides.task.value_or(
      task_suggested_by(input, result, kind, final_activation_of(*model.network)));
  // Whoever names classes has said that there are some.
  if (!overrides.task && overrides.classes)
    model.task = result.size() == 2 ? Task::classify : Task::segment;
  if (kind == ResultKind::labels && model.task != Task::regress)
    fail("its result is the numbers of classes; export it without its last ArgMax");
  if (model.task == Task::regress) model.names = numbered_classes(result[1]);
  if (has_classes(model.task)) {
    end_in_logits(model, result[1], kind, device);
    number_classes(model, result[1]);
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
  if (!overrides.is_for_training) refuse_batch_norm_in_training(file);
  skip_last_rounding(file);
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
  const onnx::ElementType type = file.inputs.front().type;
  const bool takes_bytes = type == onnx::ElementType::u8;
  const bool takes_integers = onnx::importing::is_integer(type);
  if (takes_integers) scale_for_integers(model.preprocessing.scaling, type);
  model.preprocessing.validate();
  model.network = std::make_shared<Network>(import_whole(file, input, device));
  keep_samples_apart(model, input[0], device);
  describe_result(model, file.outputs.front().name, overrides, device);

  const auto warn = [&](bool is_guessed, const std::string& guess) {
    if (is_guessed) warnings.push_back("the ONNX file " + guess);
  };
  warn(!overrides.input.mean && !overrides.input.deviation && !takes_bytes,
       fmt::format("gives no normalization, so it gets {}; give --mean and --deviation",
                   takes_integers ? "the pixels' levels" : "pixels from 0 to 1"));
  warn(is_size_free && !overrides.input.size && model.preprocessing.fit,
       fmt::format("gives no size, so it is {}; give --size", usual_side));
  warn(!overrides.task && !overrides.classes && answers_by_pixel(model.task),
       fmt::format("gives no task, so it is taken to be {}; give --task", to_string(model.task)));
  warn(!overrides.task && model.task == Task::regress && model.outputs() > 1,
       "ends in neither plain logits nor probabilities that sum to 1, so its numbers are given as "
       "they are; if the highest names the class, give --task classify");
  warn(file.outputs.size() > 1, "has several outputs, and the first is used");
  return model;
}

Network network_of_foreign(const onnx::File& file, Device device) {
  Shape example = declared_input(file);
  std::replace(example.begin() + 1, example.end(), int64_t{0}, usual_side);
  return import_whole(file, example, device);
}

}  // namespace convoy::detail
