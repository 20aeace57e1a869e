// Recipes: settings and lists of layers, and their text in TOML.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#include "convoy/module.hpp"
#include "graph/attributes.hpp"

namespace convoy::detail {

// Networks written as lists of layers, as recipes have them.

/// Attributes that know where they were written.
struct LocatedAttributes {
  Attributes values;
  /// "recipe.toml:12", for each key, and under "" for the whole.
  std::map<std::string, std::string, std::less<>> places;
  /// Those that the values were read from, which no output may replace.
  std::vector<std::filesystem::path> files;

  [[nodiscard]] std::string place_of(std::string_view key) const;
  /// Throws the error again, with its place in front.
  [[noreturn]] void rethrow(const AttributeError& error) const;
};

struct LayerSpec {
  LocatedAttributes attributes;
  /// The body of a `repeat`.
  std::vector<LayerSpec> layers;
};

/// `outputs` is the size that a layer takes when it states none.
std::unique_ptr<nn::Module> build_layer_list(const std::vector<LayerSpec>& layers, int64_t outputs);

// The types of layer that a recipe may name, and the keys of each.

std::vector<std::string_view> layer_type_names();

/// Throws an AttributeError for an unknown type. `outputs` is the size of a layer that states none.
std::unique_ptr<nn::Module> read_layer(std::string_view type, AttributeReader& read,
                                       int64_t outputs);

using JoinFunction = Tensor (*)(const Tensor&, const Tensor&);

/// The function of a type that joins two results, and null for any other type.
JoinFunction join_of(std::string_view type);

// Recipes as TOML text.

/// A recipe as it was written, before its keys are understood. Tables become dotted keys.
struct RecipeFile {
  LocatedAttributes settings;
  std::vector<LayerSpec> layers;
  /// Those under `critic.layers`.
  std::vector<LayerSpec> critic = {};
};

/// `source` names the text in messages.
RecipeFile parse_recipe(std::string_view text, const std::string& source);
std::string format_recipe(const Attributes& settings, const std::vector<LayerSpec>& layers,
                          const std::vector<LayerSpec>& critic);

}  // namespace convoy::detail
