// Networks written as lists of layers, as recipes have them.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "convoy/module.hpp"
#include "graph/attributes.hpp"

namespace convoy::detail {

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

}  // namespace convoy::detail
