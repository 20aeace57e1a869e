#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "model/model_file.hpp"
#include "model/onnx_model.hpp"
#include "model/suppression.hpp"
#include "onnx/export/extension.hpp"
#include "onnx/export/network.hpp"
#include "onnx/export/suppression.hpp"
#include "onnx/float16_weights.hpp"
#include "onnx/writer.hpp"

namespace convoy::detail {
namespace {

onnx::Port input_port_of(const Model& model) {
  const auto is_free = [&](int axis) {
    if (axis == 0) return !model.network->isolates_samples();
    if (model.task->finds_boxes() || model.task->traits().keeps_frame) return false;
    const auto result =
        onnx::exporting::result_when_doubled(*model.network, model.input_type(1), axis);
    if (!result) return false;
    if (!model.task->is_dense()) return result->shape == Shape{1, model.outputs()};
    return result->dim(axis) > model.input_type(1).dim(axis) * model.picture.scale;
  };
  return {onnx::input_name, onnx::ElementType::f32,
          onnx::exporting::input_dimensions(model.given_type(1), is_free)};
}

onnx::Port output_port_of(const Model& model) {
  std::vector<onnx::Dimension> shape{"batch", model.task->answer_channels(model)};
  if (model.network->isolates_samples()) shape.front() = 1;
  if (model.task->paints()) shape.insert(shape.end(), {"output_height", "output_width"});
  if (model.task->finds_boxes()) shape = {"boxes", std::ssize(box_columns)};
  return {onnx::output_name, onnx::ElementType::f32, shape};
}

/// What a caller needs, under keys that take no knowledge of Convoy's formats.
Metadata plain_description(const Model& model) {
  using Json = nlohmann::json;
  Metadata metadata{{"task", std::string(model.task->name())}};
  if (!model.names.empty()) {
    metadata[model.task->takes("classes") ? "classes" : "targets"] =
        Json(model.names).dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  if (!model.thresholds.empty()) metadata["thresholds"] = Json(model.thresholds).dump();
  if (!model.class_ids.empty()) metadata["class_ids"] = Json(model.class_ids).dump();
  if (model.task->finds_boxes()) {
    metadata["boxes.columns"] = Json(box_columns).dump();
    metadata["boxes.units"] = "pixels of the input";
    metadata["boxes.iou"] = fmt::format("{}", suppressing_iou);
  }
  if (model.preprocessing.depth == DType::f32)
    metadata["white"] = Json(model.preprocessing.float_white).dump();
  if (!model.preprocessing.fill.empty()) metadata["fill"] = Json(model.preprocessing.fill).dump();
  if (model.picture.is_float) metadata["output_white"] = Json(model.picture.float_white).dump();
  if (!model.table && model.preprocessing.fit) {
    metadata["resize.size"] = Json(model.preprocessing.size).dump();
    metadata["resize.fit"] = name_of(*model.preprocessing.fit);
    metadata["resize.filter"] = name_of(model.preprocessing.filter);
    metadata["resize.crop_fraction"] = Json(model.preprocessing.crop_fraction).dump();
  }
  return metadata;
}

}  // namespace

void export_model(const Path& path, const Model& model, bool stores_float16) {
  using onnx::exporting::write_traced;
  const auto normalize = [&](const Tensors& x) { return model.normalizer(Device::cpu())(x[0]); };
  const auto answer = [&](const Tensors& x) { return model.task->answer(model, x[0], x[1]); };
  const onnx::exporting::Operand output{
      onnx::raw_output_name, model.network->infer_output(model.input_type(1), Device::cpu())};

  onnx::GraphBuilder graph;
  const int64_t scale = model.picture.scale;
  onnx::exporting::Operand input{onnx::input_name, model.given_type(1)};
  if (model.task->is_dense()) {
    input.name = onnx::exporting::write_extension(graph, input.name, *model.network,
                                                  model.input_type(1), scale);
  }
  graph.publish(write_traced(graph, "normalize", normalize, {input}), onnx::normalized_name);
  onnx::exporting::write_network(graph, *model.network, model.input_type(1));
  std::string result = write_traced(graph, "finish", answer, {input, output});
  if (input.name != onnx::input_name)
    result = onnx::exporting::write_trimming(graph, result, onnx::input_name, scale);
  if (model.task->finds_boxes()) {
    std::vector<double> thresholds = model.thresholds;
    for (double& threshold : thresholds) threshold = std::max(threshold, least_score);
    result = onnx::exporting::write_suppression(graph, result, output.type.dim(2), thresholds,
                                                suppressing_iou);
  }
  graph.publish(result, onnx::output_name);
  onnx::File file = std::move(graph).finish(input_port_of(model), output_port_of(model));
  if (stores_float16) onnx::narrow_weights(file);
  file.metadata = describe_model(model);
  file.metadata.merge(plain_description(model));
  onnx::write_onnx(path, file);
}

}  // namespace convoy::detail
