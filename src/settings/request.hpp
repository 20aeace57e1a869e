// What the user has asked of a run, through flags and recipes.
#pragma once

#include "base/files.hpp"
#include "settings/settings.hpp"

namespace convoy::detail {

struct NamedWeights;

/// The value of `weights` that starts a run from scratch.
inline constexpr std::string_view no_weights = "none";

struct Request {
  Choices chosen;
  /// The network, unless `chosen` names a model.
  std::vector<LayerSpec> layers;
  /// The same choices with where each was written, for mistakes that only the data reveals.
  LocatedAttributes given;
  std::vector<LayerSpec> critic = {};

  [[nodiscard]] bool has_network() const { return chosen.model || !layers.empty(); }
  /// The model to go on from, if `chosen` names a file and not a network.
  [[nodiscard]] std::optional<Path> model_file() const;
  /// What `weights` names, if it is not `no_weights`: one of these two.
  [[nodiscard]] const NamedWeights* named_weights() const;
  [[nodiscard]] std::optional<Path> weights_file() const;
  [[nodiscard]] std::string to_toml() const {
    return format_recipe(chosen.write(), layers, critic);
  }
};

/// Flags beat the recipe, which is a file or a built-in one's name.
CONVOY_EXPORT Request read_request(const std::optional<Path>& recipe, const RecipeFile& flags);

/// Throws for `weights` that do not suit the network, or that are neither a name nor a file.
void check_weights(const Request& request);

/// The request that repeats a run, from the recipe that its model keeps.
Request request_kept_in(const std::string& toml);

/// The recipe that an earlier run has kept, to go on with. Throws for each setting that is now
/// asked for with another value; `run` names that run.
Request continue_request(const std::string& kept, const Request& asked, std::string_view run);

/// Fills the gaps from the built-in recipe of that name, if there is one. Its network counts only
/// if the user has chosen none.
Request with_built_in_recipe(const Request& asked, std::string_view name);

}  // namespace convoy::detail
