#include "base/errors.hpp"
#include "commands.hpp"
#include "model/model_file.hpp"
#include "ops/quantization.hpp"
#include "printing.hpp"

namespace convoy::detail::cli {

namespace {

Shape without_batch(const Shape& shape) {
  return {shape.begin() + (shape.empty() ? 0 : 1), shape.end()};
}

/// Everything but the layers.
Json facts_of(const Model& model) {
  Json facts{{"task", model.task->name()},
             {"format_version", model.format_version.value_or(model_format_version)},
             {"input", without_batch(model.input_type(1).shape)}};
  if (model.table) {
    for (const Column& column : model.table->columns)
      facts["columns"][column.name] = name_of(column.role);
  } else {
    const Preprocessing& input = model.preprocessing;
    facts["fit"] = input.fit ? name_of(*input.fit) : "any size";
    if (input.fit) facts["filter"] = name_of(input.filter);
    if (input.fit == Fit::crop) facts["crop_fraction"] = input.crop_fraction;
    if (input.depth == DType::f32) facts["white"] = input.float_white;
    if (!input.fill.empty()) facts["fill"] = input.fill;
    facts["mean"] = input.scaling.mean;
    facts["deviation"] = input.scaling.deviation;
  }
  if (!model.names.empty())
    facts[model.task->takes("classes") ? "classes" : "targets"] = model.names;
  if (model.picture.scale > 1) facts["scale"] = model.picture.scale;
  if (!model.picture.noise.empty()) facts["noise"] = model.picture.noise;
  if (!model.class_ids.empty()) facts["class_ids"] = model.class_ids;
  if (!model.thresholds.empty()) facts["thresholds"] = model.thresholds;
  if (model.network->is_quantized()) facts["weights"] = "int8";
  facts["parameters"] = model.network->count_weights();
  return facts;
}

std::string for_people(const Json& fact) {
  if (fact.is_string()) return fact.get<std::string>();
  if (fact.is_number_float()) {
    const double number = fact.get<double>();
    return fmt::format("{:.{}g}", number, number == std::trunc(number) ? 6 : 4);
  }
  if (!fact.is_structured()) return fact.dump();
  std::vector<std::string> parts;
  for (const auto& [key, value] : fact.items()) {
    parts.push_back(fact.is_object() ? fmt::format("{} ({})", key, for_people(value))
                                     : for_people(value));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void describe_model(const Model& model, bool as_json) {
  Json facts = facts_of(model);
  const Types results = model.network->infer(model.input_type(1), Device::cpu());
  const std::vector<Network::Node>& nodes = model.network->nodes();
  // Weights have no batch.
  const auto shape_of = [&](size_t i) {
    return nodes[i].op.as<Dequantize>() ? results[i].shape : without_batch(results[i].shape);
  };
  if (as_json) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      facts["nodes"].push_back(
          {{"layer", nodes[i].layer}, {"op", nodes[i].op.name()}, {"shape", shape_of(i)}});
    }
    return fmt::print("{}", json_line(facts));
  }
  facts.erase("format_version");
  for (const auto& [key, fact] : facts.items()) fmt::print("{:<13} {}\n", key, for_people(fact));
  fmt::print("\n{:<24}{:<20}result\n", "layer", "operator");
  for (size_t i = 0; i < nodes.size(); ++i) {
    fmt::print("{:<23} {:<19} {}\n", nodes[i].layer, nodes[i].op.name(), to_string(shape_of(i)));
  }
}

}  // namespace

void info(const InfoFlags& flags, const CommonFlags& common) {
  const Path& path = flags.model.path;
  if (std::filesystem::is_directory(path) ||
      (std::filesystem::exists(path) && !looks_like_a_model(path))) {
    if (flags.recipe) fail<UsageError>("--recipe needs a model, and {} is data", path.string());
    for (const auto& [key, flag] : flags.model.overrides.places) {
      if (key != "encoding" && key != "decimal" && key != "task")
        fail<UsageError>("{} is only for a model, and {} is data", flag, path.string());
    }
    const Choices of_model = Choices::read(flags.model.overrides, Setting::for_models);
    Choices chosen = Choices::read(flags.columns, Setting::for_data);
    std::tie(chosen.task, chosen.encoding, chosen.decimal) =
        std::tie(of_model.task, of_model.encoding, of_model.decimal);
    return (flags.duplicates ? list_duplicates : describe_data)(path, chosen, common);
  }
  if (flags.duplicates) fail<UsageError>("--duplicates needs data, and {} is none", path.string());
  if (!flags.columns.places.empty())
    fail<UsageError>("{} is only for data", flags.columns.places.begin()->second);
  const Model model = flags.model.open(Device::cpu(), common);
  if (!flags.recipe) return describe_model(model, common.json);
  if (model.recipe.empty())
    fail("{} was not made by convoy train, and has no recipe", path.string());
  fmt::print("{}", common.json ? json_line({{"recipe", model.recipe}}) : model.recipe);
}

}  // namespace convoy::detail::cli
