#include "commands.hpp"
#include "data/readers/idx.hpp"
#include "data/readers/source.hpp"
#include "graph/errors.hpp"
#include "json_output.hpp"
#include "model/model.hpp"

namespace convoy::cli {

using namespace detail;

namespace {

Shape without_batch(const Shape& shape) {
  return {shape.begin() + (shape.empty() ? 0 : 1), shape.end()};
}

void describe_model(const Model& model, bool as_json) {
  int64_t parameters = 0;
  for (const nn::NamedTensor& named : model.network->parameters())
    parameters += named.tensor.size();
  const Preprocessing& input = model.preprocessing;
  const Shape input_shape = without_batch(input.input_shape(1));
  const std::string_view fit = names_of(input.fit).at(static_cast<size_t>(input.fit));
  const Types results = model.network->infer(model.input_type(1), Device::cpu());
  const std::vector<Network::Node>& nodes = model.network->nodes();

  if (as_json) {
    Json layers = Json::array();
    for (size_t i = 0; i < nodes.size(); ++i) {
      layers.push_back({{"layer", nodes[i].layer},
                        {"op", nodes[i].op.name()},
                        {"shape", without_batch(results[i].shape)}});
    }
    return fmt::print("{}", json_line({{"task", Model::task},
                                       {"format_version", Model::format_version},
                                       {"input", input_shape},
                                       {"fit", fit},
                                       {"mean", input.mean},
                                       {"deviation", input.deviation},
                                       {"classes", model.classes},
                                       {"parameters", parameters},
                                       {"nodes", layers}}));
  }
  fmt::print("task        {}\n", Model::task);
  fmt::print("input       {}, fitted by {}; mean {:.4f}, deviation {:.4f}\n",
             to_string(input_shape), fit, fmt::join(input.mean, " "),
             fmt::join(input.deviation, " "));
  fmt::print("classes     {}\n", fmt::join(model.classes, ", "));
  fmt::print("parameters  {}\n\n{:<24}{:<20}result\n", parameters, "layer", "operator");
  for (size_t i = 0; i < nodes.size(); ++i) {
    fmt::print("{:<23} {:<19} {}\n", nodes[i].layer, nodes[i].op.name(),
               to_string(without_batch(results[i].shape)));
  }
}

void describe_data(const DataSource& data, bool as_json) {
  for (const Part part : data.parts()) {
    const Samples samples = data.load(part);
    std::vector<int64_t> counts(samples.class_count());
    for (const int64_t label : samples.labels) ++counts[label];
    const Shape shape = without_batch(samples.pictures.shape());
    if (as_json) {
      fmt::print("{}", json_line({{"split", to_string(part)},
                                  {"samples", samples.count()},
                                  {"shape", shape},
                                  {"class_counts", counts}}));
    } else {
      fmt::print("{:<6}{} pictures of {} in {} classes: {}\n", to_string(part), samples.count(),
                 to_string(shape), counts.size(), fmt::join(counts, " "));
    }
  }
}

}  // namespace

void info(const InfoFlags& flags, const CommonFlags& common) {
  std::error_code ignored;
  if (std::filesystem::is_directory(flags.path, ignored) || holds_idx_pictures(flags.path)) {
    if (flags.recipe)
      fail<UsageError>("--recipe needs a model, and {} is data", flags.path.string());
    return describe_data(DataSource(flags.path), common.json);
  }
  const Model model = load_model(flags.path, Device::cpu());
  if (!flags.recipe) return describe_model(model, common.json);
  if (model.recipe.empty())
    fail("{} was saved by a program, and has no recipe", flags.path.string());
  fmt::print("{}", common.json ? json_line({{"recipe", model.recipe}}) : model.recipe);
}

}  // namespace convoy::cli
