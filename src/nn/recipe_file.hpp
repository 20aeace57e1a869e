// Recipes as TOML text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "nn/layer_list.hpp"

namespace convoy::detail {

/// A recipe as it was written, before its keys are understood. Tables become dotted keys.
struct RecipeFile {
  LocatedAttributes settings;
  std::vector<LayerSpec> layers;
};

/// `source` names the text in messages.
RecipeFile parse_recipe(std::string_view text, const std::string& source);
std::string format_recipe(const Attributes& settings, const std::vector<LayerSpec>& layers);

}  // namespace convoy::detail
