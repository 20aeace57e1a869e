#include "model/model_file.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "graph/tensor_data.hpp"
#include "model/json_text.hpp"
#include "ops/registry.hpp"

namespace convoy::detail {
namespace {

/// What is written keeps its order, for people.
using OrderedJson = nlohmann::ordered_json;
using ReadJson = nlohmann::json;

std::string text_of(const OrderedJson& json) {
  return json.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

OrderedJson json_of(const Attributes& attributes) {
  OrderedJson json = OrderedJson::object();
  for (const auto& [key, attribute] : attributes) {
    std::visit([&](const auto& value) { json[key] = value; }, attribute);
    // JSON's numbers have no infinity and no NaN.
    if (const auto* number = std::get_if<double>(&attribute); number && !std::isfinite(*number)) {
      json[key] = {{"float", to_string(attribute)}};
    }
  }
  return json;
}

Attributes attributes_of(const ReadJson& json) {
  Attributes attributes;
  for (const auto& [key, value] : json.items()) {
    Attribute& attribute = attributes[key];
    if (value.is_boolean()) {
      attribute = value.get<bool>();
    } else if (value.is_number_integer()) {
      attribute = value.get<int64_t>();
    } else if (value.is_number()) {
      attribute = value.get<double>();
    } else if (value.is_object()) {
      attribute = std::strtod(value.at("float").get<std::string>().c_str(), nullptr);
    } else if (value.is_string()) {
      attribute = value.get<std::string>();
    } else if (std::ranges::all_of(value, &ReadJson::is_number_integer)) {
      attribute = value.get<std::vector<int64_t>>();
    } else if (std::ranges::all_of(value, &ReadJson::is_string)) {
      attribute = value.get<std::vector<std::string>>();
    } else {
      attribute = value.get<std::vector<double>>();
    }
  }
  return attributes;
}

OrderedJson json_of(const Network& network) {
  OrderedJson nodes = OrderedJson::array();
  for (const Network::Node& node : network.nodes()) {
    nodes.push_back({{"op", node.op.name()},
                     {"attributes", json_of(node.op.attributes())},
                     {"inputs", node.inputs},
                     {"outputs", node.outputs},
                     {"layer", node.layer}});
  }
  return {{"nodes", nodes}, {"output", network.output()}, {"parameters", network.trainable()}};
}

Network network_of(const ReadJson& json, const nn::NamedTensors& state) {
  using Names = std::vector<std::string>;
  limits::nodes.require(json.at("nodes").size());
  limits::tensors.require(json.at("parameters").size());
  std::vector<Network::Node> nodes;
  for (const ReadJson& node : json.at("nodes")) {
    nodes.push_back(
        {make_stored_op(node.at("op").get<std::string>(), attributes_of(node.at("attributes"))),
         node.at("inputs").get<Names>(), node.at("outputs").get<Names>(),
         node.at("layer").get<std::string>()});
  }
  return {std::move(nodes), json.at("output").get<std::string>(), state,
          json.at("parameters").get<Names>()};
}

/// As its number of bits, of which floats have 32.
template <class Visit>
void visit_depth_of(Preprocessing& fields, Visit& visit) {
  std::optional<int64_t> bits;
  if (std::is_same_v<Visit, AttributeWriter> && fields.depth) bits = 8 * bytes_of(*fields.depth);
  visit("bits", bits);
  fields.depth = depth_implied_by(fields.peak, fields.float_white);
  for (const DType depth : {DType::u8, DType::u16, DType::f32}) {
    if (bits == 8 * bytes_of(depth)) fields.depth = depth;
  }
}

/// Preprocessing is stored as a list of steps, so that later kinds of step fit the same format.
template <class Visit>
void visit_step(std::string_view step, Preprocessing& fields, Visit& visit) {
  if (step == "channels") {
    visit("count", fields.channels);
    visit("float_white", fields.float_white);
    visit("peak", fields.peak);
    visit_depth_of(fields, visit);
    if (std::is_same_v<Visit, AttributeReader> || !fields.fill.empty()) visit("fill", fields.fill);
  } else if (step == "resize" || step == "keep_size") {
    visit("height", fields.size[0]);
    visit("width", fields.size[1]);
    if (step == "keep_size") return fields.fit.reset();
    visit("fit", fields.fit);
    visit("filter", fields.filter);
    visit("crop_fraction", fields.crop_fraction);
  } else if (step == "lightness") {
    fields.lightness = true;
  } else if (step == "normalize") {
    fields.scaling.attributes(visit);
  } else {
    fail("the preprocessing step '{}' is unknown to this version of Convoy", step);
  }
}

OrderedJson steps_of(const Model& model) {
  OrderedJson steps = OrderedJson::array();
  const auto add = [&](std::string_view step, const Attributes& attributes) {
    steps.push_back({{"step", step}, {"attributes", json_of(attributes)}});
  };
  if (model.table) {
    for (const Column& column : model.table->columns) add("column", write_attributes(column));
    return steps;
  }
  Preprocessing fields = model.preprocessing;
  for (const std::string_view step :
       {"channels", fields.fit ? "resize" : "keep_size", "lightness", "normalize"}) {
    if (step == "lightness" && !fields.lightness) continue;
    AttributeWriter writer;
    visit_step(step, fields, writer);
    add(step, writer.written);
  }
  return steps;
}

void read_steps(const ReadJson& steps, Model& model) {
  for (const ReadJson& step : steps) {
    const auto name = step.at("step").get<std::string>();
    const Attributes attributes = attributes_of(step.at("attributes"));
    if (name == "column") {
      if (!model.table) model.table.emplace();
      model.table->columns.push_back(read_attributes<Column>(attributes));
      continue;
    }
    AttributeReader reader(attributes);
    visit_step(name, model.preprocessing, reader);
    reader.finish();
  }
}

/// The fields that say what the network's result means.
template <class Visit>
void visit_output(Model& model, Visit& visit) {
  constexpr bool reads = std::is_same_v<Visit, AttributeReader>;
  const AnswerForm form = model.task->form();
  if (form != AnswerForm::picture) visit("names", model.names);
  if (!model.task->takes("classes")) model.output_scaling.attributes(visit);
  if (model.task->paints()) model.picture.attributes(visit);
  if (reads || model.picture.is_float) visit("floats", model.picture.is_float);
  if (form == AnswerForm::mask) model.masks.attributes(visit);
  if (reads || !model.thresholds.empty()) visit("thresholds", model.thresholds);
  if (reads || !model.class_ids.empty()) visit("class_ids", model.class_ids);
  if (reads || !model.picture.degradation.empty()) model.picture.degradation.attributes(visit);
  if (reads || !model.codes.mean.empty()) model.codes.attributes(visit);
}

constexpr std::string_view no_task = "none";

const std::string& field_of(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find("convoy." + key);
  if (found != metadata.end()) return found->second;
  if (key == "version")
    fail("it holds tensors but no Convoy model, nor a ResNet; give such a file to --weights");
  fail("it is damaged: it has no {}", key);
}

void require_known_version(const Metadata& metadata) {
  const std::string& version = field_of(metadata, "version");
  for (int known = 1; known <= model_format_version; ++known) {
    if (version == std::to_string(known)) return;
  }
  fail("it has format version {}, and this Convoy reads up to version {}", version,
       model_format_version);
}

Network network_of(const TensorFile& file) {
  require_known_version(file.metadata);
  field_of(file.metadata, "crc32");  // which reading the file has verified, if it is there
  nn::NamedTensors state = file.tensors;
  if (file.metadata.contains("convoy.run"))
    std::erase_if(state, [](const auto& named) { return named.name.starts_with(run_prefix); });
  Network network = network_of(parse_json(field_of(file.metadata, "network")), state);
  network.set_training(false);
  return network;
}

TensorFile file_of(const Network& network, std::string_view task) {
  return {network.state(),
          {{"format", "pt"},  // what loaders look for: the tensors are in PyTorch's layout
           {"convoy.version", std::to_string(model_format_version)},
           {"convoy.task", std::string(task)},
           {"convoy.network", text_of(json_of(network))}}};
}

}  // namespace

Metadata describe_model(const Model& model) {
  Model fields = model;
  AttributeWriter output;
  visit_output(fields, output);
  Metadata metadata{{"convoy.version", std::to_string(model_format_version)},
                    {"convoy.task", std::string(model.task->name())},
                    {"convoy.preprocessing", text_of(steps_of(model))},
                    {"convoy.output", text_of(json_of(output.written))},
                    {"convoy.recipe", model.recipe}};
  if (model.hold_out)
    metadata["convoy.hold_out"] = text_of(json_of(write_attributes(*model.hold_out)));
  return metadata;
}

Model model_described_by(const Metadata& metadata) try {
  require_known_version(metadata);
  const std::string& task = field_of(metadata, "task");
  if (task == no_task) fail("it holds a network without a task, which only the library can load");
  if (!task_called(task)) fail("its task, '{}', is unknown to this version of Convoy", task);
  Model model{.task = task_called(task),
              .recipe = field_of(metadata, "recipe"),
              .format_version = std::stoi(field_of(metadata, "version"))};
  read_steps(parse_json(field_of(metadata, "preprocessing")), model);
  const Attributes output = attributes_of(parse_json(field_of(metadata, "output")));
  AttributeReader reader(output);
  visit_output(model, reader);
  reader.finish();
  if (metadata.contains("convoy.hold_out")) {
    model.hold_out =
        read_attributes<HoldOutRecord>(attributes_of(parse_json(field_of(metadata, "hold_out"))));
  }
  return model;
} catch (const ReadJson::exception&) {
  fail("its description of the model is damaged");
}

TensorFile file_of(const Model& model) {
  TensorFile file = file_of(*model.network, model.task->name());
  file.metadata.merge(describe_model(model));
  return file;
}

Model model_of(const TensorFile& file, Device device) {
  auto network = std::make_shared<Network>(network_of(file));
  Model model = model_described_by(file.metadata);
  model.network = std::move(network);
  model.validate(device);
  return model;
}

void save_model(const Path& path, const Model& model) { write_safetensors(path, file_of(model)); }

Model load_model(const Readable& source, Device device) {
  Model model;
  interpret_safetensors(source, device, [&](const TensorFile& file) {
    model = model_of(file, device);
    // A checkpoint still has the network's last activation, which chooses the loss.
    if (file.metadata.contains("convoy.run")) model.task->expose_logits(*model.network);
  });
  return model;
}

void save_network(const Path& path, const Network& network) {
  write_safetensors(path, file_of(network, no_task));
}

Network load_network(const Path& path, Device device) {
  std::optional<Network> network;
  interpret_safetensors(path, device, [&](const TensorFile& file) { network = network_of(file); });
  return *std::move(network);
}

}  // namespace convoy::detail
