// Turns a trained model into one whose convolutions and linear layers compute in int8.
#pragma once

#include "train/evaluate.hpp"

namespace convoy::detail {

struct Quantized {
  Model model;
  /// On held-out data.
  Evaluation scores, float_scores;
  int64_t layers = 0;
  /// Those that stay in float32, since they cost the most accuracy.
  std::vector<std::string> float_layers = {};
};

/// The model is on the CPU. `say` is told a topic and a line at each stage.
CONVOY_EXPORT Quantized
quantize(const Model& model, const DataSource& data, bool skip_bad,
         const std::function<void(std::string_view, std::string_view)>& say);

}  // namespace convoy::detail
