#include "model/model.hpp"

#include "data/layouts/folder.hpp"
#include "nn/recipe.hpp"

namespace convoy::detail {

Path portable_path(const Path& path) {
  if (path.is_relative() && is_within(path, ".")) return path;
  std::error_code unknown;
  const Path here = std::filesystem::current_path(unknown);
  const Path whole = (here / path / "").lexically_normal().parent_path();
  // From / or /home, a relative path would still name the user.
  const bool is_deep = std::distance(here.begin(), here.end()) > 2;
  return is_deep && is_within(whole, here) ? whole.lexically_relative(here) : whole.filename();
}

Model fit_to_hand_on(Model model) {
  if (model.table && model.hold_out) model.hold_out->marks.clear();
  if (model.recipe.empty()) return model;
  RecipeFile recipe = parse_recipe(model.recipe, "the model's recipe");
  const Attributes given = recipe.settings.values;
  recipe.settings.values.erase(
      "encoding");  // it is the file's, and the same data gives the same model
  for (auto& [key, value] : recipe.settings.values) {
    auto* path = std::get_if<std::string>(&value);
    if (path != nullptr && (key == "model" || key == "weights" || key == "val"))
      *path = portable_path(*path);
    // As patterns, the last names of these find the same files.
    if (path != nullptr && (key == "inputs" || key == "targets") && !is_within(*path, "."))
      *path = (Path(*path) / "").parent_path().filename();
  }
  if (recipe.settings.values != given)
    model.recipe = format_recipe(recipe.settings.values, recipe.layers, recipe.critic);
  return model;
}

}  // namespace convoy::detail
