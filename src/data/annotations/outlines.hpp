// Objects' outlines, as labelling tools save them, and the masks that they make.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/pictures/pixels.hpp"

namespace convoy::detail {

/// The x and y of each corner, in fifths of a pixel. COCO defines its masks on that grid.
using Polygon = std::vector<int32_t>;

/// Throws unless the coordinates, in pixels, come in pairs and lie near any possible picture.
Polygon polygon_through(std::span<const double> coordinates);
Polygon rectangle(double left, double top, double right, double bottom);

/// The pixels of one object.
struct Outline {
  /// For an object whose pixels or class are not known. They are not scored.
  static constexpr int64_t unknown = -1;

  /// Its class, as its file numbers them.
  int64_t label = unknown;
  std::vector<Polygon> polygons = {};
  /// Lengths of background and object in turn, down the columns.
  std::vector<uint32_t> runs = {};
};

struct OutlinedPicture {
  /// As its annotation names it.
  std::string file = {};
  /// Zero if its annotation does not say.
  Size2 size{0, 0};
  /// Later ones cover earlier ones.
  std::vector<Outline> outlines = {};
  /// Why its annotation cannot be used.
  std::optional<std::string> fault = {};

  /// For formats without an order: small objects cover large ones, and all cover the unknown.
  void put_small_objects_last();
  /// Throws unless the outlines belong to a picture of its size.
  void require_fit() const;
};

/// Sets the object's pixels of a u8[1, 1, H, W] mask to `value`. They are those that pycocotools
/// gives.
void fill(const Tensor& mask, const Outline& outline, uint8_t value);

}  // namespace convoy::detail
