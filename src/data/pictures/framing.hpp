#pragma once

#include <string_view>
#include <vector>

#include "data/pictures/pixels.hpp"
#include "ops/box_geometry.hpp"

namespace convoy::detail {

/// How a picture meets a frame of another shape.
enum class Fit : uint8_t {
  pad,      ///< All of it, centred on black.
  stretch,  ///< All of it, distorted.
  crop,     ///< Its middle, filling the frame.
};
inline std::vector<std::string_view> names_of(Fit) { return {"pad", "stretch", "crop"}; }

/// Pillow's two. Each is widened when shrinking, so that nothing aliases.
enum class FrameFilter : uint8_t { bilinear, bicubic };
inline std::vector<std::string_view> names_of(FrameFilter) { return {"bilinear", "bicubic"}; }

/// One way to look at a framed picture. The default is the usual one.
struct FrameView {
  /// Where the frame moves along each axis: -1 to the start, 0 nowhere, 1 to the end. A crop moves
  /// to the picture's edge. Where nothing is cut off, the frame moves by a sixteenth of its side
  /// and its edge repeats, so that things keep the size that they had in training.
  Size2 corner{0, 0};
  bool is_mirrored = false;

  friend bool operator==(const FrameView&, const FrameView&) = default;
};

/// Brings a picture on the host to a size, in its own type. A crop takes `crop_fraction` of the
/// largest part that would fill the frame.
Tensor fit_to_frame(const Tensor& picture, Size2 frame, Fit fit,
                    FrameFilter filter = FrameFilter::bilinear, double crop_fraction = 1,
                    const FrameView& view = {});

Box box_of(const Region& region);
/// The pixels that the box touches, and at least one, in a picture of that size.
Region region_around(const Box& box, Size2 picture);

/// Where `fit_to_frame` puts a region of a picture.
class FrameMap {
 public:
  FrameMap(const Region& region, Size2 frame, Fit fit, double crop_fraction = 1);

  [[nodiscard]] Box to_frame(const Box& box) const;
  /// Cut to the region, so it may be empty.
  [[nodiscard]] Box to_picture(const Box& box) const { return uncut(box).within(box_of(region_)); }
  /// With its padding, it reaches beyond the region.
  [[nodiscard]] Box frame_in_picture() const { return uncut(box_of({.size = frame_})); }

 private:
  [[nodiscard]] Box uncut(const Box& box) const;

  Region region_;
  Size2 frame_;
  /// For each axis: the frame's place is the picture's times the first, plus the second.
  std::array<double, 2> scales_{}, offsets_{};
};

}  // namespace convoy::detail
