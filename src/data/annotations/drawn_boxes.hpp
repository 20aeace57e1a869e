// Objects' boxes as labelling tools save them, and their places in the upright pictures.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/errors.hpp"
#include "data/pictures/geometry.hpp"
#include "data/targets/boxes.hpp"

namespace convoy::detail {

using Corners = BoxOf<double>;

/// The bounding box of points, given as x and y in turn. Throws unless they come in pairs.
Corners box_around(std::span<const double> coordinates);
Corners box_centred_at(double x, double y, double width, double height);
/// The bounding box of a box that is rotated about its centre.
Corners box_around_rotated(const Corners& box, double degrees);

struct DrawnBox {
  Corners box;
  /// Its place among the names of its file's classes.
  int32_t label = 0;
  LabelledBox::Kind kind = LabelledBox::Kind::plain;
  /// For messages: "line 3", "annotation 17".
  std::string entry = {};
};

struct BoxedPicture {
  /// As its annotation names it.
  std::string file = {};
  /// Zero if its annotation does not say.
  Size2 size{0, 0};
  std::vector<DrawnBox> boxes = {};
  /// Why its annotation cannot be used.
  std::optional<std::string> fault = {};
  /// Whether the coordinates are shares of the sides, and not pixels.
  bool is_normalized = false;

  /// Keeps the first fault.
  void note_fault(std::string_view entry, std::string_view cause);
};

struct BoxClasses {
  std::vector<std::string> names = {};
  /// The number of each, if the file numbers them.
  std::vector<int64_t> ids = {};
  /// Whether the file lists them in an order, and not only where its boxes use them.
  bool are_declared = false;

  /// Adds the name if it is new.
  int32_t label_of(const std::string& name);
};

/// The pixels on which a picture's boxes were drawn. Tools that ignore EXIF show the stored ones.
enum class BoxFrame : uint8_t { upright, stored };

/// What the stated size shows or, without one, the boxes' reach. Nothing if both frames fit.
std::optional<BoxFrame> frame_shown_by(const BoxedPicture& drawn, const PictureGeometry& picture);
/// Whether the boxes overflow that frame, and would fit the other.
bool fits_only_other_frame(const BoxedPicture& drawn, const PictureGeometry& picture,
                           BoxFrame frame);

struct PlacedBoxes {
  std::vector<LabelledBox> boxes;
  /// The entries of those that are left out for having no area.
  std::vector<std::string> empty;
  /// Whether they were drawn on a larger or smaller copy of the picture.
  bool are_rescaled = false;
};

/// Scales, turns and clips the boxes. Throws for one that is not finite or lies wholly outside, and
/// for a stated size that is not the picture's at any scale.
PlacedBoxes place_boxes(const BoxedPicture& drawn, const PictureGeometry& picture, BoxFrame frame);

}  // namespace convoy::detail
