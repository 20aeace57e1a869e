#pragma once

#include "model/model.hpp"
#include "model/tiler.hpp"

namespace convoy::detail {

/// Runs a model that answers by pixel, from pictures as files have them to pictures to write.
///
/// A result keeps its input's depth, alpha and colour profile, and grey stays grey unless the model
/// exists to change that. A mask has the form of the training masks.
class Painter {
 public:
  /// The model must outlast it, and its network must be on `device`.
  Painter(const Model& model, Device device, int64_t tile_side = Tiler::usual_side);

  /// Throws for a picture that the model cannot take. Threads may call it.
  void require_usable(const Picture& picture, std::string_view name) const;
  std::vector<Picture> paint(const std::vector<Picture>& pictures);

 private:
  /// Whether a grey model takes each of the picture's colours in turn.
  [[nodiscard]] bool goes_by_channel(const Picture& picture) const;
  [[nodiscard]] Picture blank_result(const Picture& picture) const;

  const Model* model_;
  Tiler tiler_;
};

}  // namespace convoy::detail
