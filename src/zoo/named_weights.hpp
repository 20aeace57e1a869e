// The pretrained weights that Convoy knows by name. Their licences allow commercial use.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace convoy::detail {

struct NamedWeights {
  /// Of the repository, among timm's on Hugging Face: the architecture, a dot and the training.
  std::string_view name;
  size_t bytes;
  std::string_view sha256;
  /// Of the shorter side, for a picture to be classified. The rest of the preprocessing is the same
  /// for all.
  double crop_fraction;

  [[nodiscard]] std::string_view architecture() const { return name.substr(0, name.find('.')); }
};

std::span<const NamedWeights> named_weights();
/// Null for an unknown name.
const NamedWeights* weights_called(std::string_view name);
/// For what is neither a name nor a file: the names that may have been meant.
std::string explain_unknown_weights(std::string_view name);

}  // namespace convoy::detail
