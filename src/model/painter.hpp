#pragma once

#include "data/reading.hpp"
#include "model/model.hpp"
#include "model/tiler.hpp"

namespace convoy::detail {

/// That of its network. A model with a frame takes that whole.
Footprint footprint_of(const Model& model);

/// Runs the model of a task that paints, from pictures as files have them to pictures to write.
///
/// A result keeps its input's depth, alpha and colour profile, and grey stays grey unless the model
/// exists to change that. An autoencoder's has the model's own size. A mask holds each pixel's
/// class. Threads may share a painter.
class CONVOY_EXPORT Painter {
 public:
  /// The model must outlast it, and its network must be on `device`.
  Painter(const Model& model, Device device, int64_t tile_side = Tiler::usual_side);

  /// Neighbouring results, each with its picture's place in the set.
  using Results = std::vector<Numbered<Picture>>;
  /// Holds only a few pictures at a time.
  void paint(const PictureSet& pictures, const OnUnreadable& skip,
             const std::function<void(const Results&)>& take) const;

 private:
  [[nodiscard]] Results paint_group(const Results& pictures) const;
  /// Whether a grey model takes each of the picture's colours in turn.
  [[nodiscard]] bool goes_by_channel(const Picture& picture) const;
  [[nodiscard]] Tiler tiler_for(TensorFunction painting, int64_t side) const;
  [[nodiscard]] Picture blank_result(const Picture& picture) const;

  const Model* model_;
  Device device_;
  /// The second rounds to 8 bits on the device, which leaves the host a quarter of the bytes.
  Tiler tiler_, byte_tiler_;
};

}  // namespace convoy::detail
