#include "model/foreign_onnx.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "convoy/ops.hpp"
#include "model/foreign_result.hpp"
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

/// Has a graph in Keras's order of axes take pictures in Convoy's.
void put_channels_first(onnx::File& file) {
  std::string& first = file.inputs.front().name;
  file.nodes.insert(
      file.nodes.begin(),
      onnx::Node{"Transpose", {first + "/nchw"}, {first}, {{"perm", Shape{0, 2, 3, 1}}}});
  first += "/nchw";
  std::vector<onnx::Dimension>& declared = *file.inputs.front().shape;
  std::rotate(declared.begin() + 1, declared.begin() + 3, declared.end());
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
  const bool suggests_classes = kind == ResultKind::logits || kind == ResultKind::probabilities;
  return has_no_classes && suggests_classes ? ResultKind::numbers : kind;
}

/// Whoever names classes has said that there are some.
const ModelTask& task_matching(const GraphResult& result, const Choices& chosen) {
  if (chosen.task) return task_of(*chosen.task);
  return *std::ranges::max(model_tasks(), {}, [&](const ModelTask* task) {
    return chosen.classes && !task->takes("classes") ? Match::none : task->match(result);
  });
}

Tensor finite_log(const Tensor& probabilities) {
  return log(clamp(probabilities, std::numeric_limits<float>::min(), INFINITY));
}

Tensor log_odds(const Tensor& probabilities) {
  return finite_log(probabilities) - finite_log(1 - probabilities);
}

bool are_probabilities(ResultKind kind) {
  return kind == ResultKind::distribution || kind == ResultKind::probabilities;
}

void describe_result(Model& model, const Shape& shape, const std::string& name,
                     const Choices& chosen, Device device) {
  limits::outputs.require(shape[1]);
  const GraphResult result{model.input_type(2).shape, shape, kind_of_result(model, name, device),
                           final_activation_of(*model.network)};
  const ModelTask& task = task_matching(result, chosen);
  model.task = &task;
  if (result.kind == ResultKind::labels && (task.is_dense() || task.takes("classes")))
    fail("its result is the numbers of classes; export it without its last ArgMax");
  task.adopt(model, result, device);
  if (!task.is_dense()) return;
  model.preprocessing.fit.reset();
  if (!result.is_row()) model.picture.scale = std::max<int64_t>(shape[2] / result.input[2], 1);
  if (task.form() != AnswerForm::picture || !result.has_input_channels()) return;
  // A network that gives pictures like its input's most often gives them in the same units.
  apply_input_choices({{.mean = chosen.mean, .deviation = chosen.deviation}}, model);
  model.output_scaling = model.preprocessing.scaling;
}

}  // namespace

void end_in_softmax_logits(Model& model, const GraphResult& result, Device device) {
  const bool is_over_classes =
      result.kind == ResultKind::distribution || result.kind == ResultKind::logits;
  if (result.activation == FinalActivation::sigmoid ||
      (result.activation == FinalActivation::softmax && is_over_classes)) {
    drop_final_activation(*model.network);
  } else if (are_probabilities(result.kind)) {
    append_to_network(model, device, result.channels() > 1 ? finite_log : log_odds);
  }
  // The softmax of 0 and z is the sigmoid of z.
  if (result.channels() == 1)
    append_to_network(model, device, [](const Tensor& z) { return concat({full_like(z, 0), z}); });
  model.names = numbered_classes(std::max<int64_t>(result.channels(), 2));
}

void end_in_sigmoid_logits(Model& model, const GraphResult& result, Device device) {
  if (result.activation == FinalActivation::sigmoid) {
    drop_final_activation(*model.network);
  } else if (are_probabilities(result.kind)) {
    append_to_network(model, device, log_odds);
  }
  model.names = numbered_classes(result.channels());
}

Model model_of_foreign(onnx::File file, const Choices& chosen, Device device, Warnings& warnings,
                       Purpose purpose) {
  Shape input = declared_input(file);
  if (input.size() != 4) fail("its input has {} axes, and pictures have four", input.size());
  if (purpose == Purpose::answering) refuse_batch_norm_in_training(file);
  skip_last_rounding(file);
  const bool takes_channels_last = is_channels_last(input);
  if (takes_channels_last) put_channels_first(file);
  input = declared_input(file);
  if (input[1] == 0) input[1] = 3;
  constexpr int64_t most_channels = 1 << 12;
  if (input[1] > most_channels) fail("its pictures have {} channels", input[1]);
  const bool is_size_free = input[2] == 0 || input[3] == 0;
  for (const int axis : {2, 3}) {
    if (input[axis] == 0) input[axis] = chosen.size ? chosen.size->at(axis - 2) : usual_side;
  }
  Model model{
      .preprocessing = {input[1], {input[2], input[3]}, Fit::stretch, Scaling::identity(input[1])}};
  const onnx::ElementType type = file.inputs.front().type;
  const bool takes_bytes = type == onnx::ElementType::u8;
  const bool takes_integers = onnx::importing::is_integer(type);
  if (takes_integers) scale_for_integers(model.preprocessing.scaling, type);
  model.preprocessing.validate();
  model.network = std::make_shared<Network>(import_whole(file, input, device));
  if (input[0] == 1) restore_batch_axis(model, device);
  keep_samples_apart(model, input[0], device);
  const Shape shape = settle_result(model, takes_channels_last, device);
  describe_result(model, shape, file.outputs.front().name, chosen, device);
  // Training cuts patches at the pictures' own scale, which stretching would not keep.
  if (purpose == Purpose::answering && model.task->form() == AnswerForm::mask)
    score_each_pixel(model, !is_size_free, device, warnings);

  const auto warn = [&](bool is_guessed, const std::string& guess) {
    if (is_guessed) warnings.push_back("the ONNX file " + guess);
  };
  warn(!chosen.mean && !chosen.deviation && !takes_bytes,
       fmt::format("gives no normalization, so it gets {}; give --mean and --deviation",
                   takes_integers ? "the pixels' levels" : "pixels from 0 to 1"));
  warn(is_size_free && !chosen.size && model.preprocessing.fit,
       fmt::format("gives no size, so it is {}; give --size", usual_side));
  warn(!chosen.task && !chosen.classes && model.task->is_dense(),
       fmt::format("gives no task, so it is taken to be {}; give --task", model.task->name()));
  warn(!chosen.task && !model.task->is_dense() && !model.task->takes("classes") &&
           model.outputs() > 1,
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
