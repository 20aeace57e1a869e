#pragma once

#include <optional>

#include "data/files.hpp"
#include "train/recipe_file.hpp"
#include "train/settings.hpp"

namespace convoy::detail {

/// A run's settings, checked and with every default filled in.
struct Recipe {
  Settings settings;
  /// The network, unless the settings name a model.
  std::vector<LayerSpec> layers;
  /// Where each setting came from, for mistakes that only the data reveals.
  LocatedAttributes given;

  /// The model to go on from, if the settings name a file and not a network.
  [[nodiscard]] std::optional<Path> model_file() const;

  [[nodiscard]] std::string to_toml() const {
    return format_recipe(write_attributes(settings), layers);
  }
};

/// Flags beat the recipe file, which beats the defaults that come with a named network.
Recipe settle_recipe(const std::optional<Path>& file, const LocatedAttributes& flags);

}  // namespace convoy::detail
