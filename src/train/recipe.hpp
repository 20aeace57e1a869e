#pragma once

#include <optional>

#include "base/files.hpp"
#include "nn/recipe.hpp"
#include "train/settings.hpp"

namespace convoy::detail {

/// A run's settings, checked.
struct Recipe {
  Settings settings;
  /// The network, unless the settings name a model.
  std::vector<LayerSpec> layers;
  /// Where each setting came from, for mistakes that only the data reveals.
  LocatedAttributes given;

  [[nodiscard]] bool has_network() const { return settings.model || !layers.empty(); }
  /// The model to go on from, if the settings name a file and not a network.
  [[nodiscard]] std::optional<Path> model_file() const;

  [[nodiscard]] std::string to_toml() const {
    return format_recipe(write_attributes(settings), layers);
  }
};

/// What the user has asked for. Flags beat the recipe, which is a file or a built-in one's name.
Recipe read_recipe(const std::optional<Path>& file, const RecipeFile& flags);

/// The recipe that an earlier run has kept as TOML, to go on with. Throws for each setting that is
/// now asked for with another value; `run` names that run.
Recipe continue_recipe(const std::string& kept, const Recipe& asked, std::string_view run);

/// Of the recipe that a model keeps.
Settings settings_of(const std::string& toml);

/// Fills the gaps from the built-in recipe of that name, if there is one. Its network counts only
/// if the user has chosen none.
Recipe with_defaults(const Recipe& asked, std::string_view built_in);

}  // namespace convoy::detail
