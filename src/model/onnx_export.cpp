#include "model/onnx_export.hpp"

#include <nlohmann/json.hpp>

#include "model/model_file.hpp"
#include "onnx/export/network.hpp"
#include "onnx/writer.hpp"
#include "ops/colour.hpp"

namespace convoy::detail::onnx {
namespace exporting {
namespace {

/// The type of what the caller gives: colour, even where the network sees only lightness.
TensorType given_type(const Model& model) {
  TensorType type = model.input_type(1);
  if (!model.table) type.shape[1] = model.preprocessing.channels;
  return type;
}

Port input_port_of(const Model& model) {
  const auto is_free = [&](int axis) {
    if (axis == 0) return !model.network->isolates_samples();
    const auto result = result_when_doubled(*model.network, model.input_type(1), axis);
    return result && (answers_by_pixel(model.task) || result->shape == Shape{1, model.outputs()});
  };
  return {input_name, ElementType::f32, input_dimensions(given_type(model), is_free)};
}

Port output_port_of(const Model& model) {
  std::vector<Dimension> shape{"batch", model.task == Task::colorize ? 3 : model.outputs()};
  if (model.network->isolates_samples()) shape.front() = 1;
  if (answers_by_pixel(model.task)) shape.insert(shape.end(), {"output_height", "output_width"});
  return {output_name, ElementType::f32, shape};
}

Name for_each_channel(GraphBuilder& graph, const std::vector<double>& values, bool of_pictures) {
  const int64_t count = std::ssize(values);
  return graph.reals(of_pictures ? Shape{1, count, 1, 1} : Shape{count}, values);
}

template <class Formula>
Name convert_colours(GraphBuilder& graph, const Model& model, const Name& pictures) {
  return all_rules().write(graph, ColourMap<Formula>{}, {{pictures, given_type(model)}}).front();
}

/// As Preprocessing::normalizer. Gives what was normalized: the pixels, or their lightness.
Name write_normalization(GraphBuilder& graph, const Model& model) {
  graph.enter("normalize");
  Name seen = input_name;
  if (model.table) return graph.publish(seen, normalized_name);
  if (model.preprocessing.lightness) {
    seen = graph.slice(convert_colours<RgbToLab>(graph, model, seen), 1, 0, 1);
  }
  const auto& [mean, deviation] = model.preprocessing.scaling;
  const Name centred = graph.add("Sub", {seen, for_each_channel(graph, mean, true)});
  graph.publish(graph.add("Div", {centred, for_each_channel(graph, deviation, true)}),
                normalized_name);
  return seen;
}

/// As Scores and PictureTask::finish.
Name write_answer(GraphBuilder& graph, const Model& model, const Name& seen) {
  graph.enter("finish");
  if (has_classes(model.task)) {
    return graph.add("Softmax", {raw_output_name}, {{"axis", int64_t{1}}});
  }
  const bool by_pixel = answers_by_pixel(model.task);
  const auto& [mean, deviation] = model.output_scaling;
  const Name spread =
      graph.add("Mul", {raw_output_name, for_each_channel(graph, deviation, by_pixel)});
  Name restored = graph.add("Add", {spread, for_each_channel(graph, mean, by_pixel)});
  if (model.task != Task::colorize) return restored;
  return convert_colours<LabToRgb>(graph, model, graph.concat({seen, restored}, 1));
}

/// What a caller needs, under keys that take no knowledge of Convoy's formats.
Metadata plain_description(const Model& model) {
  using Json = nlohmann::json;
  Metadata metadata{{"task", std::string(to_string(model.task))}};
  if (!model.names.empty()) {
    metadata[has_classes(model.task) ? "classes" : "targets"] =
        Json(model.names).dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  if (!model.table && model.preprocessing.fit) {
    metadata["resize.size"] = Json(model.preprocessing.size).dump();
    metadata["resize.fit"] = name_of(*model.preprocessing.fit);
    metadata["resize.filter"] = name_of(model.preprocessing.filter);
    metadata["resize.crop_fraction"] = Json(model.preprocessing.crop_fraction).dump();
  }
  return metadata;
}

}  // namespace
}  // namespace exporting

void export_model(const Path& path, const Model& model) {
  GraphBuilder graph;
  const std::string seen = exporting::write_normalization(graph, model);
  exporting::write_network(graph, *model.network, model.input_type(1));
  graph.publish(exporting::write_answer(graph, model, seen), output_name);
  File file =
      std::move(graph).finish(exporting::input_port_of(model), exporting::output_port_of(model));
  file.metadata = describe_model(model);
  file.metadata.merge(exporting::plain_description(model));
  write_onnx(path, file);
}

}  // namespace convoy::detail::onnx
