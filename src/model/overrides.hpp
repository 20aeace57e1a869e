#pragma once

#include <optional>

#include "model/model.hpp"
#include "nn/recipe.hpp"

namespace convoy::detail {

/// How the user wants pictures framed and normalized.
struct PreprocessingChoices {
  std::optional<Size2> size;
  std::optional<Fit> fit;
  std::optional<FrameFilter> filter;
  std::optional<double> crop_fraction;
  /// One value, or one for each channel.
  std::optional<std::vector<double>> mean;
  std::optional<std::vector<double>> deviation;

  void attributes(auto& visit) {
    visit("size", size);
    visit("fit", fit);
    visit("filter", filter);
    visit("crop_fraction", crop_fraction);
    visit("mean", mean);
    visit("deviation", deviation);
  }
  /// Throws an AttributeError for a size that is out of range.
  void validate() const;
};

/// What the user says of a model, where its file is silent or in place of what the file says.
struct CONVOY_EXPORT ModelOverrides {
  std::optional<Task> task;
  std::optional<std::vector<std::string>> classes;
  PreprocessingChoices input;
  std::optional<std::vector<double>> output_mean;
  std::optional<std::vector<double>> output_deviation;
  TextChoices text;
  /// Whether the model is only to be trained further, so that its present answers do not matter.
  bool is_for_training = false;

  void attributes(auto& visit) {
    visit("task", task);
    visit("classes", classes);
    input.attributes(visit);
    visit("output_mean", output_mean);
    visit("output_deviation", output_deviation);
    text.attributes(visit);
  }

  /// Throws a UsageError, with its place, for a key or a value that is unknown.
  static ModelOverrides read(const LocatedAttributes& given);
  /// Throws a UsageError for one that does not suit the model.
  void apply_to(Model& model) const;
};

}  // namespace convoy::detail
