#include "train/recipe.hpp"

#include <algorithm>

#include "graph/errors.hpp"
#include "nn/named_networks.hpp"

namespace convoy::detail {
namespace {

struct BuiltInRecipe {
  std::string_view name;
  std::string_view text;
};

constexpr auto built_in_recipes = std::to_array<BuiltInRecipe>({
#include "recipes.inc"
});

Settings read_settings(const LocatedAttributes& located) {
  try {
    Settings settings = read_attributes<Settings>(located.values);
    settings.validate();
    return settings;
  } catch (const AttributeError& error) {
    located.rethrow(error);
  }
}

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
  return weaker;
}

}  // namespace

std::optional<Path> Recipe::model_file() const {
  if (!settings.model || std::ranges::count(network_names(), *settings.model) > 0) return {};
  return *settings.model;
}

Recipe read_recipe(const std::optional<Path>& file, const LocatedAttributes& flags) {
  RecipeFile written = file ? parse_recipe(read_file(*file), file->string()) : RecipeFile{};
  if (read_settings(written.settings).model && !written.layers.empty()) {
    written.settings.rethrow({"model", "give 'model' or 'layers', not both"});
  }
  if (read_settings(flags).model) written.layers.clear();

  const LocatedAttributes given = overlay(written.settings, flags);
  Recipe recipe{read_settings(given), std::move(written.layers), given};
  if (const auto path = recipe.model_file(); path && !path->has_extension() &&
                                             !path->has_parent_path() &&
                                             !std::filesystem::exists(*path)) {
    given.rethrow({"model", fmt::format("'{}' is neither a network nor a file{}", path->string(),
                                        suggestion(path->string(), network_names()))});
  }
  // Mistakes in the layers' keys are found now, before any data is read.
  if (!recipe.layers.empty()) build_layer_list(recipe.layers, 1);
  return recipe;
}

Settings settings_of(const std::string& toml) {
  return read_settings(parse_recipe(toml, "the model's recipe").settings);
}

Recipe with_defaults(const Recipe& asked, std::string_view built_in) {
  const auto* found = std::ranges::find(built_in_recipes, built_in, &BuiltInRecipe::name);
  if (found == built_in_recipes.end()) return asked;
  RecipeFile defaults = parse_recipe(found->text, fmt::format("{}.toml", built_in));
  Attributes& values = defaults.settings.values;
  if (asked.has_network()) values.erase("model");
  // A rate tuned for one optimizer can be a hundred times too large for another.
  const auto chosen = asked.given.values.find("optimizer");
  if (chosen != asked.given.values.end() && chosen->second != values["optimizer"]) {
    values.erase("lr");
    values.erase("weight_decay");
  }
  const LocatedAttributes given = overlay(defaults.settings, asked.given);
  return {read_settings(given), asked.has_network() ? asked.layers : defaults.layers, given};
}

}  // namespace convoy::detail
