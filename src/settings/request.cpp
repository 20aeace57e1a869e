#include "settings/request.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "zoo/named_weights.hpp"
#include "zoo/networks.hpp"

namespace convoy::detail {
namespace {

struct BuiltInRecipe {
  std::string_view name;
  std::string_view text;
};

constexpr auto built_in_recipes = std::to_array<BuiltInRecipe>({
#include "recipes.inc"
});

/// `stronger` replaces keys of `weaker`, and also the keys that would contradict its own.
LocatedAttributes overlay(LocatedAttributes weaker, const LocatedAttributes& stronger) {
  constexpr std::array<std::array<const char*, 2>, 2> alternatives{
      {{"epochs", "steps"}, {"val", "val_fraction"}}};
  for (const auto& [one, other] : alternatives) {
    if (stronger.values.contains(one)) weaker.values.erase(other);
    if (stronger.values.contains(other)) weaker.values.erase(one);
  }
  for (const auto& [key, value] : stronger.values) {
    weaker.values[key] = value;
    weaker.places[key] = stronger.place_of(key);
  }
  weaker.files.insert(weaker.files.end(), stronger.files.begin(), stronger.files.end());
  return weaker;
}

std::optional<RecipeFile> built_in_recipe(std::string_view name) {
  const auto* found = std::ranges::find(built_in_recipes, name, &BuiltInRecipe::name);
  if (found == built_in_recipes.end()) return {};
  return parse_recipe(found->text, fmt::format("{}.toml", name));
}

RecipeFile recipe_called(const Path& name) {
  std::error_code ignored;
  const auto built_in = std::filesystem::is_regular_file(name, ignored)
                            ? std::nullopt
                            : built_in_recipe(name.native());
  if (built_in) return *built_in;
  if (!name.has_extension() && !name.has_parent_path() && !std::filesystem::exists(name, ignored)) {
    std::vector<std::string_view> names(built_in_recipes.size());
    std::ranges::transform(built_in_recipes, names.begin(), &BuiltInRecipe::name);
    fail("'{}' is neither a built-in recipe nor a file{}", name.string(),
         suggestion(name.string(), names));
  }
  require_readable(name);
  // One byte more than a recipe may have is enough to have it refused.
  RecipeFile written =
      parse_recipe(first_bytes(name, limits::recipe_bytes.most + 1), name.string());
  written.settings.files = {name};
  return written;
}

/// "'lr' is 0.1, and was 0.2", for each key that decides what is learnt.
std::vector<std::string> changes_between(const Choices& before, const Choices& now) {
  const auto values_of = [](const Choices& chosen) {
    Attributes values = chosen.completed().write();
    // The data is known by its contents, and another device may need the other two.
    for (const char* key :
         {"val", "inputs", "targets", "encoding", "decimal", "precision", "data_memory"})
      values.erase(key);
    for (const char* key : {"model", "weights"}) {
      auto* path = values.contains(key) ? &std::get<std::string>(values[key]) : nullptr;
      // By its name alone, which is all that a finished model may keep.
      if (path) *path = Path(*path).filename();
    }
    return values;
  };
  const Attributes old = values_of(before);
  std::vector<std::string> changes;
  for (const auto& [key, value] : values_of(now)) {
    const auto found = old.find(key);
    if (found != old.end() && found->second == value) continue;
    changes.push_back(fmt::format("'{}' is {}, and was {}", key, to_string(value),
                                  found == old.end() ? "not set" : to_string(found->second)));
  }
  return changes;
}

/// A flag that replaces the recipe's network, weights, optimizer or length takes along what was
/// chosen for that.
void drop_what_flags_outdate(RecipeFile& recipe, const RecipeFile& flags) {
  const Choices written = Choices::read(recipe.settings), given = Choices::read(flags.settings);
  const auto drop = [&](std::initializer_list<const char*> keys) {
    for (const char* key : keys) recipe.settings.values.erase(key);
  };
  const auto suit = [](const std::optional<std::string>& weights,
                       const std::optional<std::string>& model) {
    return !weights || !weights_called(*weights) ||
           backbone_called(*weights) == backbone_called(model.value_or(""));
  };
  const bool gives_network = given.model || !flags.layers.empty();
  const bool had_network = written.model || !recipe.layers.empty();
  if (gives_network && written.weights == no_weights) drop({"weights"});
  if ((gives_network && !suit(written.weights, given.model)) ||
      (given.weights == no_weights && written.head_lr))
    drop({"weights", "head", "head_lr", "lr", "stochastic_depth"});
  const bool loses_network = !gives_network && had_network && !suit(given.weights, written.model);
  if (loses_network) drop({"optimizer", "size", "window"});
  if (loses_network ||
      (given.optimizer && written.optimizer && given.optimizer != written.optimizer))
    drop({"lr", "head_lr", "weight_decay", "momentum"});
  if (gives_network || loses_network) {
    drop({"model"});
    recipe.layers = flags.layers;
  }
  if (given.size) drop({"window"});
  if (given.size && (*given.size)[0] != (*given.size)[1] && written.transpose == true)
    drop({"augment.transpose"});
  if (given.time) drop({"epochs", "steps"});
}

}  // namespace

void check_weights(const Request& request) {
  if (const NamedWeights* weights = request.named_weights()) {
    if (request.has_network() &&
        backbone_called(request.chosen.model.value_or("")) != backbone_called(weights->name)) {
      request.given.rethrow({"weights", fmt::format("these weights are for the network {} alone",
                                                    weights->architecture())});
    }
  }
  if (request.chosen.weights == no_weights && request.model_file()) {
    request.given.rethrow(
        {"weights", "a model's file keeps its weights; to start from scratch, name a network"});
  }
  const std::optional<Path> file = request.weights_file();
  if (file && !file->has_parent_path() && !has_suffix(*file, ".safetensors") &&
      !has_suffix(*file, ".onnx") && !std::filesystem::exists(*file))
    request.given.rethrow({"weights", explain_unknown_weights(file->string())});
}

std::optional<Path> Request::model_file() const {
  if (!chosen.model || std::ranges::count(network_names(), *chosen.model) > 0 ||
      backbone_called(*chosen.model))
    return {};
  return *chosen.model;
}

const NamedWeights* Request::named_weights() const {
  return chosen.weights ? weights_called(*chosen.weights) : nullptr;
}

std::optional<Path> Request::weights_file() const {
  if (!chosen.weights || chosen.weights == no_weights || named_weights()) return {};
  return *chosen.weights;
}

Request read_request(const std::optional<Path>& recipe, const RecipeFile& flags) {
  RecipeFile written = recipe ? recipe_called(*recipe) : RecipeFile{};
  for (const RecipeFile* part : {&std::as_const(written), &flags}) {
    if (Choices::read(part->settings).model && !part->layers.empty())
      part->settings.rethrow({"model", "give 'model' or 'layers', not both"});
  }
  drop_what_flags_outdate(written, flags);
  const LocatedAttributes given = overlay(written.settings, flags.settings);
  Request request{Choices::read(given), std::move(written.layers), given,
                  flags.critic.empty() ? written.critic : flags.critic};
  if (const auto path = request.model_file(); path && !path->has_extension() &&
                                              !path->has_parent_path() &&
                                              !std::filesystem::exists(*path)) {
    given.rethrow({"model", fmt::format("'{}' is neither a network nor a file{}", path->string(),
                                        suggestion(path->string(), network_names()))});
  }
  // Mistakes in the layers' keys are found now, before any data is read.
  for (const std::vector<LayerSpec>* layers : {&request.layers, &request.critic})
    build_layer_list(*layers, 1);
  return request;
}

Request continue_request(const std::string& kept, const Request& asked, std::string_view run) {
  const RecipeFile earlier = parse_recipe(kept, fmt::format("the recipe of {}", run));
  const LocatedAttributes given = overlay(earlier.settings, asked.given);
  Request request{Choices::read(given), earlier.layers, given, earlier.critic};
  std::vector<std::string> changes =
      changes_between(Choices::read(earlier.settings), request.chosen);
  const auto differ = [](const std::vector<LayerSpec>& now, const std::vector<LayerSpec>& before) {
    return !now.empty() && format_recipe({}, now, {}) != format_recipe({}, before, {});
  };
  if (differ(asked.layers, earlier.layers)) changes.emplace_back("'layers' are others");
  if (differ(asked.critic, earlier.critic)) changes.emplace_back("'critic.layers' are others");
  if (!changes.empty())
    fail("cannot resume {} with changed settings: {}", run, fmt::join(changes, "; "));
  return request;
}

Request request_kept_in(const std::string& toml) {
  const RecipeFile kept = parse_recipe(toml, "the model's recipe");
  return {Choices::read(kept.settings), kept.layers, kept.settings, kept.critic};
}

Request with_built_in_recipe(const Request& asked, std::string_view name) {
  std::optional<RecipeFile> found = built_in_recipe(name);
  if (!found) return asked;
  RecipeFile& defaults = *found;
  Attributes& values = defaults.settings.values;
  if (asked.has_network()) values.erase("model");
  if (!asked.layers.empty()) values.erase("residual");
  // A rate tuned for one optimizer can be a hundred times too large for another.
  const auto chosen = asked.given.values.find("optimizer");
  if (chosen != asked.given.values.end() && chosen->second != values["optimizer"]) {
    values.erase("lr");
    values.erase("weight_decay");
  }
  const LocatedAttributes given = overlay(defaults.settings, asked.given);
  return {Choices::read(given), asked.has_network() ? asked.layers : defaults.layers, given,
          asked.critic.empty() ? defaults.critic : asked.critic};
}

}  // namespace convoy::detail
